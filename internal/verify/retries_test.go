package verify_test

import (
	"bytes"
	"regexp"
	"testing"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

// begin writes the start of an approved outside effect, and returns the record of an error that answers it.
func begin(c *Company, terms authority.Terms) records.Record {
	sent := Approved(terms)
	sent.RecordPhase = records.PhasePre
	c.Write(sent)
	lines := bytes.Split(bytes.TrimSpace(c.Export), []byte("\n"))
	id := regexp.MustCompile(`"record_id":"([^"]+)"`).FindSubmatch(lines[len(lines)-1])[1]
	answer := Step(terms.Requester, terms.Tool)
	answer.ActionType, answer.Outcome = records.TypeError, records.OutcomeFailure
	answer.ActionDetail = records.Detail{
		ToolName: terms.Tool, ProposalID: terms.ID, ParentCallID: string(id),
		ErrorCode: "UPSTREAM_UNAVAILABLE", ErrorCategory: "transport", ErrorMessage: "the call gave no result", Recoverable: new(true),
	}
	return answer
}

func TestOnlyATurnedAwayActionGetsItsApprovalBack(t *testing.T) {
	c := founded()
	terms := passed(c, "vto_update", 3, "")
	c.Write(begin(c, terms), authority.TurnedAway{ProposalID: terms.ID})
	begin(c, terms)
	requireValid(t, c)

	forge := func(alter func(*Company, *records.Record)) func(*Company) {
		return func(c *Company) {
			terms := passed(c, "vto_update", 3, "")
			answer := begin(c, terms)
			alter(c, &answer)
			c.Write(answer, authority.TurnedAway{ProposalID: terms.ID})
		}
	}
	const reason = "not the error that its action was turned away with"
	forgeries{
		"its outcome is unknown": {forge(func(_ *Company, r *records.Record) { r.ActionDetail.Recoverable = new(false) }), reason},
		"it had been answered":   {forge(func(c *Company, r *records.Record) { c.Write(*r) }), reason},
		"a plain error": {func(c *Company) {
			terms := passed(c, "vto_update", 3, "")
			c.Write(begin(c, terms))
			begin(c, terms)
		}, "already used"},
	}.run(t)
}
