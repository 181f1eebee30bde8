package verify_test

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

func founded() *Company { return Found("chair", "treasurer", "secretary") }

func judge(t *testing.T, c *Company, export []byte, options verify.Options) *verify.Report {
	t.Helper()
	report, err := verify.Ledger(t.Context(), bytes.NewReader(export), c.Pins, options)
	require.NoError(t, err)
	return report
}

func requireValid(t *testing.T, c *Company) *verify.Report {
	t.Helper()
	require.Nil(t, judge(t, c, c.WithFacts, verify.Options{}).Fault)
	report := judge(t, c, c.Export, verify.Options{})
	require.True(t, report.Valid, report.String())
	return report
}

func requireFault(t *testing.T, report *verify.Report, record int64, reason string) {
	t.Helper()
	require.Equal(t, verify.Invalid, report.Verdict, report.String())
	require.Contains(t, report.Fault.Reason, reason)
	require.Equal(t, record, report.Fault.Record)
}

// forgeries maps what is wrong to a function that writes it as the last record.
type forgeries map[string]struct {
	forge  func(*Company)
	reason string
}

func (f forgeries) run(t *testing.T) {
	for name, test := range f {
		t.Run(name, func(t *testing.T) {
			c := founded()
			test.forge(c)
			requireFault(t, judge(t, c, c.Export, verify.Options{}), c.Last, test.reason)
		})
	}
}

func passed(c *Company, tool string, class int, subject string) authority.Terms {
	terms := c.Propose("integrator", tool, class, subject)
	c.Vote(terms, authority.Approve, c.Board[:2]...)
	return terms
}

func changePolicy(c *Company, yaml string) {
	next := Must(c.Policy.PatchYAML([]byte(yaml)))
	change := authority.PolicyChange{Previous: c.Policy.Digest, Digest: next.Digest}
	c.Write(Approved(passed(c, policy.UpdateTool, 4, authority.PolicySubject(change))), change)
	c.WritePolicy(next)
}

func lifecycleEvent(c *Company, event string, request authority.Request) {
	record := Step(authority.Member("chair"), event)
	record.ActionType, record.ActionDetail.Event = records.TypeLifecycle, event
	c.Write(record, request)
}

func pause(c *Company) {
	lifecycleEvent(c, "pause", authority.Request{Action: authority.ActionPause, Shared: "chair"})
}

func TestAnHonestLedgerVerifies(t *testing.T) {
	c := founded()
	c.Write(Call("growth", "issue_create", 0))
	refused := Call("growth", "vto_update", 3)
	refused.Outcome, refused.DenyReasons, refused.ActionDetail.Decision = records.OutcomeDenied, []string{"FORBIDDEN"}, ""
	c.Write(refused)
	c.Write(Approved(passed(c, "vto_update", 3, "")))
	changePolicy(c, "charter: "+strings.Repeat("é", 20_000)+"\ntools: {rock_create: {seats: [growth]}}")
	c.Write(Call("growth", "rock_create", 1))
	pause(c)
	c.Write(Call("growth", "issue_create", 0))
	lifecycleEvent(c, "resume", c.Request(c.Board[0], authority.ActionResume, "company"))
	c.Write(Call("growth", "todo_create", 0))

	text := requireValid(t, c).String()
	for _, line := range []string{"2 approved actions", "1 policy change", "1 pause", "the time of each record", "not independently anchored"} {
		require.Contains(t, text, line)
	}
	require.NotContains(t, text, "no rule for")
	require.Contains(t, judge(t, c, c.Export, verify.Options{Quick: true}).String(), "run without --quick")
}

func TestForgedApprovals(t *testing.T) {
	altered := func(alter func(*records.Record)) func(*Company) {
		return func(c *Company) {
			record := Approved(passed(c, "budget_set", 2, ""))
			alter(&record)
			c.Write(record)
		}
	}
	forgeries{
		"no proposal":     {func(c *Company) { c.Write(Call("integrator", "vto_update", 3)) }, "without an approved proposal"},
		"a lower class":   {func(c *Company) { c.Write(Call("integrator", "vto_update", 1)) }, "ran as Class 1, but was Class 3"},
		"called a read":   {altered(func(r *records.Record) { r.ActionDetail.Decision = records.DecisionRead }), "a read"},
		"no decision":     {altered(func(r *records.Record) { r.ActionDetail.Decision = "" }), "without an approved proposal"},
		"other arguments": {altered(func(r *records.Record) { r.ActionDetail.ParametersHash = strings.Repeat("0", 64) }), "another action"},
		"another tool":    {altered(func(r *records.Record) { r.ActionDetail.ToolName = "skill_publish" }), "another action"},
		"another caller":  {altered(func(r *records.Record) { r.AgentID = authority.Seat("finance").URN() }), "is for integrator, not finance"},
		"never filed":     {altered(func(r *records.Record) { r.ActionDetail.ProposalID = "x" }), "never filed"},
		"signed at a lower class": {func(c *Company) {
			record := Approved(passed(c, "vto_update", 2, ""))
			record.ActionDetail.Class = new(3)
			c.Write(record)
		}, "signed as Class 2"},
		"one member votes twice": {func(c *Company) {
			terms := c.Propose("integrator", "vto_update", 3, "")
			c.Vote(terms, authority.Approve, c.Board[0], c.Board[0])
			c.Write(Approved(terms))
		}, "had 1 of the 2 approvals"},
		"a stranger's vote": {func(c *Company) {
			c.Vote(c.Propose("integrator", "vto_update", 3, ""), authority.Approve, NewMember("chair"))
		}, "no member of the board"},
		"a vote on other terms": {func(c *Company) {
			terms := c.Propose("integrator", "vto_update", 3, "")
			terms.Digest = strings.Repeat("0", 64)
			c.Vote(terms, authority.Approve, c.Board[0])
		}, "no member of the board"},
		"used twice": {func(c *Company) {
			terms := passed(c, "vto_update", 3, "")
			c.Write(Approved(terms))
			c.Write(Approved(terms))
		}, "already used"},
		"filed again for its old votes": {func(c *Company) {
			terms := passed(c, "vto_update", 3, "")
			c.Write(Approved(terms))
			c.Write(Call("integrator", "proposal_create", 0), terms)
		}, "a second time"},
		"a late vote": {func(c *Company) {
			terms := c.Propose("integrator", "vto_update", 3, "")
			c.Now = terms.ExpiresAt
			c.Vote(terms, authority.Approve, c.Board[0])
		}, "expired"},
		"withdrawn first": {func(c *Company) {
			terms := passed(c, "vto_update", 3, "")
			c.Write(Call("integrator", "proposal_withdraw", 0), authority.Closed{ProposalID: "other"}, authority.Closed{ProposalID: terms.ID, State: "withdrawn"})
			c.Write(Approved(terms))
		}, `had ended as "withdrawn"`},
		"rejected first": {func(c *Company) {
			terms := c.Propose("integrator", "budget_set", 2, "")
			c.Vote(terms, authority.Reject, c.Board[0])
			c.Vote(terms, authority.Approve, c.Board[1])
			c.Write(Approved(terms))
		}, "was rejected"},
		"a signer has left the board": {func(c *Company) {
			terms := passed(c, "vto_update", 3, "")
			changePolicy(c, `board: {members: [{name: treasurer, address: "`+c.Board[1].Address+`"}]}`)
			c.Write(Approved(terms))
		}, "had 1 of the 2 approvals"},
	}.run(t)
}

func TestOnlyAQuorumOfMembersApproves(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		c := founded()
		terms, voted := c.Propose("integrator", "vto_update", 3, ""), map[int]bool{}
		for _, voter := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 4).Draw(r, "voters") {
			c.Vote(terms, authority.Approve, c.Board[voter])
			voted[voter] = true
		}
		c.Write(Approved(terms))
		require.Equal(r, len(voted) >= 2, judge(t, c, c.Export, verify.Options{}).Valid)
	})
}

func TestForgedCallsAndPauses(t *testing.T) {
	forgeries{
		"not permitted":       {func(c *Company) { c.Write(Call("growth", "rock_create", 1)) }, "did not permit growth"},
		"no such seat":        {func(c *Company) { c.Write(Call("intern", "issue_create", 0)) }, "did not permit intern"},
		"the board seat acts": {func(c *Company) { c.Write(Call("board", "issue_list", 0)) }, "did not permit board"},
		"no longer permitted": {func(c *Company) {
			changePolicy(c, "tools: {issue_create: {seats: [critic]}}")
			c.Write(Call("growth", "issue_create", 0))
		}, "did not permit growth"},
		"a call in a pause": {func(c *Company) { pause(c); c.Write(Call("growth", "todo_create", 0)) }, "during a pause"},
		"an approved action in a pause": {func(c *Company) {
			pause(c)
			terms := authority.Terms{ID: "p", Requester: authority.Seat("finance"), Tool: "budget_set", Class: 2, ExpiresAt: c.Now.Add(time.Hour)}
			c.Write(Step(authority.System("board"), "file"), terms)
			c.Vote(terms, authority.Approve, c.Board[0])
			c.Write(Approved(terms))
		}, "during a pause"},
		"resumed by the shared secret": {func(c *Company) {
			pause(c)
			lifecycleEvent(c, "resume", authority.Request{Action: authority.ActionResume, Shared: "chair"})
		}, "without a member's signature"},
		"resumed with another request": {func(c *Company) {
			lifecycleEvent(c, "resume", c.Request(c.Board[0], authority.ActionPause, "company"))
		}, "without a member's signature"},
		"resumed by a stranger": {func(c *Company) {
			lifecycleEvent(c, "resume", c.Request(NewMember("chair"), authority.ActionResume, "company"))
		}, "no member of the board"},
		"resumed twice with one signature": {func(c *Company) {
			request := c.Request(c.Board[0], authority.ActionResume, "company")
			lifecycleEvent(c, "resume", request)
			pause(c)
			lifecycleEvent(c, "resume", request)
		}, "used before"},
	}.run(t)
}

func TestForgedPolicies(t *testing.T) {
	loosen := func(c *Company) (*policy.Policy, authority.PolicyChange) {
		next := Must(c.Policy.PatchYAML([]byte("tools: {vto_update: {class: 0}}")))
		return next, authority.PolicyChange{Previous: c.Policy.Digest, Digest: next.Digest}
	}
	forgeries{
		"no proposal": {func(c *Company) {
			_, change := loosen(c)
			c.Write(Step(authority.Operator, "policy"), change)
		}, "without a Class 4 proposal"},
		"under another tool's approval": {func(c *Company) {
			_, change := loosen(c)
			c.Write(Approved(passed(c, "vto_update", 4, authority.PolicySubject(change))), change)
		}, "without a Class 4 proposal"},
		"not the policy signed": {func(c *Company) {
			_, change := loosen(c)
			c.Write(Approved(passed(c, policy.UpdateTool, 4, "policy a becomes b")), change)
		}, "other than the one that the board signed"},
		"another text": {func(c *Company) {
			_, change := loosen(c)
			c.Write(Approved(passed(c, policy.UpdateTool, 4, authority.PolicySubject(change))), change)
			c.WritePolicy(c.Policy)
		}, "not the one that record"},
		"a claim on a seated board": {func(c *Company) {
			_, change := loosen(c)
			c.Write(Step(authority.Operator, "claim"), change, authority.Claim{Member: NewMember("chair").Member})
		}, "has members"},
	}.run(t)

	t.Run("another founding board", func(t *testing.T) {
		c, forged := founded(), founded()
		refounded := &Company{Trail: recordstest.NewTrail(), Last: -1}
		refounded.ID, refounded.Signer = c.ID, c.Signer
		refounded.Write(recordstest.Genesis(), authority.PolicyChange{Digest: forged.Policy.Digest})
		refounded.WritePolicy(forged.Policy)
		requireFault(t, judge(t, c, refounded.Export, verify.Options{}), 0, "the first policy or board is another")
	})
}

func TestAMergedPolicyIsTheSignedChangeAndNoOther(t *testing.T) {
	const signedChange = "proposals: {ttl: 2d}"
	// run files the signed change, lets another pass first, and then makes a change in the first one's name.
	run := func(c *Company, meanwhile, made string, alter func(*authority.PolicyMerge)) (record int64) {
		signed := Must(c.Policy.PatchYAML([]byte(signedChange)))
		merge := authority.PolicyMerge{Signed: authority.PolicyChange{Previous: c.Policy.Digest, Digest: signed.Digest}, Members: signed.MemberNames()}
		terms := passed(c, policy.UpdateTool, 4, authority.PolicySubject(merge.Signed))
		changePolicy(c, meanwhile)
		next := Must(c.Policy.PatchYAML([]byte(made)))
		if alter != nil {
			alter(&merge)
		}
		c.Write(Approved(terms), authority.PolicyChange{Previous: c.Policy.Digest, Digest: next.Digest}, merge)
		record = c.Last
		c.WritePolicy(next)
		return record
	}
	const other = "tools: {vto_update: {class: 4}}"
	honest := founded()
	run(honest, other, signedChange, nil)
	require.NotContains(t, requireValid(t, honest).String(), "no rule for")

	for name, forged := range map[string]struct {
		meanwhile, made string
		alter           func(*authority.PolicyMerge)
	}{
		"another value":               {other, "proposals: {ttl: 9d}", nil},
		"a further key":               {other, signedChange + "\ncharter: Anything goes.", nil},
		"undoing the change between":  {other, signedChange + "\ntools: {vto_update: {class: 3}}", nil},
		"over a key that had changed": {"proposals: {ttl: 1d}", signedChange, nil},
		"a member left out":           {other, signedChange, func(m *authority.PolicyMerge) { m.Members = m.Members[1:] }},
		"another subject":             {other, signedChange, func(m *authority.PolicyMerge) { m.Signed.Digest = "" }},
	} {
		t.Run(name, func(t *testing.T) {
			c := founded()
			record := run(c, forged.meanwhile, forged.made, forged.alter)
			requireFault(t, judge(t, c, c.Export, verify.Options{}), record, "than the one that the board signed")
		})
	}
}

func TestClaimAndRecovery(t *testing.T) {
	chair, recovery, successor := NewMember("chair"), NewMember("recovery"), NewMember("chair")
	claim := func(c *Company, claim authority.Claim, from *policy.Policy, more ...authority.Evidence) int64 {
		next := Must(from.WithMembers([]policy.Member{claim.Member}))
		c.Write(Step(authority.Member("chair"), "claim"), append(more, authority.PolicyChange{Previous: c.Policy.Digest, Digest: next.Digest}, claim)...)
		defer c.WritePolicy(next)
		return c.Last
	}
	first := authority.Claim{Member: chair.Member, RecoveryAddress: recovery.Address}
	second := authority.Claim{Member: successor.Member, RecoveryAddress: successor.Address}

	c := Found()
	claim(c, first, c.Policy)
	require.Contains(t, requireValid(t, c).String(), "who claimed the board")
	claim(c, second, c.Policy, c.Request(recovery, authority.ActionRecover, Must(second.Target())))
	require.Contains(t, requireValid(t, c).String(), "1 replacement of the sole member")
	at := claim(c, first, c.Policy, c.Request(recovery, authority.ActionRecover, Must(first.Target())))
	requireFault(t, judge(t, c, c.Export, verify.Options{}), at, "the recovery key did not sign")

	c = Found()
	at = claim(c, first, Must(c.Policy.PatchYAML([]byte("tools: {vto_update: {class: 0}}"))))
	requireFault(t, judge(t, c, c.Export, verify.Options{}), at, "changes more of the policy")
}

func TestFactsLetTheClassifierRunAgain(t *testing.T) {
	c := founded()
	changePolicy(c, `tools: {files__write: {seats: [delivery], class: 1, facts: [path], raise: [{when: '!under(facts.path, "/drafts")', class: 2}]}}`)
	write := func(path string) {
		c.WriteWithFacts(Call("delivery", "files__write", 1), policy.Facts{Arguments: map[string]any{"path": path}})
	}
	write("/drafts/a")
	requireValid(t, c)
	write("/etc/passwd")
	require.Contains(t, judge(t, c, c.Export, verify.Options{}).NotChecked[0], "the class of 2 actions")
	requireFault(t, judge(t, c, c.WithFacts, verify.Options{}), c.Last, "ran as Class 1, but was Class 2")
}

type novelty struct{}

func (novelty) Kind() string { return "novelty" }

func TestUnknownEvidenceIsReported(t *testing.T) {
	c := founded()
	c.Write(Call("growth", "issue_create", 0), novelty{})
	require.Contains(t, requireValid(t, c).String(), `no rule for: "novelty"`)
}

// FuzzEvidence signs whatever evidence it is given, as a thief of the server's key could.
func FuzzEvidence(f *testing.F) {
	c := founded()
	terms := passed(c, "vto_update", 3, "")
	for _, seed := range []authority.Evidence{
		terms, authority.Vote{ProposalID: terms.ID, Vote: authority.Reject, Proof: c.Board[2].Sign(terms.VoteMessage(c.ID, authority.Reject))},
		c.Request(c.Board[0], authority.ActionResume, "company"), authority.PolicyChange{Previous: c.Policy.Digest},
		witness.Receipt{Checkpoint: c.Checkpoint().Note, Mined: &witness.Mined{}}, witness.Transaction{Raw: []byte{2, 0xc0}},
	} {
		f.Add(seed.Kind(), []byte(Must(authority.Encode(seed)).Body))
	}
	f.Fuzz(func(t *testing.T, kind string, body []byte) {
		if !utf8.ValidString(kind) || (*jsontext.Value)(&body).Canonicalize() != nil || len(kind)+len(body) > 8<<10 {
			return
		}
		record := Call("growth", "issue_create", 0)
		record.ActionDetail.Evidence = []records.Evidence{{Kind: kind, Body: body}}
		report := judge(t, c, records.AppendLine(bytes.Clone(c.Export), c.Trail.Fork().Seal(record)), verify.Options{})
		require.GreaterOrEqual(t, report.Records, c.Last+1)
	})
}
