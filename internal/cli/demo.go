package cli

import (
	"io"
	"os"
	"time"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/cli/demo"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/config"
)

type demoCommand struct {
	Keep bool `help:"Leave the sandbox running afterwards, until Ctrl-C."`
}

func (c *demoCommand) Run(sh *shell) error {
	dir, err := os.MkdirTemp("", "bylaw-demo-")
	if err != nil {
		return err
	}
	sh.onClose(func() { _ = os.RemoveAll(dir) })
	// No real setting may reach the demo, lest it write to a real database, forum or chain.
	sh.dataFlag, sh.settings, sh.json = dir, config.Parse(nil), false

	founding, err := policy.Load([]byte(demo.Policy))
	if err != nil {
		return err
	}
	s := &stack{shell: sh, founding: founding, sandbox: true, anyPorts: true}
	sh.printf("Starting a throwaway company: Postgres, Temporal and bylaw.\n")
	if err := s.start(); err != nil {
		return err
	}
	if err := s.publish(); err != nil {
		return err
	}
	story := &demo.Story{
		Out: sh.out, MCPURL: s.urls.MCPURL, Agents: s.urls.PracticeAgents, Settings: sh.settings, Dir: dir, Keep: c.Keep, Members: map[string]*member.Client{},
		Token: func(seat string) (string, error) {
			grant, err := s.app.Tokens.Issue(sh.ctx, s.app.Engine, seat, time.Hour)
			return grant.Token, err
		},
		Capture: func(out io.Writer, args ...string) error {
			return run(&shell{ctx: sh.ctx, settings: new(*sh.settings), in: sh.in, out: out, errOut: sh.errOut}, append(args, "--data", dir))
		},
	}
	for _, name := range practiceMembers {
		key, err := s.practiceKey(name)
		if err != nil {
			return err
		}
		story.Members[name] = &member.Client{URL: s.urls.BridgeURL, Key: key}
	}
	if err := story.Play(sh.ctx); err != nil || !c.Keep {
		return err
	}
	sh.printf("\n")
	if err := s.announce(""); err != nil {
		return err
	}
	return s.wait()
}
