package console

import (
	"github.com/bylaw/bylaw/internal/board"
)

type standingView struct {
	*board.StandingView
	Limits string
	// End is set while it is in force.
	End *action
}

func describeStanding(s *board.StandingView) *standingView {
	if s == nil {
		return nil
	}
	shown := &standingView{StandingView: s, Limits: board.Limits(s.StandingTerms)}
	if s.State == board.StandingActive {
		shown.End = &action{
			Name: "end-" + s.ID, Label: "End", Style: "danger small", Question: "End this standing approval?", Done: "The standing approval has ended.",
			Detail:  "Calls of " + s.Tool + " by " + s.Caller + " " + s.Words.String() + " will wait for a vote again. One member’s signature is enough.",
			Command: "standing revoke " + s.ID, Path: board.RevokeStandingOrder.Path(s.ID), Body: board.RevokeStandingInput{},
		}
	}
	return shown
}

func (v *visit) standingsInForce() (shown []*standingView, err error) {
	page, err := board.ListStanding(v.Call, false)
	for _, s := range page.Items {
		shown = append(shown, describeStanding(s))
	}
	return shown, err
}

func (v *visit) showStanding(it *item) error {
	standing, err := board.Standings.Get(v.Tx, it.ID)
	if err != nil {
		return err
	}
	view, err := standing.View(v.Call)
	if err != nil {
		return err
	}
	it.Template, it.Section, it.State, it.Detail = "standing", "board", view.State, describeStanding(view)
	it.Headline, it.related = sentence("Let %s call %s", view.Caller, view.Tool), []string{view.ProposalID}
	return nil
}
