package workflows_test

import (
	"encoding/json/jsontext"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/outbox/notice"
	"github.com/bylaw/bylaw/workflows/namespace"
)

func (s *simulation) proposePlan() *board.View {
	return s.Propose("integrator", "vto_update", args{"vto": args{"focus": "Lasting"}})
}

func (s *simulation) planVersion() int {
	return apptest.Call[work.VTO](s.Company, "board", "vto_get", nil).Version
}

func TestAProposalThatNobodyPassesShowsItsTallyAndExpires(t *testing.T) {
	s := simulate(t, apptest.Options{})
	require.NoError(t, s.Engine.Do(t.Context(), authority.Operator, "subscribe", func(c *govern.Call) error { return notice.SetWanted(c, true) }).Err())
	proposal := s.proposePlan()
	require.NoError(t, s.Vote("chair", proposal, "approve").Err())
	require.NoError(t, s.Vote("secretary", proposal, "reject").Err())
	s.look(time.Hour, func(status namespace.Status) {
		require.Equal(t, []string{"Approvals: 1 of the 2 needed (chair)", "Rejections: secretary", "Yet to vote: treasurer"}, status.Facts)
		require.WithinDuration(t, proposal.ExpiresAt, status.Deadline, 0, "and not the time of the reminder")
	})
	require.Equal(t, 72*time.Hour, s.run(board.Workflow, proposal.ID, "expired"))
	require.Zero(t, s.planVersion())

	var signalled int
	require.NoError(t, s.Pool.QueryRow(t.Context(), `select count(*) from outbox where signal = 'vote'`).Scan(&signalled))
	require.Equal(t, 2, signalled, "each vote is signalled, though neither decided anything")
}

func TestAProposalTakesSignalledVotesAndIsHeldDuringAPause(t *testing.T) {
	s := simulate(t, apptest.Options{})
	proposal := s.proposePlan()
	s.SetPaused(true)
	s.at(time.Hour, func(env *testsuite.TestWorkflowEnvironment) {
		env.SignalWorkflow(board.SignalVote, "not a vote")
		for _, name := range apptest.Members {
			env.SignalWorkflow(board.SignalVote, jsontext.Value(apptest.SignedVote(t, s.Wallets[name], proposal, "approve")))
		}
	})
	s.expect(90*time.Minute, "approved", "held")
	s.after(2*time.Hour, func() {
		require.Equal(t, lifecycle.ProposalApproved, s.Proposal(proposal.ID).State)
		require.Zero(t, s.planVersion())
		s.SetPaused(false)
	})
	s.run(board.Workflow, proposal.ID, "executed")
	require.Equal(t, 1, s.planVersion())

	var refusedVotes []string
	for _, record := range s.Records() {
		if record.ActionDetail.ToolName == "vote" {
			refusedVotes = append(refusedVotes, record.DenyReasons...)
		}
	}
	require.Equal(t, []string{"INVALID", "CONFLICT"}, refusedVotes, "the garbage and the late third vote are on the record")

	before := len(s.Records())
	s.run(board.Workflow, proposal.ID, "executed")
	require.Len(t, s.Records(), before, "a second run of the workflow does nothing")
}
