package board_test

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"fmt"
	"math/big"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

type Args = apptest.Args

func TestMain(m *testing.M) { testenv.Main(m) }

func newCompany(t *testing.T) *apptest.Company {
	t.Parallel()
	return apptest.New(t, apptest.Options{})
}

func plan(focus string) Args { return Args{"vto": Args{"focus": focus}} }

func proposeManual(c *apptest.Company, arguments Args) *board.View {
	return apptest.Call[*board.View](c, "integrator", "proposal_create",
		Args{"tool": "vto_update", "arguments": arguments, "title": "A plan", "execution": "manual"})
}

func with(arguments Args, proposal *board.View) Args {
	return Args{"vto": arguments["vto"], "proposal_id": proposal.ID}
}

func vote(c *apptest.Company, name string, proposal *board.View, choice string) lifecycle.ProposalState {
	c.T.Helper()
	return apptest.ResultOf[board.View](c.T, c.Vote(name, proposal, choice)).State
}

func planVersion(c *apptest.Company) int {
	return apptest.Call[work.VTO](c, "board", "vto_get", nil).Version
}

func TestEachMemberCountsOnceHoweverTheSignatureIsSpelled(t *testing.T) {
	c := newCompany(t)
	spellings := map[string]func(signature []byte) []byte{
		"v of 0 or 1":     func(s []byte) []byte { s[64] -= 27; return s },
		"with a chain id": func(s []byte) []byte { s[64] += 10; return s },
		"compact":         func(s []byte) []byte { s[32] |= (s[64] - 27) << 7; return s[:64] },
		"high s": func(s []byte) []byte {
			new(big.Int).Sub(crypto.S256().Params().N, new(big.Int).SetBytes(s[32:64])).FillBytes(s[32:64])
			s[64] = 27 + 28 - s[64]
			return s
		},
	}
	for name, respell := range spellings {
		proposal := c.Propose("integrator", "vto_update", plan("café, "+name))
		signature, err := authority.SignText(c.Wallets["chair"], proposal.VoteMessages["approve"])
		require.NoError(t, err)
		raw, err := hex.DecodeString(signature[2:])
		require.NoError(t, err)
		respelled := fmt.Appendf(nil, `{"proposal_id":%q,"vote":"approve","signature":"%X"}`, proposal.ID, respell(raw))
		require.NoError(t, c.Board.Vote(t.Context(), respelled).Err(), name)
		apptest.RequireRefusal(t, govern.Conflict, c.Vote("chair", proposal, "approve").Err())
		apptest.RequireRefusal(t, govern.Conflict, c.Vote("chair", proposal, "reject").Err())
		require.Equal(t, lifecycle.ProposalPending, c.Proposal(proposal.ID).State)
	}
}

func TestOnlyAMembersSignatureOverThisVoteCounts(t *testing.T) {
	c := newCompany(t)
	proposal, other := c.Propose("integrator", "vto_update", plan("a")), c.Propose("integrator", "vto_update", plan("b"))
	ofOther := string(apptest.SignedVote(t, c.Wallets["chair"], other, "approve"))
	rejection := string(apptest.SignedVote(t, c.Wallets["chair"], proposal, "reject"))
	for _, forged := range []string{
		string(apptest.SignedVote(t, apptest.NewWallet(t), proposal, "approve")),
		strings.Replace(ofOther, other.ID, proposal.ID, 1),
		strings.Replace(rejection, "reject", "approve", 1),
		fmt.Sprintf(`{"proposal_id":%q,"vote":"approve"}`, proposal.ID),
	} {
		apptest.RequireRefusal(t, govern.Forbidden, c.Board.Vote(t.Context(), []byte(forged)).Err())
		before := len(c.Records())
		require.NoError(t, c.Board.SignalledVote(t.Context(), proposal.ID, []byte(forged)))
		require.Equal(t, []string{"FORBIDDEN"}, c.Records()[before].DenyReasons)
	}
	require.Empty(t, c.Proposal(proposal.ID).Approvals)
}

func TestRejectionAndWithdrawalCloseAProposal(t *testing.T) {
	c := newCompany(t)
	rejected := c.Propose("integrator", "vto_update", plan("a"))
	require.Equal(t, lifecycle.ProposalPending, vote(c, "chair", rejected, "reject"))
	require.Equal(t, lifecycle.ProposalRejected, vote(c, "treasurer", rejected, "reject"))
	require.Contains(t, apptest.RequireRefusal(t, govern.Conflict, c.Vote("secretary", rejected, "approve").Err()).Reason, "closed")

	withdrawn := c.Propose("integrator", "vto_update", plan("b"))
	require.NotEqual(t, rejected.ID, withdrawn.ID)
	require.Equal(t, withdrawn.ID, c.Propose("integrator", "vto_update", plan("b")).ID, "one pending proposal per action")
	c.Refused(govern.Forbidden, "growth", "proposal_withdraw", Args{"id": withdrawn.ID})
	require.Equal(t, lifecycle.ProposalWithdrawn, apptest.Call[board.View](c, "integrator", "proposal_withdraw", Args{"id": withdrawn.ID}).State)
	c.Refused(govern.Conflict, "integrator", "vto_update", with(plan("b"), withdrawn))
	require.Zero(t, planVersion(c))
}

func TestAQuorumOutOfReachRejects(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Policy: "board: {quorum: {3: unanimous, 4: unanimous}}"})
	require.Equal(t, lifecycle.ProposalRejected, vote(c, "chair", c.Propose("integrator", "vto_update", plan("a")), "reject"))
}

func TestOnlyWhatMayBeCalledMayBeProposed(t *testing.T) {
	c := newCompany(t)
	file := func(tool string, arguments Args) Args {
		return Args{"tool": tool, "arguments": arguments, "title": "a"}
	}
	c.Refused(govern.Forbidden, "growth", "proposal_create", file("vto_update", plan("a")))
	c.Refused(govern.Invalid, "integrator", "proposal_create", file("vto_update", Args{"vision": 1}))
	c.Refused(govern.Invalid, "integrator", "proposal_create", file("vto_get", Args{}))
	c.Refused(govern.NotFound, "integrator", "proposal_create", file("no_such_tool", Args{}))

	token := c.Token("integrator")
	proposal := c.Propose("integrator", "vto_update", Args{"vto": Args{"a": 1}, "seat_token": token, "idempotency_key": "k"})
	require.JSONEq(t, `{"vto":{"a":1}}`, string(proposal.Arguments))
}

func TestAnApprovalRunsOnlyItsOwnActionAndOnlyOnce(t *testing.T) {
	c := newCompany(t)
	proposal := proposeManual(c, plan("a"))
	c.Refused(govern.ProposalRequired, "integrator", "vto_update", with(plan("a"), proposal))
	require.Equal(t, lifecycle.ProposalApproved, c.Approve(proposal.ID).State, "a manual proposal waits")
	c.Refused(govern.ProposalMismatch, "integrator", "vto_update", with(plan("b"), proposal))
	c.Refused(govern.ProposalMismatch, "integrator", "issue_create", Args{"title": "a", "proposal_id": proposal.ID})

	replicas := []*apptest.Company{c, c.Replica()}
	answers := make([]govern.Answer, 16)
	var racers sync.WaitGroup
	for i := range answers {
		racers.Go(func() { answers[i] = replicas[i%2].Try("integrator", "vto_update", with(plan("a"), proposal)) })
	}
	racers.Wait()
	for _, answer := range answers {
		require.Equal(t, c.Proposal(proposal.ID).Result, answer.Result)
	}
	require.Equal(t, 1, planVersion(c))
}

func TestAnotherSeatCannotUseAnApproval(t *testing.T) {
	c := newCompany(t)
	budget := Args{"name": "ads", "amount": "10", "currency": "USD"}
	proposal := apptest.Call[*board.View](c, "finance", "proposal_create", Args{"tool": "budget_set", "arguments": budget, "title": "a", "execution": "manual"})
	c.Approve(proposal.ID)
	budget["proposal_id"] = proposal.ID
	c.Refused(govern.ProposalMismatch, "integrator", "budget_set", budget)
}

func TestExpiryHoldsWithoutItsTimer(t *testing.T) {
	c := newCompany(t)
	pending, approved := c.Propose("integrator", "vto_update", plan("a")), proposeManual(c, plan("b"))
	vote(c, "chair", pending, "approve")
	c.Approve(approved.ID)
	c.Advance(72*time.Hour + time.Second)
	apptest.RequireRefusal(t, govern.Conflict, c.Vote("treasurer", pending, "approve").Err())
	c.Refused(govern.Conflict, "integrator", "vto_update", with(plan("b"), approved))
	require.Equal(t, lifecycle.ProposalExpired, c.Proposal(pending.ID).State)
	require.Zero(t, planVersion(c))
}

func TestABoardChangeMidVoteLetsNothingSlipThrough(t *testing.T) {
	c := newCompany(t)
	proposal, approved := c.Propose("integrator", "vto_update", plan("a")), proposeManual(c, plan("b"))
	vote(c, "secretary", proposal, "approve")
	vote(c, "secretary", approved, "approve")
	vote(c, "chair", approved, "approve")

	remaining := c.View().Policy.Board.Members[:2]
	apptest.Pass[jsontext.Value](c, "integrator", "policy_update", Args{"policy": Args{"board": Args{"members": remaining, "quorum": Args{"3": 1}}}})

	require.Empty(t, c.Proposal(proposal.ID).Approvals, "a removed member's vote stops counting")
	require.Equal(t, lifecycle.ProposalPending, vote(c, "chair", proposal, "approve"), "the quorum at filing still holds")
	c.Refused(govern.ProposalRequired, "integrator", "vto_update", with(plan("b"), approved))
	require.Equal(t, lifecycle.ProposalApproved, vote(c, "treasurer", proposal, "approve"))
}

func TestAMembersClientRefusesAnActionThatDiffersFromItsDigest(t *testing.T) {
	c := newCompany(t)
	chair := c.Member("chair")
	shown, err := chair.Proposal(t.Context(), c.Propose("integrator", "vto_update", plan("drain the accounts")).ID)
	require.NoError(t, err)
	honest := shown.Arguments
	shown.Arguments = jsontext.Value(`{"vto":{"focus":"harmless"}}`)
	_, err = chair.Vote(t.Context(), shown, "approve")
	require.ErrorContains(t, err, "must not be signed")
	shown.Arguments = honest
	_, err = chair.Vote(t.Context(), shown, "approve")
	require.NoError(t, err)
}

func TestAMemberWithdrawsButNotAtClassFour(t *testing.T) {
	c := newCompany(t)
	withdraw := func(id string) error {
		_, err := member.Order[board.View](t.Context(), c.Member("chair"), board.WithdrawOrder, id, board.StateInput{State: lifecycle.ProposalWithdrawn})
		return err
	}
	require.NoError(t, withdraw(c.Propose("integrator", "vto_update", plan("a")).ID))
	change := c.Propose("integrator", "policy_update", Args{"policy": Args{"proposals": Args{"ttl": "1h"}}})
	apptest.RequireRefusal(t, govern.Forbidden, withdraw(change.ID))
}
