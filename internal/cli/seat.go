package cli

import (
	"cmp"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/config"
)

// seatFlag makes a command a call of one tool, whose result it prints as JSON.
type seatFlag struct {
	Seat string `help:"The seat to call as. Without it, BYLAW_SEAT_KEY or BYLAW_SEAT_TOKEN says who calls, or else the integrator does."`
}

// toolArgs are a tool's arguments. Empty ones are left out.
type toolArgs map[string]any

func callAs[Result any](sh *shell, flag seatFlag, tool string, arguments toolArgs) (result Result, err error) {
	if sh.settings.SeatKey+sh.settings.SeatToken == "" {
		flag.Seat = cmp.Or(flag.Seat, policy.IntegratorSeat)
	}
	remote, err := sh.remoteFor(flag.Seat)
	if err != nil {
		return result, err
	}
	maps.DeleteFunc(arguments, func(_ string, value any) bool { return value == "" || value == 0 })
	text, err := json.Marshal(arguments)
	if err != nil {
		return result, err
	}
	answer, err := remote.Call(sh.ctx, tool, text)
	if err != nil {
		return result, err
	}
	var envelope govern.Envelope
	if err := json.Unmarshal(answer.RawStructuredContent, &envelope); err != nil {
		return result, err
	} else if envelope.Error != nil {
		return result, envelope.Error
	}
	return result, json.Unmarshal(envelope.Result, &result)
}

// show prints a tool's result. If the tool needs the board, it files the proposal and prints that.
func (f seatFlag) show(sh *shell, tool string, arguments toolArgs) error {
	result, err := callAs[jsontext.Value](sh, f, tool, arguments)
	if refusal := govern.AsRefusal(err); refusal != nil && refusal.DraftProposal != nil {
		draft := refusal.DraftProposal
		result, err = callAs[jsontext.Value](sh, f, "proposal_create",
			toolArgs{"tool": draft.Tool, "arguments": draft.Arguments, "title": draft.Title, "idempotency_key": rand.Text()})
		if err == nil {
			sh.notef("bylaw: this is Class %d, so it is filed as a proposal, and runs once the board approves: see `bylaw board list`.\n", refusal.SuggestedClass)
		}
	}
	if err != nil {
		return err
	}
	return sh.printJSON(result)
}

// deadline reads a time, or a length of time from now.
func deadline(text string) string {
	if length, err := config.ParseDuration(text); err == nil {
		return time.Now().UTC().Add(length).Format(time.RFC3339Nano)
	}
	return text
}
