package company_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func TestAnOffTargetMetricOpensOneIssue(t *testing.T) {
	f := found(t)
	f.do("integrator", "metric_define", object{"name": "Reply time", "owner": "customer", "target": 2, "direction": "at_most", "unit": "hours"})
	report := func(value any) object { return object{"metric": "reply  TIME", "value": value, "period": "2030-W01"} }
	f.Refused(govern.Forbidden, "growth", "metric_report", report(1))
	f.Refused(govern.NotFound, "customer", "metric_report", object{"metric": "Churn", "value": 1})
	f.do("customer", "metric_report", report("2.0"))
	require.Empty(t, f.issues(), "the target itself is on target")

	var group sync.WaitGroup
	for range 16 {
		group.Go(func() { assert.NoError(t, f.Try("customer", "metric_report", report(2.5)).Err()) })
	}
	group.Wait()
	require.Len(t, f.issues(), 1)
	require.Equal(t, "Reply time, which customer owns, was 2.5 hours in 2030-W01. Its target is at most 2 hours.", f.issues()[0].Description)

	f.do("integrator", "issue_update", object{"id": f.issues()[0].ID, "state": "solved"})
	f.do("integrator", "metric_report", report(3))
	require.Len(t, f.issues(), 2)

	f.do("integrator", "metric_define", object{"name": "Reply time", "owner": "customer", "target": 3, "direction": "at_most"})
	metric := as[store.Page[work.Metric]](f.do("board", "scorecard_get", object{})).Items[0]
	require.Equal(t, []any{"on_target", 13, 3.0}, []any{metric.State, len(metric.History), metric.History[0].Value})

	first := as[store.Page[work.Metric]](f.do("board", "scorecard_get", object{"metric": metric.ID, "limit": 17}))
	last := as[store.Page[work.Metric]](f.do("board", "scorecard_get", object{"metric": metric.ID, "cursor": first.NextCursor}))
	require.Len(t, last.Items[0].History, 1)
	require.Equal(t, 2.0, last.Items[0].History[0].Value)
}

func TestWorkBelongsToItsOwnerAndTheIntegrator(t *testing.T) {
	f := found(t)
	f.Refused(govern.Forbidden, "growth", "todo_create", object{"title": "t", "owner": "delivery"})
	f.Refused(govern.Invalid, "integrator", "todo_create", object{"title": "t", "owner": "nobody"})
	todo := as[work.Todo](f.do("growth", "todo_create", object{"title": "Write it"}))
	rock := as[work.Rock](f.do("integrator", "rock_create", object{"title": "Grow", "owner": "growth", "quarter": "q3 2030"}))
	require.Equal(t, 7*24*time.Hour, todo.DueAt.Sub(todo.CreatedAt))

	for kind, id := range map[string]string{"todo": todo.ID, "rock": rock.ID} {
		f.Refused(govern.Forbidden, "delivery", kind+"_update", object{"id": id, "state": "done"})
		f.Refused(govern.Forbidden, "delivery", kind+"_update", object{"id": id, "owner": "delivery"})
		f.Refused(govern.Forbidden, "growth", kind+"_update", object{"id": id, "owner": "delivery"})
		f.do("integrator", kind+"_update", object{"id": id, "owner": "delivery"})
		f.do("delivery", kind+"_update", object{"id": id, "state": "done"})
		require.Len(t, as[store.Page[object]](f.do("critic", kind+"_list", object{"owner": "delivery", "state": "done"})).Items, 1)
		require.Empty(t, as[store.Page[object]](f.do("critic", kind+"_list", object{"owner": "growth"})).Items)
	}
	require.Len(t, as[store.Page[object]](f.do("critic", "rock_list", object{"quarter": "2030-Q3"})).Items, 1)
	require.Empty(t, as[store.Page[object]](f.do("critic", "rock_list", object{"quarter": "2030Q4"})).Items)
	f.Refused(govern.Invalid, "critic", "rock_list", object{"quarter": "2030-Q5"})
}

func TestSkillsKeepEveryVersion(t *testing.T) {
	f := found(t)
	for _, body := range []string{"First.", "Second."} {
		f.pass(f.propose("critic", "skill_publish", object{"name": "Review", "body": body}).ID, 1)
	}
	require.Equal(t, "Second.", as[work.Skill](f.do("growth", "skill_get", object{"name": "review"})).Body)
	listed := as[store.Page[work.Skill]](f.do("growth", "skill_list", object{})).Items
	require.Equal(t, []any{1, 2, ""}, []any{len(listed), listed[0].Version, listed[0].Body})
	require.Equal(t, "First.", as[work.Skill](f.do("growth", "skill_get", object{"id": listed[0].ID, "version": 1})).Body)
	f.Refused(govern.NotFound, "growth", "skill_get", object{"name": "Review", "version": 3})
}

func TestTheContextIsASeatsOwnWorkAndStaysSmall(t *testing.T) {
	f := openAccount(t, "1000").trustPayee()
	f.pay("40")
	waiting := f.pay("500")
	for i := range 30 {
		f.do("finance", "todo_create", object{"title": fmt.Sprint("To-do ", i), "description": "Left out of the context."})
	}
	f.handOff(time.Hour)

	type context struct {
		Limits   map[string]map[string][]string `json:"limits"`
		OpenWork map[string][]object            `json:"open_work"`
		More     []string                       `json:"more"`
	}
	answer := f.do("finance", "get_context", object{})
	finance := as[context](answer)
	require.Less(t, len(answer.Result), 4<<10)
	require.Equal(t, []string{"40.00", "540.00", "540.00"}, finance.Limits["USD"]["paid_in_24h"])
	require.Len(t, finance.OpenWork["todos"], 10)
	require.Equal(t, []string{"todo_list"}, finance.More)
	require.Equal(t, waiting.ID, finance.OpenWork["payments"][0]["id"])
	require.Equal(t, waiting.ProposalID, finance.OpenWork["proposals"][0]["id"])
	require.Empty(t, finance.OpenWork["handoffs"])

	require.Len(t, as[context](f.do("delivery", "get_context", object{})).OpenWork["handoffs"], 1)
	require.Len(t, as[context](f.do("growth", "get_context", object{})).OpenWork["handoffs_sent"], 1)
}
