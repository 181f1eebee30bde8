package attest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func revokeAndCleanUp(c *apptest.Company, seat string, input attest.RevokeInput, between func()) {
	_, err := member.Order[attest.PortalView](c.T.Context(), c.Member("chair"), c.Portals.RevokeOrder(), seat, input)
	require.NoError(c.T, err)
	between()
	env := c.SimulatedTime()
	env.ExecuteWorkflow(attest.PortalWorkflow, attest.PortalID(authority.Seat(seat)))
	require.NoError(c.T, env.GetWorkflowError())
}

func countOf(c *apptest.Company, kind string, state any) int {
	count, err := ledger.CountItems(c.T.Context(), c.Pool, []string{kind}, fmt.Sprint(state))
	require.NoError(c.T, err)
	return count
}

func TestARevocationReadsNoLargeProposalAndItsWorkflowWithdrawsThem(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Policy: "quotas: {}"})
	for i := range 60 {
		length := map[bool]int{true: 99_000, false: 1}[i < 3]
		c.Propose("growth", "issue_create", apptest.Args{"title": fmt.Sprint(i), "description": strings.Repeat("x", length)})
	}
	c.Propose("finance", "issue_create", apptest.Args{"title": "a bystander's"})
	listed, err := board.ListOfSeat(c.View(), "finance", board.ListInput{})
	require.NoError(t, err)
	require.Len(t, listed.Items, 1)
	require.NoError(t, c.Try("finance", "proposal_withdraw", apptest.Args{"id": listed.Items[0].ID}).Err())

	pending := func() int { return countOf(c, board.Proposals.Kind, lifecycle.ProposalPending) }
	revokeAndCleanUp(c, "growth", attest.RevokeInput{}, func() {
		c.Refused(govern.Terminated, "growth", "issue_create", apptest.Args{"title": "a"})
		require.Equal(t, 59, pending())
		open, err := ledger.OpenItems(t.Context(), c.Pool, []string{attest.Portals.Kind})
		require.NoError(t, err)
		require.Len(t, open, 1, "so that the sweep restarts a clean-up that Temporal has lost")
	})
	require.Zero(t, pending())

	appeal := func(i int) govern.Answer {
		return c.Try("growth", "proposal_create", apptest.Args{"tool": "attest_subject", "title": "Please", "arguments": attestation(i)})
	}
	for i := range 5 {
		require.NoError(t, appeal(i).Err())
	}
	apptest.RequireRefusal(t, govern.RateLimited, appeal(5).Err())
	var last govern.Answer
	revokeAndCleanUp(c, "growth", attest.RevokeInput{}, func() {
		c.Advance(time.Second)
		last = appeal(6)
	})
	require.NoError(t, last.Err())
	require.Equal(t, 1, pending(), "only what it asked after the second revocation")
	c.Verify()
}

func attestation(i int) apptest.Args {
	return apptest.Args{"subject_content": fmt.Sprint("version ", i), "subject_metadata": apptest.Args{}}
}

func TestOneSignatureClearsWhatARunawayLeft(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	handOff := func() work.Handoff {
		return apptest.Call[work.Handoff](c, "growth", "handoff_create", apptest.Args{"to_seat": "delivery", "title": "a", "due_at": time.Now().Add(time.Hour)})
	}
	raise := func(seat string) {
		apptest.Call[work.Issue](c, seat, "issue_create", apptest.Args{"title": "a", "owner": "growth"})
	}
	raise("growth")
	since := time.Now().Truncate(time.Millisecond).Add(time.Millisecond)
	time.Sleep(time.Until(since))
	raise("critic")
	for range 55 {
		handOff()
		raise("growth")
	}
	apptest.Call[work.Todo](c, "growth", "todo_create", apptest.Args{"title": "a"})
	apptest.Call[work.Handoff](c, "delivery", "handoff_accept", apptest.Args{"id": handOff().ID})

	revokeAndCleanUp(c, "growth", attest.RevokeInput{}, func() {})
	require.Equal(t, 55, countOf(c, work.Handoffs.Kind, lifecycle.HandoffCancelled))
	require.Equal(t, 57, countOf(c, work.Issues.Kind, work.IssueOpen))

	revokeAndCleanUp(c, "growth", attest.RevokeInput{Clear: true, Since: since}, func() {})
	require.Equal(t, 56, countOf(c, work.Handoffs.Kind, lifecycle.HandoffCancelled))
	require.Zero(t, countOf(c, work.Todos.Kind, "open"))
	require.Equal(t, 2, countOf(c, work.Issues.Kind, work.IssueOpen), "the critic's, and the one from before")
	left, err := c.View().Counters(govern.OpenItemsOf("growth"))
	require.NoError(t, err)
	require.Equal(t, "1.00", left[0].String())
	c.Verify()
}
