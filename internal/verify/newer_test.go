package verify_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

type laterKind struct{}

func (laterKind) Kind() string { return "from_a_later_release" }

type laterVote struct {
	authority.Vote `json:",embed"`
	Later          string `json:"from_a_later_release"`
}

func (laterVote) Kind() string { return authority.Vote{}.Kind() }

func TestWhatIsNewerThanTheVerifierIsNotCalledInvalid(t *testing.T) {
	for name, write := range map[string]func(*Company){
		"a kind of evidence": func(c *Company) { c.Write(Call("integrator", "vto_update", 3), laterKind{}) },
		"a kind of evidence that allows a later record": func(c *Company) {
			c.Write(Step(authority.Member("chair"), "allow"), laterKind{})
			c.Write(Call("integrator", "vto_update", 3))
		},
		"a member of known evidence": func(c *Company) {
			terms := c.Propose("integrator", "vto_update", 3, "")
			vote := authority.Vote{ProposalID: terms.ID, Vote: authority.Approve, Proof: c.Board[0].Sign(terms.VoteMessage(c.ID, authority.Approve) + "\nLater: yes")}
			c.Write(Step(authority.Member("chair"), "vote"), laterVote{vote, "yes"})
		},
		"a key of the policy": func(c *Company) {
			text := append([]byte(`{"a_later_key":1,`), c.Policy.JSON[1:]...)
			change := authority.PolicyChange{Previous: c.Policy.Digest, Digest: canon.Hash(text)}
			terms := c.Propose("integrator", "policy_update", 4, authority.PolicySubject(change))
			c.Vote(terms, authority.Approve, c.Board...)
			c.Write(Approved(terms), change)
			c.WritePolicy(&policy.Policy{JSON: text, Digest: change.Digest})
		},
		"a decision": func(c *Company) {
			record := Call("integrator", "vto_update", 3)
			record.ActionDetail.Decision = "from_a_later_release"
			c.Write(record)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := founded()
			write(c)
			c.Write(Call("growth", "issue_create", 0))
			report := judge(t, c, c.Export, verify.Options{})
			require.Equal(t, verify.Unsupported, report.Verdict)
			require.False(t, report.Valid)
			require.Equal(t, c.Last+1, report.Records)
			require.Contains(t, report.String(), "newer than this verifier")
			require.NotContains(t, report.String(), "INVALID")

			edited := bytes.ReplaceAll(c.Export, []byte(`"tool_name":"issue_create"`), []byte(`"tool_name":"issue_update"`))
			require.Equal(t, verify.Invalid, judge(t, c, edited, verify.Options{}).Verdict, "an edit is still found")
		})
	}
}

func TestAFaultBeforeAnythingNewerIsInvalid(t *testing.T) {
	c := founded()
	c.Write(Call("integrator", "vto_update", 3))
	fault := c.Last
	c.Write(Call("growth", "issue_create", 0), laterKind{})
	requireFault(t, judge(t, c, c.Export, verify.Options{}), fault, "Class 3")
}

func TestTimeGoesBackOnlyWithAPause(t *testing.T) {
	earlier := func(c *Company, record records.Record) records.Record {
		record.ActionDetail.ClockTime = c.Now.Add(-time.Hour).Format(records.TimeFormat)
		return record
	}
	stepBack := func(c *Company) {
		record := earlier(c, Step(authority.System("clock"), "clock_step"))
		record.ActionType, record.ActionDetail.Event = records.TypeLifecycle, authority.ActionPause
		c.Write(record, authority.ClockStep{From: c.Now, To: c.Now.Add(-time.Hour)})
	}
	forgeries{
		"unannounced": {func(c *Company) { c.Write(earlier(c, Call("growth", "issue_create", 0))) }, "does not pause"},
		"announced, without a pause": {func(c *Company) {
			c.Write(earlier(c, Step(authority.System("clock"), "clock_step")), authority.ClockStep{})
		}, "does not pause"},
		"an effect before a member resumed": {func(c *Company) {
			stepBack(c)
			c.Write(earlier(c, Call("growth", "todo_create", 0)))
		}, "during a pause"},
	}.run(t)

	c := founded()
	stepBack(c)
	require.Len(t, requireValid(t, c).ClockSteps, 1)
}
