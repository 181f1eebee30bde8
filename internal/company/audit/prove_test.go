package audit_test

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

func changePolicy(c *apptest.Company, patch args) string {
	return c.Approve(c.Propose("integrator", "policy_update", args{"policy": patch}).ID).ID
}

func rotateKey(c *apptest.Company) {
	number := c.View().KeyNumber() + 1
	Must(c.PrepareLedgerKey(number))
	Must(c.Engine.RotateKey(c.T.Context(), number))
}

func anchor(c *apptest.Company) {
	plan := Must(c.Anchors.Prepare(c.T.Context()))
	for _, witness := range plan.Witnesses {
		require.True(c.T, Must(c.Anchors.Publish(c.T.Context(), witness, plan.Size)))
	}
}

// unpacked returns all the text in a proof.
func unpacked(file string) string {
	proof, history := read(file)
	proof.History = nil
	return string(Must(json.Marshal([]any{proof, history})))
}

func read(file string) (proof *verify.Proof, history *verify.ProofHistory) {
	history = new(verify.ProofHistory)
	if err := json.Unmarshal([]byte(file), &proof); err != nil {
		panic(err)
	}
	return proof, Must(history, history.Unpack(proof.History))
}

func TestAProofOfOnePayment(t *testing.T) {
	authorityOfTime := witnesstest.StartAuthority(t)
	b := openBooks(t, apptest.Options{Settings: apptest.Settings{"ANCHOR_TSA_URL": authorityOfTime.URL, "ANCHOR_TSA_ROOTS": authorityOfTime.RootFile}})
	require.NoError(t, b.Anchors.Introduce(t.Context()))
	pins := b.Pins()
	other := b.pay("700", "Another bill")
	for i := range 12 {
		changePolicy(b.Company, args{"proposals": args{"ttl": fmt.Sprint(100+i, "h")}})
	}
	rotateKey(b.Company)
	id := b.pay("12000", "A year of servers")
	judge := func(file []byte) *verify.ProofReport {
		return verify.CheckProof(t.Context(), file, verify.Witnesses{Pins: pins})
	}

	_, report := b.Prove(id, pins)
	require.Contains(t, report.String(), "no witness covers them yet")
	anchor(b.Company)
	file, report := b.Prove(id, pins)
	t.Logf("%d bytes\n%s", len(file), report)
	require.Less(t, len(file), 50_000)
	require.True(t, report.Independent)
	for _, words := range []string{
		"chair, treasurer. It needed 2 of the board of 3", `12,000.00 USD to "Café Hosting", for "A year of servers"`, "by 12 changes", "timestamp authority saw",
	} {
		require.Contains(t, report.String(), words)
	}
	byProposal, _ := b.Prove(report.Action.ProposalID, pins)
	require.Equal(t, file, byProposal)
	for _, foreign := range []string{other, "Another bill"} {
		require.NotContains(t, unpacked(file), foreign)
	}

	t.Run("survives mail and editors", func(t *testing.T) {
		respelled := jsontext.Value(file)
		require.NoError(t, respelled.Canonicalize())
		require.NoError(t, respelled.Indent())
		require.True(t, judge(bytes.ReplaceAll(respelled, []byte("\n"), []byte("\r\n"))).Valid)
	})

	t.Run("fails for any changed byte", func(t *testing.T) {
		// Every byte of what people read, and a sample of the rest, which the same signature covers.
		for at := range len(file) {
			if at < strings.Index(file, `"records"`) || at%37 == 0 || at > len(file)-150 {
				changed := []byte(file)
				changed[at] ^= 1 << (at % 7)
				require.False(t, judge(changed).Valid, "byte %d", at)
			}
		}
		var members map[string]jsontext.Value
		require.NoError(t, json.Unmarshal([]byte(file), &members))
		for name, value := range members {
			delete(members, name)
			require.False(t, judge(Must(json.Marshal(members))).Valid, "without %s", name)
			members[name] = value
		}
		for _, changed := range []string{file + "{}", `{"note":1,` + file[1:], `{"bylaw_proof":1,` + file[1:]} {
			require.False(t, judge([]byte(changed)).Valid)
		}
		require.False(t, verify.CheckProof(t.Context(), []byte(file), verify.Witnesses{Pins: Found("chair").Pins}).Valid)
	})

	// Whoever has the server's keys can seal anything, but cannot sign for the board.
	for reason, forge := range map[string]func(*verify.Proof, *verify.ProofHistory){
		"summary of the action": func(p *verify.Proof, _ *verify.ProofHistory) { p.Action.Payment.Amount = money.FromInt(1) },
		"not the one that members were asked": func(p *verify.Proof, _ *verify.ProofHistory) {
			p.Signed.Refers = bytes.Replace(p.Signed.Refers, []byte("A-1"), []byte("B-2"), 1)
		},
		"had 1 of the 2 approvals": func(p *verify.Proof, _ *verify.ProofHistory) { p.Records = slices.Delete(p.Records, 1, 2) },
		"not in the checkpoint":    func(p *verify.Proof, _ *verify.ProofHistory) { p.Records[0].Inclusion[0][0]++ },
		"in the proof twice":       func(p *verify.Proof, _ *verify.ProofHistory) { p.Records = append(p.Records, p.Records[1]) },
		"its anchor is bad":        func(p *verify.Proof, _ *verify.ProofHistory) { p.Anchor.Receipt.Token[len(p.Anchor.Receipt.Token)-1]++ },
		"of another checkpoint":    func(p *verify.Proof, _ *verify.ProofHistory) { p.Anchor.Receipt.Checkpoint += " " },
		"a newer bylaw made it":    func(p *verify.Proof, _ *verify.ProofHistory) { p.Format++ },
		"lacks the text of the policy": func(_ *verify.Proof, h *verify.ProofHistory) {
			h.Policies[3] = bytes.Replace(h.Policies[3], []byte("chair"), []byte("thief"), 1)
		},
		"ran as approved, but proposal": func(_ *verify.Proof, h *verify.ProofHistory) {
			h.Excerpts = slices.DeleteFunc(h.Excerpts, func(e verify.Excerpt) bool { return strings.HasSuffix(e.AgentID, "treasurer") })
		},
		"other than the one in force":      func(_ *verify.Proof, h *verify.ProofHistory) { h.Excerpts = h.Excerpts[4:] },
		"signature does not match":         func(_ *verify.Proof, h *verify.ProofHistory) { h.Whole = h.Whole[:1] },
		"does not found the pinned ledger": func(_ *verify.Proof, h *verify.ProofHistory) { h.Whole = h.Whole[1:] },
		"claims a board that has members": func(_ *verify.Proof, h *verify.ProofHistory) {
			last := h.Excerpts[len(h.Excerpts)-1]
			h.Excerpts = append(h.Excerpts, verify.Excerpt{Record: 1, Time: last.Time, AgentID: last.AgentID, Detail: records.Detail{Evidence: []records.Evidence{
				Must(authority.Encode(authority.PolicyChange{Previous: canon.Hash(h.Policies[0]), Digest: canon.Hash(h.Policies[1])})),
				Must(authority.Encode(authority.Claim{Member: NewMember("thief").Member})),
			}}})
		},
	} {
		t.Run(reason, func(t *testing.T) {
			proof, history := read(file)
			forge(proof, history)
			proof.History = Must(history.Pack())
			report := judge(Must(proof.File(b.Prover.Issuer)))
			require.False(t, report.Valid)
			require.Contains(t, report.Reason, reason)
		})
	}
}

func TestAProofOfEachKindOfAction(t *testing.T) {
	b := openBooks(t, apptest.Options{})
	pins := b.Pins()
	says := func(id string, words ...string) string {
		t.Helper()
		file, report := b.Prove(id, pins)
		for _, word := range words {
			require.Contains(t, report.String(), word)
		}
		return unpacked(file)
	}
	says(b.pay("500", "Co-signed"), "Signed for exactly this action: chair", "waited out its objection window")
	says(b.pay("5", "Small"), "asked for no signature", `5.00 USD to "Café Hosting"`)
	says(changePolicy(b.Company, args{"proposals": args{"ttl": "99h"}}), "It changed proposals.ttl")

	rejected := b.proposeSkill("rejected")
	says(rejected, "the last leaves it pending")
	require.NoError(t, b.Vote("chair", b.Proposal(rejected), authority.Reject).Err())
	says(rejected, "Signed against it: chair", "the last leaves it rejected")

	first, second := b.proposeSkill("first"), b.proposeSkill("second")
	Must(b.Member("chair").CastAll(t.Context(), []*board.View{b.Proposal(first), b.Proposal(second)}, board.Ballot{Vote: authority.Approve}))
	b.Approve(first)
	require.NotContains(t, says(first, "so it also names", second), "The text of second")
	require.Contains(t, Must(b.Prover.Prove(b.View(), first)).Notes[0], "of 1 more")

	standing := Must(b.Member("chair").Cast(t.Context(), b.Proposal(b.proposeSkill("standing")),
		board.Ballot{Vote: authority.Approve, Standing: authority.StandingTerms{Seconds: 600, Times: 3}})).Standing
	says(standing.ID, "They also allowed later calls", "at most 3")

	passkey := Must(drive.NewPasskey())
	changePolicy(b.Company, args{"board": args{"members": append(slices.Clone(b.View().Policy.Board.Members), policy.Member{Name: "advisor", Passkeys: []policy.Passkey{passkey.Passkey}})}})
	proposal := b.Proposal(b.proposeSkill("by-passkey"))
	require.NoError(t, b.Board.Vote(t.Context(), Must(json.Marshal(args{
		"proposal_id": proposal.ID, "vote": authority.Approve, "assertion": passkey.Sign(proposal.VoteMessages[authority.Approve]),
	}))).Err())
	says(b.Approve(proposal.ID).ID, "Signed for exactly this action: advisor", "board of 4")

	_, err := b.Prover.Prove(b.View(), b.intent("1", "Only reserved")["id"].(string))
	apptest.RequireRefusal(t, govern.Conflict, err)
	_, err = b.Prover.Prove(b.View(), b.payee)
	apptest.RequireRefusal(t, govern.NotFound, err)
}

func TestAProofAcrossAClaimAndARecovery(t *testing.T) {
	t.Parallel()
	c, recovery := apptest.New(t, apptest.Options{Unclaimed: true}), apptest.NewWallet(t)
	claim := func() authority.Claim {
		return authority.Claim{Member: policy.Member{Name: "chair", Address: authority.Address(c.Wallets["chair"])}, RecoveryAddress: authority.Address(recovery)}
	}
	early := c.Pins()
	require.NoError(t, c.Member("chair").Claim(t.Context(), Must(c.Board.NewClaimCode(t.Context())), claim()))
	pins := c.Pins()
	c.Wallets["chair"] = apptest.NewWallet(t)
	lost := recovery
	recovery = apptest.NewWallet(t)
	require.NoError(t, c.Member("chair").Recover(t.Context(), lost, claim()))
	id := c.Approve(c.Propose("growth", "skill_publish", args{"name": "notes", "body": "b"}).ID).ID

	_, report := c.Prove(id, pins)
	require.Contains(t, report.String(), "by 1 change")
	require.NotContains(t, report.String(), "who claimed the board")
	_, report = c.Prove(id, early)
	require.Contains(t, report.String(), "who claimed the board")
}
