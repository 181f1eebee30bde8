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
	Agent  string `arg:"" help:"A seat's name, a delegation's id or an artifact's sealed hash."`
	Reason string `help:"Why, for the record."`
}

func (c *revokeCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, new(attest.Service).RevokeOrder(), c.Agent, attest.RevokeInput{Reason: c.Reason}, "Revoked, with all its sub-agents.")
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
