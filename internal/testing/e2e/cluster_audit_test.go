package e2e

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/outbox/notice"
)

// audit holds a cluster whose load has stopped against what its callers were told,
// and what the outside world saw.
func (me *caller) audit(pinsFile string) {
	db := connect(me.t, me.proxy.URL)
	began := time.Now()
	me.awaitEveryItem(db)
	me.t.Logf("the last item ended after %.0f s; items: %v", time.Since(began).Seconds(),
		pairs[string, int](me, db, `select kind || ' ' || state, count(*) from items where state <> '' group by 1`))

	ran := pairs[string, int](me, db, `select tool, count(*) from ledger where record::json #>> '{action_detail,decision}' = 'allowed' and tool <> 'host__shell' group by 1`)
	assert.Equal(me.t, me.acknowledged, ran, "each acknowledged mutation ran exactly once")
	recorded := pairs[int64, string](me, db, `select seq, tool from ledger where outcome = 'success'`)
	for seq, tool := range me.receipts {
		require.Equal(me.t, tool, recorded[seq], "record %d was acknowledged", seq)
	}
	stored := pairs[string, int](me, db, `select kind, count(*) from items group by 1`)
	stored["payment"] -= stored["hire"] // each has one
	for kind, tool := range map[string]string{"issue": "issue_create", "payment": "payment_intent_create", "post": "forum_post", "handoff": "handoff_create", "hire": "gateway_delegate"} {
		assert.Equal(me.t, me.acknowledged[tool], stored[kind], kind)
	}
	assert.Empty(me.t, pairs[string, string](me, db, `select id, data::text from items
		where kind = 'proposal' and state <> 'executed' and data->>'tool' not like 'warehouse%'`), "every approved proposal ran")
	me.auditPayments(db)
	me.auditEffects(db)
	me.auditHeld(db)
	me.auditRuns(db)
	assert.Equal(me.t, map[string]int{govern.OpenItemsOf("delivery"): me.acknowledged["issue_create"]},
		pairs[string, int](me, db, `select key, value::int from counters where key like 'open\_%' and value <> 0`), "the quotas count what is open")

	me.run("anchor")
	report := me.run("verify", "--keys", pinsFile)
	assert.NotContains(me.t, report, "GAP")
	assert.Equal(me.t, me.clockSteps, strings.Count(report, "CLOCK went back"))
	me.t.Log(report)
}

// awaitEveryItem waits until nothing is open. An outcome that a fault left unknown
// is resolved as a member would, by asking the receiver.
func (me *caller) awaitEveryItem(db *pgx.Conn) {
	resolved := 0
	// A backlog may take as long as it likes, if it shrinks.
	for left := math.MaxInt; left > 0; {
		eventually(me.t, func() error {
			resolved += me.resolveUnknown(db)
			open := pairs[string, string](me, db, `select id, workflow || ' ' || coalesce(state, '') from items where workflow is not null and id <> $1`, notice.DigestStateID)
			if len(open) >= left {
				return fmt.Errorf("%d items stay open: %.2000s", len(open), fmt.Sprint(open))
			}
			left = len(open)
			return nil
		})
	}
	me.t.Logf("unknown outcomes resolved: %d", resolved)
}

func (me *caller) resolveUnknown(db *pgx.Conn) int {
	unknown := pairs[string, string](me, db, `select id, coalesce(data #>> '{arguments,parcel}', '') from items where state = 'unknown'`)
	for id, parcel := range unknown {
		me.outside.mu.Lock()
		_, paid := me.outside.orders[id]
		outcome := map[bool]string{true: "done", false: "failed"}[paid || me.outside.shipped[parcel]+me.outside.restocked[parcel] > 0]
		me.outside.mu.Unlock()
		me.order(me.serves[0], new(board.Board).ResolveOrder(), id, board.ResolveInput{Outcome: outcome})
	}
	return len(unknown)
}

func (me *caller) auditPayments(db *pgx.Conn) {
	me.outside.mu.Lock()
	defer me.outside.mu.Unlock()
	taskOf := pairs[string, string](me, db, `select data->>'payment_id', data->>'task' from items where kind = 'hire'`)
	paid, total := map[string]string{}, money.Amount{}
	for _, order := range me.outside.orders {
		// A memo is unique to its payment, except that all hires have the same.
		purpose := cmp.Or(taskOf[order.ID], order.Memo)
		require.NotContains(me.t, paid, purpose, "paid twice")
		paid[purpose], total = order.ID, total.Add(order.Amount)
	}
	require.NotEmpty(me.t, paid)
	assert.Equal(me.t, paid, pairs[string, string](me, db, `
		select data->>'memo', id from items where kind = 'payment' and state = 'settled' and data->'escrow' is null
		union all select data->>'task', data->>'payment_id' from items where kind = 'hire' and state = 'settled'`))

	var budgets struct {
		Items []struct {
			Amount   money.Amount `json:"amount"`
			Reserved money.Amount `json:"reserved"`
			Spent    money.Amount `json:"spent"`
		} `json:"items"`
	}
	require.NoError(me.t, me.do("finance", "budget_list", nil, &budgets))
	budget := budgets.Items[0]
	assert.True(me.t, budget.Reserved.IsZero() && budget.Spent.Cmp(total) == 0 && total.Cmp(budget.Amount) <= 0, "%v, but %s was paid", budget, total)
	me.t.Logf("%d payments came to %s of %s", len(paid), total, budget.Amount)
}

func (me *caller) auditEffects(db *pgx.Conn) {
	published := map[string]int{}
	for _, post := range me.outside.forum.Posts() {
		published[post.Title]++
	}
	assert.Len(me.t, published, me.acknowledged["forum_post"])
	assert.Equal(me.t, published, pairs[string, int](me, db, `select data->>'title', 1 from items where kind = 'post' and state = 'delivered'`))
	assert.Positive(me.t, me.outside.notices.Load())

	me.outside.mu.Lock()
	defer me.outside.mu.Unlock()
	hires := pairs[string, string](me, db, `select data->>'task', state from items where kind = 'hire'`)
	assert.NotEmpty(me.t, me.outside.tasks)
	for task, state := range hires {
		assert.True(me.t, me.outside.tasks[task] == 1 || me.outside.tasks[task] == 0 && state == "failed", "%s hire %s was sent %d times", state, task, me.outside.tasks[task])
	}
	assert.NotEmpty(me.t, me.outside.shipped)
	assert.Equal(me.t, me.outside.shipped, pairs[string, int](me, db, `select data #>> '{arguments,parcel}', 1 from items
		where kind = 'proposal' and state = 'executed' and data->>'tool' = 'warehouse__ship'`))
}

// pairs returns a query's two columns as a map.
func pairs[K comparable, V any](me *caller, db *pgx.Conn, sql string, values ...any) map[K]V {
	found := map[K]V{}
	var key K
	var value V
	rows, _ := db.Query(me.t.Context(), sql, values...)
	_, err := pgx.ForEachRow(rows, []any{&key, &value}, func() error {
		found[key] = value
		return nil
	})
	require.NoError(me.t, err)
	return found
}
