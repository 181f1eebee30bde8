package console

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bylaw/bylaw/internal/gap"
	"github.com/bylaw/bylaw/internal/hire"
	"github.com/bylaw/bylaw/internal/upstream"
)

// This file shows what befalls the company from outside: hired agents, upstream tools and lost records.

func (v *visit) unknownHires(in *inbox) error {
	hires, err := mostUrgent(v, in, &hire.Hires, hire.Unknown, func(h *hire.Hire) (time.Time, error) { return h.ExpiresAt, nil })
	for _, h := range hires {
		in.Mine = append(in.Mine, entry{
			ID: h.ID, Icon: "unknown", Need: "Find out", By: who(h.Hirer), Deadline: h.ExpiresAt, Ends: "Expires",
			Headline: sentence("%s may or may not have its task", quoted(h.Agent)),
		})
	}
	return err
}

func (v *visit) showHire(it *item) error {
	h, err := hire.Show(v.Call, it.ID)
	if err != nil {
		return err
	}
	it.Template, it.Detail, it.workflow, it.related = "hire", h, hire.Workflow, []string{h.PaymentID, h.ProposalID}
	it.Headline = hireHeadline(h.Agent, h.BudgetCap, h.Currency)
	switch h.State {
	case hire.Unknown: // a hire is paid only for a delivery that bylaw has seen
		it.Section, it.Actions = "inbox", resolveActions(h.ID)[1:]
	case hire.AwaitingCosign, hire.ObjectionWindow:
		it.Section, it.Actions = "inbox", []action{objectAction(h.ID)}
	}
	return nil
}

func (v *visit) changedTools(in *inbox) error {
	pins, err := upstream.Changed(v.Call)
	for _, pin := range pins {
		in.Mine = append(in.Mine, entry{
			ID: pin.ID, Icon: "tool", Need: "Review", Headline: sentence("The tool %s has changed", pin.Tool), By: "Agents cannot use it until a member accepts the change",
		})
	}
	return err
}

// toolChange is the JSON of a tool's two definitions.
type toolChange struct{ Before, After []byte }

func (v *visit) showTool(it *item) error {
	pins, err := upstream.Changed(v.Call)
	at := slices.IndexFunc(pins, func(pin *upstream.Pin) bool { return pin.ID == it.ID })
	if err != nil || at < 0 {
		return err
	}
	pin := pins[at]
	var change toolChange
	if change.Before, err = json.Marshal(pin.Pinned.Definition); err != nil {
		return err
	}
	change.After, err = json.Marshal(pin.Changed.Definition)
	it.Template, it.Section, it.Still, it.Headline, it.Detail = "tool", "inbox", true, sentence("The tool %s has changed", pin.Tool), change
	it.Actions = []action{{
		Name: "accept", Label: "Accept the change", Style: "primary", Question: "Accept this definition?", Done: "Agents can use the tool again.",
		Detail:  "Agents will read it as it stands on this page, and may do what it tells them.",
		Command: "accept-tool " + pin.Tool, Path: upstream.AcceptOrder.Path(pin.Tool), Body: upstream.AcceptInput{Digest: pin.Changed.Digest},
	}}
	return err
}

func (v *visit) openGap(in *inbox) error {
	state, err := gap.Read(v.Tx)
	if state.Open != nil {
		in.Mine = append(in.Mine, entry{
			ID: state.Open.ID, Page: "gap", Icon: "unknown", Need: "Acknowledge", Headline: "Records may have been lost", By: "Nothing is anchored until a member acknowledges it",
		})
	}
	return err
}

func (v *visit) gapPage() (page, error) {
	state, err := gap.Read(v.Tx)
	if err != nil {
		return page{}, err
	} else if state.Open == nil {
		return page{Template: "gap", Section: "inbox", Title: "Gap"}, nil
	}
	statement, err := state.Open.Acknowledgement()
	return page{Template: "gap", Section: "inbox", Title: "Gap", Still: true, Body: struct {
		Description string
		Acknowledge action
	}{state.Open.String(), action{
		Name: "acknowledge", Label: "Acknowledge the gap", Style: "primary", Question: "Accept that records may be lost?", Done: "The gap is acknowledged.",
		Detail:  "Anchoring goes on. Every later audit reports the gap, with your name.",
		Command: "acknowledge", Path: gap.AcknowledgeOrder().Path(state.Open.ID), Body: statement,
	}}}, err
}
