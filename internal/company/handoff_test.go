package company_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func (f *fixture) handOff(dueIn time.Duration) string {
	f.T.Helper()
	return as[work.Handoff](f.do("growth", "handoff_create", object{"to_seat": "delivery", "title": "Ship it", "due_at": f.View().Now.Add(dueIn)})).ID
}

type alarm = func(context.Context, *govern.Engine, string) (work.HandoffSnapshot, error)

func (f *fixture) alarm(id string, raise alarm) work.HandoffSnapshot {
	progress, err := raise(f.T.Context(), f.Engine, id)
	assert.NoError(f.T, err)
	return progress
}

func (f *fixture) issues() []*work.Issue {
	return as[store.Page[work.Issue]](f.do("critic", "issue_list", object{"limit": 200})).Items
}

func completion(id string) object {
	return object{"id": id, "deliverable_refs": object{"commit": "abc123"}}
}

func TestOnlyTheRightSeatAnswersAHandoff(t *testing.T) {
	f := found(t)
	id := f.handOff(time.Hour)
	f.Refused(govern.Forbidden, "integrator", "handoff_accept", object{"id": id})
	f.Refused(govern.Forbidden, "growth", "handoff_complete", completion(id))
	f.Refused(govern.Forbidden, "delivery", "handoff_cancel", object{"id": id})
	require.EqualValues(t, "accepted", as[work.Handoff](f.do("delivery", "handoff_accept", object{"id": id})).State)

	for _, evidence := range []any{nil, object{}, object{"commit": " "}, object{"commit": 5}} {
		f.Refused(govern.Invalid, "delivery", "handoff_complete", object{"id": id, "deliverable_refs": evidence})
	}
	done := as[work.Handoff](f.do("delivery", "handoff_complete", completion(id)))
	require.Equal(t, []any{"completed", false}, []any{string(done.State), done.Late})
	f.Refused(govern.Conflict, "growth", "handoff_cancel", object{"id": id})

	require.EqualValues(t, "declined", as[work.Handoff](f.do("delivery", "handoff_decline", object{"id": f.handOff(time.Hour)})).State)
	require.EqualValues(t, "cancelled", as[work.Handoff](f.do("integrator", "handoff_cancel", object{"id": f.handOff(time.Hour)})).State)
	f.Refused(govern.Invalid, "growth", "handoff_create", object{"to_seat": "board", "title": "t", "due_at": "2999-01-01"})
	f.Refused(govern.Invalid, "growth", "handoff_create", object{"to_seat": "delivery", "title": "t", "due_at": "2001-01-01"})
}

func TestEachAlarmRingsOnceAndOnlyWhenDue(t *testing.T) {
	f := found(t)
	id := f.handOff(48 * time.Hour)
	f.SetPaused(true)
	for _, next := range []struct {
		alarm alarm
		at    func(work.HandoffSnapshot) time.Time
		wait  time.Duration
	}{
		{work.RemindReceiver, func(h work.HandoffSnapshot) time.Time { return h.RemindAt }, 44 * time.Hour},
		{work.MarkHandoffOverdue, func(h work.HandoffSnapshot) time.Time { return h.DueAt }, 4 * time.Hour},
		{work.EscalateHandoff, func(h work.HandoffSnapshot) time.Time { return h.EscalateAt }, 24 * time.Hour},
	} {
		before := len(f.Records())
		early := f.alarm(id, next.alarm)
		require.WithinDuration(t, early.Now.Add(next.wait), next.at(early), time.Minute)
		require.Len(t, f.Records(), before)
		f.Advance(next.wait)
		f.alarm(id, next.alarm)
		f.alarm(id, next.alarm)
		require.Equal(t, before+1, len(f.Records()))
	}
	require.Len(t, f.issues(), 1)
	require.Equal(t, []string{"Overdue: Ship it", "integrator", "system:handoff"}, []string{f.issues()[0].Title, f.issues()[0].Owner, f.issues()[0].RaisedBy})

	f.SetPaused(false)
	require.EqualValues(t, "overdue", as[work.Handoff](f.do("delivery", "handoff_accept", object{"id": id})).State)
	require.True(t, as[work.Handoff](f.do("delivery", "handoff_complete", completion(id))).Late)
	require.True(t, f.alarm(id, work.MarkHandoffOverdue).Done)
	require.Len(t, f.issues(), 1)
}

func TestACompletionThatRacesTheDeadlineHasOneOutcome(t *testing.T) {
	f := found(t)
	ids := make([]string, 30)
	due := f.View().Now.Add(time.Hour)
	for i := range ids {
		ids[i] = as[work.Handoff](f.do("growth", "handoff_create", object{
			"to_seat": "delivery", "title": "Ship it", "due_at": due.Add(time.Duration(i) * 2 * time.Millisecond),
		})).ID
	}
	f.Advance(due.Sub(f.View().Now))
	var group sync.WaitGroup
	for _, id := range ids {
		group.Go(func() { f.alarm(id, work.MarkHandoffOverdue) })
		group.Go(func() { assert.NoError(t, f.Try("delivery", "handoff_complete", completion(id)).Err()) })
	}
	group.Wait()

	issues := map[string]int{}
	for _, issue := range f.issues() {
		issues[issue.SourceRef]++
	}
	require.NotEmpty(t, issues)
	for _, h := range as[store.Page[work.Handoff]](f.do("critic", "handoff_list", object{"limit": 200})).Items {
		require.EqualValues(t, "completed", h.State)
		require.Equal(t, map[bool]int{true: 1}[h.Late], issues["handoff:"+h.ID])
	}
}
