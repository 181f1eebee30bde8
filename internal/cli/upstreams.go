package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/mcp/clientconfig"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// upstreamsFlag is the flag of each command that serves or runs tools.
type upstreamsFlag struct {
	Upstreams string `placeholder:"FILE" help:"An MCP client's config file, whose servers' tools bylaw is to govern."`
}

// loadUpstreams reads the file, if one is given, and the data folder's own, for the app that the command opens.
func (sh *shell) loadUpstreams(path string) (err error) {
	sh.upstreamFiles = gateway.Files{Given: path, Lookup: sh.settings.LookupEnv}
	if dir, err := sh.dataDir(); err == nil {
		sh.upstreamFiles.Moved = filepath.Join(dir, clientconfig.UpstreamsFile)
	}
	sh.upstreams, err = sh.upstreamFiles.Load()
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

type upstreamsCommands struct {
	Draft  upstreamsCommand       `cmd:"" default:"withargs" help:"List the servers' tools, and draft policy rules for them (the default)."`
	Login  upstreamsLoginCommand  `cmd:"" help:"Log in to a remote server by OAuth."`
	Logout upstreamsLogoutCommand `cmd:"" help:"Forget a remote server's tokens."`
}

type upstreamsCommand struct {
	File string `arg:"" optional:"" help:"An MCP client's config file (default: the servers that connect --write has moved)."`
	New  bool   `help:"Draft rules only for the tools that the policy in force has none for."`
}

func (c *upstreamsCommand) Run(sh *shell) error {
	if err := sh.settings.Upstream.Err; err != nil {
		return err
	}
	dir, err := sh.dataDir()
	if err != nil && c.File == "" {
		return err
	}
	file := cmp.Or(c.File, filepath.Join(dir, clientconfig.UpstreamsFile))
	configs, err := gateway.Files{Given: file, Lookup: sh.settings.LookupEnv}.Load()
	if err != nil {
		return err
	}
	if len(configs) == 0 {
		return fmt.Errorf("%s names no server to govern", file)
	}
	servers := sh.surveyUpstreams(configs)
	if c.New {
		inForce, err := sh.policyInForce()
		if err != nil {
			return err
		}
		servers = gateway.WithoutRules(servers, inForce)
	}
	err = sh.result(servers, "%s", gateway.Draft(servers))
	for _, server := range servers {
		if server.Problem != "" {
			sh.notef("bylaw: %s could not be listed: %s\n%s", server.Server, server.Problem, printable.Block("  | ", server.Printed))
			err = exitError{code: exitFailure}
		}
	}
	return err
}
