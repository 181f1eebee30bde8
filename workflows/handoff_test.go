package workflows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/workflows/namespace"
)

func (s *simulation) handOff(dueIn time.Duration) string {
	return s.do("growth", "handoff_create", args{"to_seat": "delivery", "title": "Ship it", "due_at": s.Writer.Now().Add(dueIn)})
}

func (s *simulation) complete(id string) {
	s.do("delivery", "handoff_complete", args{"id": id, "deliverable_refs": args{"commit": "4f2a9c1"}})
}

func (s *simulation) handoff(id string) *work.Handoff {
	return apptest.Call[store.Page[work.Handoff]](s.Company, "critic", "handoff_list", args{"id": id}).Items[0]
}

func (s *simulation) issues() []*work.Issue {
	return apptest.Call[store.Page[work.Issue]](s.Company, "critic", "issue_list", nil).Items
}

func TestTheWatchdogRemindsOpensAnIssueAndTellsTheBoard(t *testing.T) {
	s := simulate(t, apptest.Options{})
	id := s.handOff(48 * time.Hour)
	s.after(time.Hour, func() { s.do("delivery", "handoff_accept", args{"id": id}) })
	s.look(2*time.Hour, func(status namespace.Status) { require.WithinDuration(t, s.handoff(id).DueAt, status.Deadline, 0) })
	s.expect(43*time.Hour, "accepted", "the time to remind")
	s.expect(45*time.Hour, "accepted", "the deadline")
	s.expect(49*time.Hour, "overdue", "the time to tell the board")
	s.expect(300*24*time.Hour, "overdue", "the board has been told")
	s.after(365*24*time.Hour, func() { s.complete(id) })
	s.run(work.HandoffWorkflow, id, "completed")

	h := s.handoff(id)
	for hours, at := range map[time.Duration]time.Time{44: h.RemindedAt, 48: h.OverdueAt, 72: h.EscalatedAt} {
		require.WithinDuration(t, h.CreatedAt.Add(hours*time.Hour), at, time.Minute)
	}
	require.Len(t, s.issues(), 1)
}

func TestAHandoffDoneInTimeRaisesNothing(t *testing.T) {
	s := simulate(t, apptest.Options{})
	id := s.handOff(2 * time.Hour)
	s.after(119*time.Minute, func() { s.complete(id) })
	require.Equal(t, 119*time.Minute, s.run(work.HandoffWorkflow, id, "completed"))
	require.Empty(t, s.issues())
}

func TestDeadlinesMissedInAnOutageFireOnRestart(t *testing.T) {
	s := simulate(t, apptest.Options{})
	id := s.handOff(time.Hour)
	s.Advance(72 * time.Hour)
	s.expect(time.Second, "overdue", "the board has been told")
	s.after(time.Minute, func() { s.do("growth", "handoff_cancel", args{"id": id}) })
	s.run(work.HandoffWorkflow, id, "cancelled")
	require.Zero(t, s.handoff(id).RemindedAt, "it is too late to remind")
	require.Len(t, s.issues(), 1)
}
