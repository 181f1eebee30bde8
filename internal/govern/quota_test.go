package govern_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// keepHouse does what a running process does every second.
func keepHouse(c *apptest.Company) {
	stopped, cancel := context.WithCancel(c.T.Context())
	cancel()
	require.NoError(c.T, c.Engine.Run(stopped))
}

// exhaust repeats a call until it is refused for a quota, and returns how many were not.
func exhaust(c *apptest.Company, token, tool string, args Args) (int, *govern.Refusal) {
	for passed := range 1000 {
		if answer := c.TryWith(token, tool, args); answer.Outcome() == string(govern.RateLimited) {
			return passed, answer.Refusal
		}
	}
	c.T.Fatalf("%s was never refused", tool)
	return 0, nil
}

func TestALoopIsRefusedCountedAndReportedOnce(t *testing.T) {
	c := newCompany(t, "seats: {growth: {quotas: {calls_per_second: 0.001}}}")
	require.NoError(t, c.Try("growth", "issue_list", nil).Err())
	before := len(c.Records())
	for range 2 {
		for range 25 {
			refusal := c.Refused(govern.RateLimited, "growth", "issue_create", Args{"title": "again"})
			require.Contains(t, refusal.Reason, "calls_per_second, which is 0.001: try again in 16m")
			require.InDelta(t, 1000, refusal.RetryAfterSeconds, 40)
		}
		keepHouse(c)
	}
	var counted int64
	var alarms int
	written := c.Records()[before:]
	for _, record := range written {
		if count, _ := authority.Find[govern.CallCount](record); count != nil {
			require.Equal(t, []govern.OverQuota{{Seat: "growth", Quota: "calls_per_second", Calls: 25}}, count.RateLimited)
			counted += 25
		} else if reached, _ := authority.Find[govern.QuotaReached](record); reached != nil {
			alarms++
		}
	}
	require.Len(t, written, 3)
	require.EqualValues(t, 50, counted)
	require.Equal(t, 1, alarms)

	require.NoError(t, c.Try("finance", "issue_create", Args{"title": "a bystander"}).Err())
	c.Advance(1000 * time.Second)
	require.NoError(t, c.Try("growth", "issue_list", nil).Err())
	c.Verify()
}

func TestReplicasShareARate(t *testing.T) {
	c := newCompany(t, "quotas: {calls_per_second: 0.001}")
	replica := c.Replica()
	require.NoError(t, c.Try("growth", "issue_list", nil).Err())
	keepHouse(c)
	keepHouse(replica)
	replica.Refused(govern.RateLimited, "growth", "issue_list", nil)
	require.NoError(t, replica.Try("finance", "issue_list", nil).Err())
}

func TestARulesRateHoldsForItsToolsAlone(t *testing.T) {
	c := newCompany(t, "tools: {issue_create: {quotas: {calls_per_second: 0.001}}}")
	passed, refusal := exhaust(c, c.Token("growth"), "issue_create", Args{"title": "a"})
	require.Equal(t, 1, passed)
	require.Contains(t, refusal.Reason, "tools.issue_create.quotas.calls_per_second")
	require.NoError(t, c.Try("growth", "todo_create", Args{"title": "a"}).Err())
	require.NoError(t, c.Try("finance", "issue_create", Args{"title": "a"}).Err())
}

func TestAPauseLeavesAHundredthOfTheBytesAndCostsNothingAfterwards(t *testing.T) {
	c := newCompany(t, "quotas: {bytes_per_day: 100MB}")
	long := Args{"title": "a", "description": strings.Repeat("x", 100_000)}
	c.SetPaused(true)
	passed, refusal := exhaust(c, c.Token("growth"), "issue_create", long)
	require.Contains(t, refusal.Reason, "bytes_per_day, which is 1MB while the company is paused")
	require.True(t, passed >= 3 && passed <= 10, passed)
	c.SetPaused(false)
	require.NoError(t, c.Try("growth", "issue_create", long).Err())
}

func TestOpenItemsHoldExactlyAcrossReplicas(t *testing.T) {
	c := newCompany(t, "quotas: {open_items: 7}")
	first := apptest.Call[work.Issue](c, "growth", "issue_create", Args{"title": "a", "owner": "finance", "idempotency_key": "first"})
	var made atomic.Int64
	var callers sync.WaitGroup
	for _, process := range []*apptest.Company{c, c.Replica()} {
		for range 10 {
			callers.Go(func() {
				if answer := process.Try("growth", "todo_create", Args{"title": "a"}); answer.Err() == nil {
					made.Add(1)
				} else if answer.Refusal.Code != govern.RateLimited {
					t.Error(answer.Err())
				}
			})
		}
	}
	callers.Wait()
	require.EqualValues(t, 6, made.Load())
	require.Contains(t, c.Refused(govern.RateLimited, "growth", "issue_create", Args{"title": "a"}).Reason, "open_items, which is 7")
	require.True(t, c.Try("growth", "issue_create", Args{"title": "a", "owner": "finance", "idempotency_key": "first"}).Replayed())

	// What it has given another seat is not that seat's to answer for, and closing it makes room.
	require.NoError(t, c.Try("finance", "todo_create", Args{"title": "a"}).Err())
	require.NoError(t, c.Try("growth", "issue_update", Args{"id": first.ID, "state": "dropped"}).Err())
	require.NoError(t, c.Try("growth", "issue_create", Args{"title": "a"}).Err())
	c.Refused(govern.RateLimited, "growth", "issue_update", Args{"id": first.ID, "state": "open"})
}

func TestNoQuotaRefusesApprovedWorkOrWhoeverFollowsIt(t *testing.T) {
	c := newCompany(t, "quotas: {calls_per_second: 1, open_proposals: 2, open_items: 1}")
	type input struct {
		Text string `json:"text"`
	}
	var runs atomic.Int64
	c.Engine.Register(govern.Define(govern.Spec{Name: "held", Waits: true, KeyOptional: true}, func(c *govern.Call, in input) (input, error) {
		if !c.DryRun {
			runs.Add(1)
		}
		return in, nil
	}))
	token := c.Token("growth")
	call := func(text string) govern.Answer {
		return c.Engine.Call(t.Context(), token, c.Engine.Parse("held", []byte(`{"text":"`+text+`"}`)))
	}
	require.NoError(t, c.Try("growth", "issue_create", Args{"title": "the one open item"}).Err())
	held := apptest.RequireRefusal(t, govern.Pending, call("a").Err())
	filed := c.Propose("growth", "issue_create", Args{"title": "one too many"})
	require.Contains(t, apptest.RequireRefusal(t, govern.RateLimited, call("b").Err()).Reason, "open_proposals, which is 2")

	_, _ = exhaust(c, token, "issue_list", nil)
	before := len(c.Records())
	for range 20 {
		require.Equal(t, held.ProposalID, apptest.RequireRefusal(t, govern.Pending, call("a").Err()).ProposalID)
		require.Equal(t, filed.ID, apptest.Call[board.View](c, "growth", "proposal_get", Args{"id": filed.ID}).ID)
	}
	require.Less(t, len(c.Records())-before, 20, "asking in a loop is counted, not recorded")

	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(filed.ID).State)
	require.NoError(t, c.Vote("chair", c.Proposal(held.ProposalID), authority.Approve).Err())
	_, _ = exhaust(c, token, "issue_list", nil)
	require.Equal(t, input{"a"}, apptest.ResultOf[input](t, call("a")))
	require.EqualValues(t, 1, runs.Load())
	c.Verify()
}

func TestALoopOnTokensLeavesFewRecords(t *testing.T) {
	c := newCompany(t, "quotas: {calls_per_second: 0.001}")
	_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", "laptop")
	require.NoError(t, err)
	grant, err := c.Tokens.Exchange(t.Context(), c.Engine, key)
	require.NoError(t, err)
	_, err = c.Tokens.Exchange(t.Context(), c.Engine, key)
	apptest.RequireRefusal(t, govern.RateLimited, err)
	require.NoError(t, c.TryWith(grant.Token, "issue_list", nil).Err(), "tokens have a rate of their own")

	c.Advance(48 * time.Hour)
	before := len(c.Records())
	for range 4 {
		for range 150 {
			apptest.RequireRefusal(t, govern.Unauthenticated, c.TryWith(grant.Token, "issue_list", nil).Err())
		}
		c.Advance(time.Hour)
	}
	require.InDelta(t, 100+3*4, len(c.Records())-before, 1)
}
