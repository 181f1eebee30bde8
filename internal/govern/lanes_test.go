package govern_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestAVotesWakeUpAndAnotherSeatsWaitForNoBacklog(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	for i := range 12 {
		c.Propose("growth", "issue_create", apptest.Args{"title": string(rune('a' + i))})
	}
	bystander := c.Propose("finance", "issue_create", apptest.Args{"title": "a"})
	require.NoError(t, c.Vote("chair", c.Proposal(bystander.ID), authority.Approve).Err())

	urgent, err := ledger.ClaimWakes(t.Context(), c.Pool, ledger.WakeClaim{Urgent: true, Limit: 4})
	require.NoError(t, err)
	require.Len(t, urgent, 1)
	require.Equal(t, bystander.ID, urgent[0].Item)

	others, err := ledger.ClaimWakes(t.Context(), c.Pool, ledger.WakeClaim{Limit: 4})
	require.NoError(t, err)
	var lanes []string
	for _, wake := range others {
		lanes = append(lanes, wake.Lane)
	}
	require.Equal(t, []string{"growth", "finance", "growth", "growth"}, lanes)
}

func TestARunawaysBacklogIsWokenSlowly(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Policy: "quotas: {open_proposals: 5}"})
	for _, seat := range []string{"growth", "finance"} {
		for i := range 5 {
			c.Propose(seat, "issue_create", apptest.Args{"title": string(rune('a' + i))})
		}
	}
	require.Empty(t, c.Engine.Runaways())
	c.Refused(govern.RateLimited, "growth", "proposal_create", apptest.Args{"title": "More", "tool": "issue_create", "arguments": apptest.Args{"title": "z"}})

	wakes, err := ledger.ClaimWakes(t.Context(), c.Pool, ledger.WakeClaim{Limit: 32, Slowed: c.Engine.Runaways(), SlowedLimit: 2})
	require.NoError(t, err)
	byLane := map[string]int{}
	for _, wake := range wakes {
		byLane[wake.Lane]++
	}
	require.Equal(t, map[string]int{"growth": 2, "finance": 5}, byLane)
}
