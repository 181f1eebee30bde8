package cli

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

type revokeCommand struct {
	Agent  string        `arg:"" help:"A seat's name, a delegation's id or an artifact's sealed hash."`
	Reason string        `help:"Why, for the record."`
	Clear  bool          `help:"Also close every open issue, to-do, rock, handoff and reserved payment that the seat has made."`
	Since  time.Duration `placeholder:"DURATION" help:"Close only the items that it made within this time, such as 2h."`
}

func (c *revokeCommand) Run(sh *shell, flags *boardCommand) error {
	input, done := attest.RevokeInput{Reason: c.Reason, Clear: c.Clear}, "Revoked, with all its sub-agents."
	if c.Since != 0 {
		input.Since = time.Now().Add(-c.Since.Abs()).UTC().Truncate(time.Second)
	}
	if c.Clear {
		done += " What it left open is being closed."
	}
	return flags.order(sh, new(attest.Service).RevokeOrder(), c.Agent, input, done)
}

type seenCommand struct {
	Agent string `arg:"" help:"A seat's name or a delegation's id."`
}

func (c *seenCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, attest.SeenOrder, c.Agent, struct{}{}, "Marked as seen.")
}

type capturedCommand struct {
	Agent string `arg:"" help:"A seat's name or a delegation's id."`
}

func (c *capturedCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.reader(sh)
	if err != nil {
		return err
	}
	page, err := member.Get[store.Page[attest.CapturedCall]](sh.ctx, client, "/agents/"+url.PathEscape(c.Agent)+"/captured")
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, call := range page.Items {
		fmt.Fprintf(&text, "%s  %s  %s\n    %s\n", call.At.Format(time.RFC3339), printable.Line(call.Caller), printable.Line(call.Tool), printable.Line(call.Arguments))
	}
	if len(page.Items) == 0 {
		text.WriteString("No call of that agent has been captured.\n")
	}
	return sh.result(page, "%s", text.String())
}
