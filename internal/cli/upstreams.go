package cli

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// upstreamsFlag is the flag of each command that serves or runs tools.
type upstreamsFlag struct {
	Upstreams string `placeholder:"FILE" help:"An MCP client's config file, whose servers' tools bylaw is to govern."`
}

// loadUpstreams reads the file, if one is given, for the app that the command opens.
func (sh *shell) loadUpstreams(path string) (err error) {
	if path != "" {
		sh.upstreamsFile = path
		sh.upstreams, err = gateway.LoadConfig(path, sh.settings.LookupEnv)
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
	if err := sh.settings.Upstream.Err; err != nil {
		return err
	}
	if err := sh.loadUpstreams(c.File); err != nil {
		return err
	}
	if len(sh.upstreams) == 0 {
		return fmt.Errorf("%s names no server to govern", c.File)
	}
	servers := gateway.Survey(sh.ctx, sh.upstreams, sh.settings.Upstream.Timeout)
	err := sh.result(servers, "%s", gateway.Draft(servers))
	for _, server := range servers {
		if server.Problem != "" {
			sh.notef("bylaw: %s could not be listed: %s\n%s", server.Server, server.Problem, printable.Block("  | ", server.Printed))
			err = exitError{code: exitFailure}
		}
	}
	return err
}
