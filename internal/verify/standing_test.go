package verify_test

import (
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

var forAnHour = authority.StandingTerms{Seconds: 3600}

func castVote(c *Company, member Member, vote authority.Vote, more ...authority.Evidence) {
	c.Write(Step(authority.Member(member.Name), "vote"), append([]authority.Evidence{vote}, more...)...)
}

func signedVote(c *Company, terms authority.Terms, member Member, vote authority.Vote) authority.Vote {
	vote.ProposalID = terms.ID
	vote.Proof = member.Sign(terms.Message(c.ID, vote))
	return vote
}

// grant has one member sign each of the terms, and the last one's record begin an approval that lasts so long.
func grant(c *Company, tool string, class int, life time.Duration, each ...authority.StandingTerms) string {
	terms := c.Propose("integrator", tool, class, "")
	granted := authority.StandingGranted{ID: uuid.NewV4().String(), EndsAt: c.Now.Add(life)}
	for i, standing := range each {
		vote := signedVote(c, terms, c.Board[i], authority.Vote{Vote: authority.Approve, Standing: standing})
		if i < len(each)-1 {
			castVote(c, c.Board[i], vote)
		} else {
			castVote(c, c.Board[i], vote, granted)
		}
	}
	return granted.ID
}

func standingUse(id string) records.Record {
	record := Call("integrator", "files__write", 2)
	record.ActionDetail.Decision, record.Principal.AuthorityRef = records.DecisionStanding, new(authority.StandingRefPrefix+id)
	return record
}

func writeTo(path string) policy.Facts {
	return policy.Facts{Scope: &policy.ScopeFacts{Arguments: map[string]any{"path": path}}}
}

func TestForgedStandingApprovals(t *testing.T) {
	// usedAfter grants an approval for two calls, uses one, does something, and uses the other.
	usedAfter := func(between func(c *Company, id string)) func(*Company) {
		return func(c *Company) {
			id := grant(c, "files__write", 2, time.Hour, authority.StandingTerms{Seconds: 3600, Times: 2})
			c.Write(standingUse(id))
			between(c, id)
			c.Write(standingUse(id))
		}
	}
	altered := func(alter func(*records.Record)) func(*Company) {
		return func(c *Company) {
			record := standingUse(grant(c, "files__write", 2, time.Hour, forAnHour))
			alter(&record)
			c.Write(record)
		}
	}
	honest := founded()
	usedAfter(func(c *Company, _ string) { changePolicy(c, "tools: {rock_create: {seats: [growth]}}") })(honest)
	require.Contains(t, requireValid(t, honest).String(), "1 standing approval, used for 2 calls")

	forgeries{
		"never granted": {func(c *Company) { c.Write(standingUse(uuid.NewV4().String())) }, "never granted"},
		"with no vote": {func(c *Company) {
			c.Write(Step(authority.Operator, "vote"), authority.StandingGranted{ID: "x", EndsAt: c.Now.Add(time.Hour)})
		}, "without a vote"},
		"on a plain vote":  {func(c *Company) { grant(c, "files__write", 2, time.Hour, authority.StandingTerms{}) }, "a second to 7 days"},
		"below the quorum": {func(c *Company) { grant(c, "files__write", 3, time.Hour, forAnHour) }, "no quorum signed"},
		"on unlike terms": {func(c *Company) {
			grant(c, "files__write", 3, time.Hour, authority.StandingTerms{Seconds: 3600, Times: 1}, forAnHour)
		}, "no quorum signed"},
		"on reworded terms": {func(c *Company) {
			terms := c.Propose("integrator", "files__write", 2, "")
			vote := signedVote(c, terms, c.Board[0], authority.Vote{Vote: authority.Approve, Standing: authority.StandingTerms{Seconds: 3600, When: "facts.n == 1"}})
			vote.Standing.When = ""
			castVote(c, c.Board[0], vote)
		}, "no member of the board signed"},
		"twice from one vote": {func(c *Company) {
			terms := c.Propose("integrator", "files__write", 2, "")
			vote := signedVote(c, terms, c.Board[0], authority.Vote{Vote: authority.Approve, Standing: forAnHour})
			for range 2 {
				castVote(c, c.Board[0], vote, authority.StandingGranted{ID: uuid.NewV4().String(), EndsAt: c.Now.Add(time.Hour)})
			}
		}, "a second time"},
		"longer than signed": {func(c *Company) { grant(c, "files__write", 2, 2*time.Hour, forAnHour) }, "longer than was signed"},
		"for eight days":     {func(c *Company) { grant(c, "files__write", 2, time.Hour, authority.StandingTerms{Seconds: 8 * 86400}) }, "7 days"},
		"of Class 4":         {func(c *Company) { grant(c, "files__write", 4, time.Hour, forAnHour, forAnHour) }, "never covers Class 4"},
		"for money":          {func(c *Company) { grant(c, "payment_intent_execute", 2, time.Hour, forAnHour) }, "never covers payment_intent_execute"},
		"to free an agent":   {func(c *Company) { grant(c, "attest_subject", 2, time.Hour, forAnHour) }, "never covers attest_subject"},

		"by another seat": {altered(func(r *records.Record) { r.AgentID = authority.Seat("growth").URN() }), "another caller"},
		"by a sub-agent":  {altered(func(r *records.Record) { r.AgentID += ":sub:" + uuid.NewV4().String() }), "another caller"},
		"of another tool": {altered(func(r *records.Record) { r.ActionDetail.ToolName = "files__delete" }), "another tool"},
		"above its class": {altered(func(r *records.Record) { r.ActionDetail.Class = new(3) }), "a lower class"},

		"expired":    {usedAfter(func(c *Company, _ string) { c.Now = c.Now.Add(time.Hour) }), "had expired"},
		"overused":   {usedAfter(func(c *Company, id string) { c.Write(standingUse(id)) }), "was for 2 calls"},
		"in a pause": {usedAfter(func(c *Company, _ string) { pause(c) }), "during a pause"},
		"revoked": {usedAfter(func(c *Company, id string) {
			c.Write(Step(authority.Member("secretary"), authority.ActionRevokeStanding), c.Request(c.Board[2], authority.ActionRevokeStanding, id))
		}), "a member revoked it"},
		"after its rule changed and changed back": {usedAfter(func(c *Company, _ string) {
			changePolicy(c, "tools: {files__write: {seats: [integrator], class: 2}}")
			changePolicy(c, "tools: {files__write: null}")
		}), "rule changed"},
		"after its signer left": {usedAfter(func(c *Company, _ string) {
			changePolicy(c, "board: {members: [{name: treasurer, address: '"+c.Board[1].Address+"'}, {name: secretary, address: '"+c.Board[2].Address+"'}]}")
		}), "left the board"},
		"after a gap": {usedAfter(func(c *Company, _ string) {
			c.Write(Step(authority.System("recovery"), "gap_found"), authority.Gap{ID: uuid.NewV4().String(), Cause: authority.GapRestored})
		}), "lost records"},
		"after its tool changed and changed back": {func(c *Company) {
			see := func(digest, event string) {
				c.Write(Step(authority.System("gateway"), event), authority.ToolDefinition{Tool: "files__write", Digest: digest, Event: event})
			}
			see("d", authority.ToolPinned)
			id := grant(c, "files__write", 2, time.Hour, forAnHour)
			see("e", authority.ToolChanged)
			see("d", authority.ToolRestored)
			c.Write(standingUse(id))
		}, "its tool changed"},
		"without the facts that its condition reads": {func(c *Company) {
			c.Write(standingUse(grant(c, "files__write", 2, time.Hour, authority.StandingTerms{Seconds: 3600, When: "!has(facts.force)"})))
		}, "does not meet the condition"},
	}.run(t)
}

func TestAStandingApprovalsConditionIsCheckedWhereTheExportHasTheFacts(t *testing.T) {
	c := founded()
	id := grant(c, "files__write", 2, time.Hour, authority.StandingTerms{Seconds: 3600, When: `under(facts.path, "/docs")`})
	c.WriteWithFacts(standingUse(id), writeTo("/docs/a"))
	require.Contains(t, requireValid(t, c).String(), "the condition of a standing approval for 1 call")
	require.NotContains(t, judge(t, c, c.WithFacts, verify.Options{}).String(), "the condition of a standing approval")

	c.WriteWithFacts(standingUse(id), writeTo("/docs/../etc/a"))
	requireFault(t, judge(t, c, c.WithFacts, verify.Options{}), c.Last, "does not meet the condition")
}

func TestForgedBatchesAndReasons(t *testing.T) {
	// batched has the chair approve two proposals with one signature, and records the second vote as altered.
	batched := func(alter func(c *Company, vote *authority.Vote)) func(*Company) {
		return func(c *Company) {
			first, second := c.Propose("growth", "skill_publish", 2, ""), c.Propose("growth", "skill_publish", 2, "")
			vote := authority.Vote{Vote: authority.Approve}.WithReason([]byte("salt"), "Both are fine.").WithoutText()
			vote.Batch = []string{first.BatchLine(c.ID, vote), second.BatchLine(c.ID, vote)}
			vote.ProposalID, vote.Proof = first.ID, c.Board[0].Sign(authority.BatchMessage(c.ID, vote.Vote, vote.Batch))
			castVote(c, c.Board[0], vote)
			c.Write(Approved(first))
			vote.ProposalID = second.ID
			alter(c, &vote)
			castVote(c, c.Board[0], vote)
		}
	}
	honest := founded()
	batched(func(*Company, *authority.Vote) {})(honest)
	require.Contains(t, requireValid(t, honest).String(), "(2 votes)")

	const notHeld, unsigned = "does not hold this vote", "no member of the board signed"
	forgeries{
		"on a third proposal": {batched(func(c *Company, vote *authority.Vote) {
			vote.ProposalID = c.Propose("growth", "skill_publish", 2, "").ID
		}), notHeld},
		"with a line added": {batched(func(c *Company, vote *authority.Vote) {
			third := c.Propose("growth", "skill_publish", 2, "")
			vote.ProposalID, vote.Batch = third.ID, append(vote.Batch, third.BatchLine(c.ID, *vote))
		}), unsigned},
		"turned round":          {batched(func(_ *Company, vote *authority.Vote) { vote.Vote = authority.Reject }), notHeld},
		"with another reason":   {batched(func(_ *Company, vote *authority.Vote) { vote.ReasonDigest = "00" }), notHeld},
		"with standing terms":   {batched(func(_ *Company, vote *authority.Vote) { vote.Standing = forAnHour }), notHeld},
		"passed off as its own": {batched(func(_ *Company, vote *authority.Vote) { vote.Batch = nil }), unsigned},
	}.run(t)
}
