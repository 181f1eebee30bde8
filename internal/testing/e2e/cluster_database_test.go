package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// clockLead is how far the database's clock runs ahead of the load's tokens, so that they stay valid when it goes back.
const clockLead = 5 * time.Minute

// asOwner runs SQL on a connection of its own, as any other may have been killed.
func (c *cluster) asOwner(sql string, values ...any) error {
	conn, err := pgx.Connect(c.t.Context(), c.postgres.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(c.t.Context())
	_, err = conn.Exec(c.t.Context(), sql, values...)
	return err
}

// setClock moves the one clock that bylaw follows, in the test's own database.
func (c *cluster) setClock(ahead time.Duration) {
	require.NoError(c.t, c.asOwner(fmt.Sprintf(`create or replace function ledger_now() returns timestamptz
		language sql as $$ select clock_timestamp() + interval '%d milliseconds' $$`, ahead.Milliseconds())))
}

// stepClock goes back by enough to pause the company, then forward past the right time, then back by too little to matter.
func (me *caller) stepClock() {
	me.setClock(clockLead - 2*time.Minute)
	me.clockSteps++
	// Until the step is recorded, a call may still join a commit that read the clock before it.
	db := connect(me.t, me.postgres.URL("postgres"))
	defer db.Close(me.t.Context())
	eventually(me.t, func() error {
		recorded := pairs[int64, string](me, db, `select seq, tool from ledger where tool = 'clock_step'`)
		return unless(len(recorded) == me.clockSteps, "the step has no record")
	})
	for _, replica := range me.serves {
		me.requirePause(replica)
	}
	me.setClock(clockLead + 2*time.Second)
	me.order(me.serves[me.random.IntN(2)], new(board.Board).PauseOrder(), "", board.PauseInput{})
	me.linger()
	me.setClock(clockLead)

	// A machine's clock would take Temporal's timers forward with it, and this one cannot. In
	// their place, each workflow that was open is woken once the load's deadlines have passed.
	require.NoError(me.t, me.asOwner(`insert into outbox (workflow, item, signal, due_at)
		select workflow, id, $1, now() + interval '7 seconds' from items where workflow is not null`, store.SignalWake))
}

func (me *caller) makeReadOnly() {
	configure := func(change string) {
		require.NoError(me.t, errors.Join(me.asOwner("alter system "+change), me.asOwner("select pg_reload_conf()")))
	}
	configure("set default_transaction_read_only = on")
	for _, replica := range me.serves {
		eventually(me.t, func() error {
			_, err := me.send(me.t.Context(), replica, me.tokens["delivery"], "issue_list", args{"limit": 1})
			return unless(refusedWith(err, "BUSY") && strings.Contains(err.Error(), "read-only"), fmt.Sprint(replica.Name, " answers ", err))
		})
	}
	me.linger()
	configure("reset default_transaction_read_only")
	eventually(me.t, func() error { return me.asOwner("select from head for update") })
}

// fillDisk leaves Postgres no byte. It then refuses writes or crashes, by which file it has to extend first.
func (me *caller) fillDisk() {
	complaints := func() int {
		log, err := os.ReadFile(filepath.Join(me.Dir, "postgres", "postgres.log"))
		require.NoError(me.t, err)
		return strings.Count(string(log), "No space left on device")
	}
	before := complaints()
	eventually(me.t, func() error {
		me.disk.Leave(0)
		return unless(complaints() > before, "Postgres has not run out of room")
	})
	me.linger()
	me.disk.Leave(clusterDiskSize)
	eventually(me.t, func() error {
		select {
		case <-me.postgres.Done():
			me.startPostgres()
		default:
		}
		return me.asOwner("select from head for update")
	})
}
