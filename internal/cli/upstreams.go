package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bylaw/bylaw/internal/display"
	"github.com/bylaw/bylaw/internal/member"
	"github.com/bylaw/bylaw/internal/upstream"
)

// upstreamsFlag is the flag of each command that serves or runs tools.
type upstreamsFlag struct {
	Upstreams string `placeholder:"FILE" help:"An MCP client's config file, whose servers' tools bylaw is to govern."`
}

// loadUpstreams reads the file, if one is given, for the app that the command opens.
func (sh *shell) loadUpstreams(path string) (err error) {
	if path != "" {
		sh.upstreams, err = upstream.LoadConfig(path, sh.settings.LookupEnv)
	}
	return err
}

func (s *stack) announceUpstreams() {
	s.app.Gateway.Settle()
	if servers := s.app.Gateway.Health(); len(servers) > 0 {
		s.printf("Upstream servers:\n")
		for _, server := range servers {
			s.printf("  %s\n", server)
		}
		s.printf("A tool with no rule in the policy waits for the board. `bylaw upstreams FILE` drafts rules.\n\n")
	}
}

type upstreamsCommand struct {
	File string `arg:"" help:"An MCP client's config file."`
}

func (c *upstreamsCommand) Run(sh *shell) error {
	timeout, err := sh.settings.UpstreamTimeout()
	if err != nil {
		return err
	}
	if err := sh.loadUpstreams(c.File); err != nil {
		return err
	}
	if len(sh.upstreams) == 0 {
		return fmt.Errorf("%s names no server to govern", c.File)
	}
	servers := upstream.Survey(sh.ctx, sh.upstreams, timeout)
	err = sh.result(servers, "%s", upstream.Draft(servers))
	for _, server := range servers {
		if server.Problem != "" {
			sh.notef("bylaw: %s could not be listed: %s\n%s", server.Server, server.Problem, display.Block("  | ", server.Printed))
			err = exitError{code: exitFailure}
		}
	}
	return err
}

type acceptToolCommand struct {
	Tool string `arg:"" optional:"" help:"The tool, as server__tool. Without it, the changed tools are shown and nothing is signed."`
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
	changed, err := member.Get[[]*upstream.Pin](sh.ctx, client, upstream.ChangedRoute)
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

	at := slices.IndexFunc(changed, func(pin *upstream.Pin) bool { return pin.Tool == c.Tool })
	if at < 0 {
		return fmt.Errorf("%s has no change that waits to be accepted; `bylaw board accept-tool` lists those that do", c.Tool)
	}
	// The member signs the digest of what is shown, whatever the bridge says that it is.
	digest, err := changed[at].Changed.Definition.Digest()
	if err != nil {
		return err
	}
	if err := flags.review(sh, describeChange(changed[at]), "Let agents use the changed tool?"); err != nil {
		return err
	}
	pin, err := member.Order[*upstream.Pin](sh.ctx, client, upstream.AcceptOrder, c.Tool, upstream.AcceptInput{Digest: digest})
	if err != nil {
		return err
	}
	return sh.result(pin, "Agents can use %s again.\n", c.Tool)
}

// describeChange shows both definitions whole, marking each line that the other lacks.
func describeChange(pin *upstream.Pin) string {
	lines := func(version *upstream.Version) []string {
		text, _ := json.Marshal(version.Definition, jsontext.WithIndent("  "), jsontext.ReorderRawObjects(true)) // it came as JSON
		return strings.Split(string(text), "\n")
	}
	var shown strings.Builder
	show := func(label, mark string, version, other *upstream.Version) {
		fmt.Fprintf(&shown, "%s, first seen %s (the server's own words)\n", label, version.SeenAt.Format(time.RFC3339))
		shared := map[string]int{}
		for _, line := range lines(other) {
			shared[line]++
		}
		for _, line := range lines(version) {
			prefix := " "
			if shared[line]--; shared[line] < 0 {
				prefix = mark
			}
			shown.WriteString(display.Block(prefix+" | ", line))
		}
	}
	shown.WriteString("Tool " + display.Line(pin.Tool) + "\n")
	show("Pinned", "-", &pin.Pinned, pin.Changed)
	show("Offered now", "+", pin.Changed, &pin.Pinned)
	return shown.String()
}
