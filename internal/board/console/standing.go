package console

import (
	"cmp"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

func init() {
	register(kind[board.Standing]{
		Table: &board.Standings, Name: "standing approval", Plural: "standing approvals", Icon: "policy", Section: "board", Owner: bySeat("For"),
		DerivedStates: []string{board.StandingExpired, board.StandingUsedUp}, Entry: (*visit).standingEntry, Page: (*visit).showStanding,
	})
}

type standingView struct {
	*board.StandingView
	Limits string
	Who    template.HTML
	// End is set while it is in force.
	End *action
}

func (v *visit) describeStanding(s *board.StandingView) *standingView {
	if s == nil {
		return nil
	}
	shown := &standingView{StandingView: s, Who: v.nameOf(s.Caller), Limits: board.Limits(s.StandingTerms)}
	if s.State == board.StandingActive {
		shown.End = &action{
			Name: "end-" + s.ID, Label: "End", Style: "danger small", Question: "End this standing approval?", Done: "The standing approval has ended.",
			Detail:  "Calls of " + s.Tool + " by " + plainly(s.Caller) + " " + s.Words.String() + " will wait for a vote again. One member’s signature is enough.",
			Command: "standing revoke " + s.ID, Path: board.RevokeStandingOrder.Path(s.ID), Body: board.RevokeStandingInput{},
		}
	}
	return shown
}

func (v *visit) standingsInForce() (shown []*standingView, err error) {
	page, err := board.ListStanding(v.Call, false)
	for _, s := range page.Items {
		shown = append(shown, v.describeStanding(s))
	}
	return shown, err
}

func (v *visit) standingEntry(standing *board.Standing) (entry, error) {
	s, err := standing.View(v.Call)
	if err != nil {
		return entry{}, err
	}
	e := entry{
		Headline: "Let " + v.nameOf(s.Caller) + sentence(" call %s", s.Tool), By: sentence("Uses: %s · calls ", s.Used()) + headline(s.Words),
		At: s.CreatedAt, Status: stateOf(s.State),
	}
	if s.State == board.StandingActive {
		e.Deadline, e.Ends = s.ExpiresAt, "Ends"
	}
	return e, nil
}

func (v *visit) showStanding(standing *board.Standing, it *item) error {
	view, err := standing.View(v.Call)
	if err != nil {
		return err
	}
	s := v.describeStanding(view)
	it.fact("Calls", headline(s.Words))
	if s.When != "" {
		it.fact("Condition", "<code>"+line(s.When)+"</code>")
	}
	it.fact("Limits", sentence("Up to Class %s, %s", s.Class, s.Limits))
	it.fact("Uses", `<span id="uses">`+line(s.Used())+"</span>")
	it.fact("Why it ended", line(plainly(s.EndedBecause)))
	it.fact("Signed by", line(strings.Join(s.Signers, ", "))+", with "+link(s.ProposalID, "this proposal"))
	if s.End != nil {
		s.End.Style = "danger"
		it.Note, it.Actions = "It ends "+when(s.ExpiresAt)+".", []action{*s.End}
	}
	it.Template, it.related = "standing", []string{s.ProposalID}
	it.Detail, err = v.usesOf(standing, s.Uses)
	return err
}

// uses are the latest calls that a standing approval let run.
type uses struct {
	Calls []use
	// More, if they are not all, leads to its caller's calls of its tool.
	More string
}

type use struct {
	step
	// Facts are what the policy read of the call.
	Facts []byte
}

// usesOf searches its caller's calls while it lasted, as no index knows under what a call ran.
func (v *visit) usesOf(s *board.Standing, total int) (shown uses, err error) {
	if total == 0 {
		return shown, nil
	}
	found, err := ledger.Search(v.Context(), v.DB(), ledger.Filter{
		Agent: s.Proposal.Requester.URN(), Tool: s.Proposal.Tool, From: s.CreatedAt.Add(-time.Second), Until: cmp.Or(s.ClosedAt, s.EndsAt).Add(time.Second), Limit: 2 * listed,
	})
	for _, stored := range found.Records {
		call, record := readStep(stored)
		if under := record.Principal.AuthorityRef; under != nil && *under == authority.StandingRefPrefix+s.ID && record.ActionDetail.ParentCallID == "" && len(shown.Calls) < entriesPerPage {
			shown.Calls = append(shown.Calls, use{call, stored.Facts})
		}
	}
	if len(shown.Calls) < total {
		shown.More = Path + "ledger?" + url.Values{"seat": {s.Proposal.Requester.Name}, "tool": {s.Proposal.Tool}}.Encode()
	}
	return shown, err
}
