package cli

import (
	"cmp"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/agent"
	"github.com/bylaw/bylaw/internal/agent/runner"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// runnerTokenTTL outlasts the longest timeout, since a run's token ends no later than its runner's.
const runnerTokenTTL = 25 * time.Hour

type runCommand struct {
	Seat    []string `help:"The seats to run (default: all). On the server's machine they need no key."`
	Command []string `arg:"" help:"What to start, after --. claude and codex get the flags that connect them."`
}

func (c *runCommand) Run(sh *shell) (err error) {
	config := runner.Config{Seats: c.Seat, Command: c.Command, JSON: sh.json, Credentials: cmp.Or(sh.settings.SeatKey, sh.settings.SeatToken)}
	if config.URL, err = sh.serviceURL(); err != nil {
		return err
	}
	if config.Credentials == "" {
		issuer, err := sh.issuer()
		if err != nil {
			return err
		}
		config.Sign = func(seat string) (string, error) {
			return issuer.Sign(tokens.NewClaims(authority.Seat(seat), time.Now(), runnerTokenTTL))
		}
		config.Hidden = slices.DeleteFunc(slices.Clone(allSettings), func(name string) bool { return name == "XDG_DATA_HOME" })
		sh.notef("These agents run as the user who owns bylaw's keys. One that has a shell belongs under another: see `bylaw connect --runner`.\n")
	}
	return agent.Run(sh.ctx, config)
}
