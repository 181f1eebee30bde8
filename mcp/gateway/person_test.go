package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestTwoPeopleOnOneSeatAreTwoCallers(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	c := open(t, openPolicy, shop.config())
	alice, bob, bare := c.TokenOf("growth", "alice"), c.TokenOf("growth", "bob"), c.Token("growth")
	hold := func(token string) govern.Answer {
		return c.Engine.Call(t.Context(), token, c.Engine.Parse("shop__held", []byte(`{"text":"mine"}`)))
	}

	issue := apptest.Args{"title": "one", "idempotency_key": "k"}
	first := c.TryWith(bare, "issue_create", issue)
	require.NoError(t, first.Err())
	hers := c.TryWith(alice, "issue_create", issue)
	require.False(t, hers.Replayed())
	require.False(t, c.TryWith(bob, "issue_create", issue).Replayed())
	require.Equal(t, first.Result, c.Try("growth", "issue_create", issue).Result, "tokens without a credential are one caller")
	require.Equal(t, hers.Result, c.TryWith(c.TokenOf("growth", "alice"), "issue_create", issue).Result, "a key outlives a renewal")

	id := hold(alice).Refusal.ProposalID
	require.Equal(t, "alice", c.Proposal(id).Who)
	bobs := hold(bob).Refusal.ProposalID
	require.NotEqual(t, id, bobs)
	renewed := c.TokenOf("growth", "alice")
	require.Equal(t, id, hold(renewed).Refusal.ProposalID)
	require.NotNil(t, apptest.ResultOf[board.View](t, c.TryWith(renewed, "proposal_get", apptest.Args{"id": id})).Arguments)
	for _, other := range []string{bob, bare} {
		require.Nil(t, apptest.ResultOf[board.View](t, c.TryWith(other, "proposal_get", apptest.Args{"id": id})).Arguments)
		apptest.RequireRefusal(t, govern.Forbidden, c.TryWith(other, "proposal_withdraw", apptest.Args{"id": id}).Err())
	}

	c.Approve(id)
	trail := c.Records()
	apptest.RequireRefusal(t, govern.ProposalMismatch, c.TryWith(bob, "shop__held", apptest.Args{"text": "mine", "proposal_id": id}).Err())
	for _, record := range trail[len(trail)-2:] {
		require.Equal(t, "shop__held", record.ActionDetail.ToolName)
		require.Equal(t, records.Person{Who: "alice"}, record.Person(), "bylaw runs it for her")
	}

	for _, member := range apptest.Members {
		if c.Proposal(bobs).State == "pending" {
			c.vote(member, bobs, authority.Reject)
		}
	}
	apptest.RequireRefusal(t, govern.Rejected, hold(alice).Err())
	c.Verify()
}
