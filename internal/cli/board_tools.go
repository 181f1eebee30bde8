package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/mcp/gateway"
)

type acceptToolCommand struct {
	Tool string `arg:"" optional:"" help:"The tool, as server__tool, or all of a server's, as server__*. Without it, the new and changed tools are shown and nothing is signed."`
}

func (c *acceptToolCommand) Run(sh *shell, flags *boardCommand) error {
	open := flags.signer
	if c.Tool == "" {
		open = flags.reader
	}
	client, err := open(sh)
	if err != nil {
		return err
	}
	changed, err := member.Get[[]*gateway.Pin](sh.ctx, client, gateway.ChangedRoute)
	if err != nil {
		return err
	}
	if c.Tool == "" {
		text := fmt.Sprintf("Changed tools: %d\n", len(changed))
		for _, pin := range changed {
			text += "\n" + describeChange(pin)
		}
		return sh.result(changed, "%s", text)
	}

	prefix, isPattern := strings.CutSuffix(c.Tool, "*")
	changed = slices.DeleteFunc(changed, func(pin *gateway.Pin) bool {
		return pin.Tool != c.Tool && (!isPattern || !strings.HasPrefix(pin.Tool, prefix))
	})
	if len(changed) == 0 {
		return fmt.Errorf("%s has no change that waits to be accepted; `bylaw board accept-tool` lists those that do", c.Tool)
	}
	var shown []string
	for _, pin := range changed {
		shown = append(shown, describeChange(pin))
	}
	if err := flags.review(sh, strings.Join(shown, "\n"), "Let agents use what is offered now?"); err != nil {
		return err
	}
	for i, pin := range changed {
		// The member signs the digest of what is shown, whatever the bridge says that it is.
		version, err := pin.Changed.Digests()
		if err != nil {
			return err
		}
		if changed[i], err = member.Order[*gateway.Pin](sh.ctx, client, gateway.AcceptOrder, pin.Tool, gateway.AcceptInput{Digest: version.Sum()}); err != nil {
			return err
		}
	}
	if isPattern {
		return sh.result(changed, "Tools that agents can use now: %d.\n", len(changed))
	}
	return sh.result(changed[0], "Agents can use %s now.\n", c.Tool)
}

// describeChange shows both definitions whole, marking each line that the other lacks.
func describeChange(pin *gateway.Pin) string {
	lines := func(version *gateway.Version) []string {
		text, _ := json.Marshal(version.Definition, jsontext.WithIndent("  "), jsontext.ReorderRawObjects(true)) // it came as JSON
		return strings.Split(string(text), "\n")
	}
	var shown strings.Builder
	show := func(label, mark string, version, other *gateway.Version) {
		fmt.Fprintf(&shown, "%s, first seen %s (the server's own words)\n", label, version.SeenAt.Format(time.RFC3339))
		if version.Server != nil {
			shown.WriteString("Server " + printable.Line(version.Server.String()) + "\n")
		}
		shared := map[string]int{}
		for _, line := range lines(other) {
			shared[line]++
		}
		for _, line := range lines(version) {
			prefix := " "
			if shared[line]--; shared[line] < 0 {
				prefix = mark
			}
			shown.WriteString(printable.Block(prefix+" | ", line))
		}
	}
	shown.WriteString("Tool " + printable.Line(pin.Tool) + " " + pin.News() + "\n")
	if !pin.IsNew() {
		show("Pinned", "-", &pin.Pinned, pin.Changed)
	}
	show("Offered now", "+", pin.Changed, &pin.Pinned)
	return shown.String()
}
