package console

import (
	"github.com/bylaw/bylaw/internal/server/recovery"
)

func (v *visit) openGap(in *inbox) error {
	state, err := recovery.Read(v.Tx)
	if state.Open != nil {
		in.Mine = append(in.Mine, entry{
			ID: state.Open.ID, Page: "gap", Icon: "unknown", Need: "Acknowledge", Headline: "Records may have been lost", By: "Nothing is anchored until a member acknowledges it",
		})
	}
	return err
}

func (v *visit) gapPage() (page, error) {
	state, err := recovery.Read(v.Tx)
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
		Command: "acknowledge", Path: recovery.AcknowledgeOrder().Path(state.Open.ID), Body: statement,
	}}}, err
}
