package ledger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestTwoProcessesOnAnEmptyTableMakeOneChainAndLoseNoUpdate(t *testing.T) {
	d := newDatabase(t)
	processes := []process{d.process(d.url), d.process(d.url)}
	var writers errgroup.Group
	for i := range 16 {
		writers.Go(func() error {
			for range 10 {
				if err := errors.Join(processes[i%2].commit("plain", nil), processes[i%2].commit("contended", increment)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, writers.Wait(), "a stale change must not starve")
	require.Equal(t, map[string]int{"plain": 160, "contended": 160}, d.chain())
	require.Equal(t, 160, processes[0].count(t))
}

var errOverLimit = errors.New("over the limit")

func spend(add ledger.Add) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		ok, err := tx.Add(add)
		if err == nil && !ok {
			return errOverLimit
		}
		return err
	}
}

// Each seed races payments and refunds of one counter with updates of one item, on one writer or two.
func TestGuardsHoldUnderRandomRaces(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := newDatabase(t)
			processes := []process{d.process(d.url), d.process(d.url)}[:1+seed%2]
			limit := money.FromInt(100)
			var callers errgroup.Group
			for caller := range uint64(24) {
				callers.Go(func() (err error) {
					random := rand.New(rand.NewPCG(seed, caller))
					for i := 0; i < 12 && (err == nil || errors.Is(err, errOverLimit)); i++ {
						p, amount := processes[random.IntN(len(processes))], random.Int64N(9)-2
						if random.IntN(12) == 0 {
							err = p.commit("increment", increment)
						} else {
							err = p.commit(fmt.Sprint(amount), spend(ledger.Add{Key: "budget", Delta: money.FromInt(amount), Max: &limit}))
						}
					}
					if errors.Is(err, errOverLimit) {
						return nil
					}
					return err
				})
			}
			require.NoError(t, callers.Wait())
			require.Equal(t, d.chain()["increment"], processes[0].count(t))
			sum, highest := 0, 0
			for _, record := range d.records() {
				if amount, err := strconv.Atoi(record.ActionDetail.ToolName); err == nil {
					sum += amount
					highest = max(highest, sum)
				}
			}
			require.LessOrEqual(t, highest, 100, "the limit holds after each record")
			require.Greater(t, highest, 94, "the limit was tried")
			processes[0].requireCounter(t, "budget", sum)
		})
	}
}

func TestACounterStaysWithinItsLimitUnderRaces(t *testing.T) {
	d := newDatabase(t)
	processes := []process{d.process(d.url), d.process(d.url)}
	var callers errgroup.Group
	for i := range 64 {
		callers.Go(func() error {
			err := processes[i%2].commit("pay", spend(ledger.Add{Key: "budget", Delta: money.FromInt(3), Max: new(money.FromInt(100))}))
			if errors.Is(err, errOverLimit) {
				return nil
			}
			return err
		})
	}
	require.NoError(t, callers.Wait())
	require.Equal(t, 33, d.chain()["pay"])
}

func TestALapsedAddMakesRoom(t *testing.T) {
	d := newDatabase(t)
	p := d.process(d.url)
	add := func(id string) error {
		return p.commit("add", spend(ledger.Add{
			Key: "window", Delta: money.FromInt(1), Max: new(money.FromInt(1)), LapsesAt: p.Now().Add(time.Hour), EntryID: id,
		}))
	}
	require.NoError(t, add("first"))
	require.ErrorIs(t, add("second"), errOverLimit)
	_, err := d.pool.Exec(t.Context(), `update counter_entries set lapses_at = now() - interval '1 second'`)
	require.NoError(t, err)
	require.NoError(t, add("second"))
	require.ErrorIs(t, add("third"), errOverLimit)
}

func TestABadChangeFailsNoNeighbour(t *testing.T) {
	d := newDatabase(t)
	p := d.process(d.url)
	var failures atomic.Int64
	var callers errgroup.Group
	for i := range 60 {
		callers.Go(func() error {
			var err error
			switch i % 10 {
			case 0:
				err = p.commit("bad SQL", func(tx *store.Tx) error { tx.AddPolicy("text cannot hold \x00", nil); return nil })
			case 1:
				err = p.commit(strings.Repeat("too long ", 10_000), increment)
			default:
				return p.commit("good", nil)
			}
			if err != nil {
				failures.Add(1)
			}
			return nil
		})
	}
	require.NoError(t, callers.Wait())
	require.EqualValues(t, 12, failures.Load())
	require.Equal(t, map[string]int{"good": 48}, d.chain())
	unwritten, err := tallies.Find(p.store.Begin(t.Context()), tallyID)
	require.NoError(t, err)
	require.Nil(t, unwritten, "a change whose record cannot be written must not happen")
}

func TestNoDecisionOfAnEarlierEpochCommits(t *testing.T) {
	d := newDatabase(t)
	one, other := d.process(d.url), d.process(d.url)
	require.NoError(t, one.commit("warm", nil))
	var epochs []int64
	require.NoError(t, one.commit("decided", func(*store.Tx) error {
		if epochs = append(epochs, one.Epoch()); len(epochs) > 1 {
			return nil
		}
		return other.commit("pause", func(tx *store.Tx) error { tx.RaiseEpoch(); return nil })
	}))
	require.Equal(t, []int64{0, 1}, epochs)
}

func TestADeadlineIsJudgedAtTheCommit(t *testing.T) {
	d := newDatabase(t)
	p := d.process(d.url)
	errLate := errors.New("too late")
	deadline := p.Now().Add(20 * time.Second)
	require.ErrorIs(t, p.commit("vote", func(tx *store.Tx) error {
		if !tx.Before(deadline) {
			return errLate
		}
		_, err := d.pool.Exec(t.Context(), `create or replace function ledger_now() returns timestamptz
			language sql as $$ select clock_timestamp() + interval '21 seconds' $$`)
		return err
	}), errLate)
}

func TestRecordTimeNeverGoesBack(t *testing.T) {
	d := newDatabase(t)
	p := d.process(d.url)
	require.NoError(t, p.commit("before", nil))
	setBack := func(by string) {
		_, err := d.pool.Exec(t.Context(), `create or replace function ledger_now() returns timestamptz
			language sql as $$ select clock_timestamp() - interval '`+by+`' $$`)
		require.NoError(t, err)
	}
	setBack("50 seconds")
	require.NoError(t, p.commit("after", nil))
	setBack("1 hour")
	require.ErrorIs(t, p.commit("long after", nil), ledger.ErrClockBehind)
	require.Len(t, d.chain(), 2)
}

func TestTheDatabaseRefusesDirectWrites(t *testing.T) {
	d := newDatabase(t)
	require.NoError(t, d.process(d.url).commit("only", nil))
	for _, sql := range []string{
		`update ledger set record = '{}'`, `delete from ledger`, `truncate ledger`, `delete from head`,
		`insert into ledger (seq, record, at, agent, tool, outcome) values (1, '{}', now(), '', '', '')`,
		`update policies set document = '{}'`, `delete from policies`, `truncate policies`,
		`insert into policies values (0, encode(sha256('{}'), 'hex'), '{}')`,
	} {
		_, err := d.pool.Exec(t.Context(), sql)
		require.ErrorContains(t, err, "is refused", sql)
	}
	require.Len(t, d.chain(), 1)
}

func TestANewerSchemaIsRefused(t *testing.T) {
	d := newDatabase(t)
	require.NoError(t, ledger.CheckSchema(t.Context(), d.pool))
	_, err := d.pool.Exec(t.Context(), `insert into goose_db_version (version_id, is_applied) values (9999, true)`)
	require.NoError(t, err)
	require.ErrorContains(t, ledger.CheckSchema(t.Context(), d.pool), "upgrade bylaw")
	require.ErrorContains(t, ledger.Migrate(t.Context(), d.pool), "upgrade bylaw")
}

func TestAStalledWriterLosesTheLock(t *testing.T) {
	testenv.Slow(t)
	d := newDatabase(t)
	stalled, err := d.pool.Acquire(t.Context())
	require.NoError(t, err)
	defer stalled.Release()
	_, err = stalled.Exec(t.Context(), `set application_name = 'bylaw-writer'; begin; select from head for update`)
	require.NoError(t, err)
	require.NoError(t, d.process(d.url).commit("after the stall", nil))
	_, err = stalled.Exec(t.Context(), `commit`)
	require.Error(t, err)
}

func TestListsPageThroughEveryItemOnce(t *testing.T) {
	d := newDatabase(t)
	p := d.process(d.url)
	type task struct{ ID, State, Owner string }
	tasks := store.Table[task]{
		Kind: "task", States: []string{"open", "done"},
		Index: func(t *task) store.Meta { return store.Meta{ID: t.ID, State: t.State, Owner: t.Owner} },
	}
	var ofFirstOwner []*task
	require.NoError(t, p.commit("fill", func(tx *store.Tx) error {
		ofFirstOwner = nil
		for i := range 90 {
			item := &task{store.NewID(), tasks.States[i%2], fmt.Sprint("owner", i%3)}
			if i%3 == 0 {
				ofFirstOwner = append([]*task{item}, ofFirstOwner...)
			}
			require.NoError(t, tasks.Insert(tx, item))
		}
		return nil
	}))
	var listed []*task
	for query := (store.Query{Owner: "owner0", Limit: 7}); ; {
		page, err := tasks.List(p.store.Begin(t.Context()), query)
		require.NoError(t, err)
		if listed, query.Cursor = append(listed, page.Items...), page.NextCursor; page.NextCursor == "" {
			break
		}
	}
	require.Equal(t, ofFirstOwner, listed)
	_, err := tasks.List(p.store.Begin(t.Context()), store.Query{Cursor: "'; --"})
	require.ErrorIs(t, err, store.ErrBadCursor)
}
