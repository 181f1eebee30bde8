package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/server/config"
)

const dotenvFile = ".env"

// How the names of the settings begin: those that a client of the running service needs, and all of them.
var (
	clientSettings = []string{"BYLAW_", "BRIDGE_", "MCP_ADDR", "SEAT_SECRET_", "XDG_DATA_HOME"}
	allSettings    = slices.Concat(clientSettings, []string{
		"DATABASE_URL", "DATABASE_SERVICE_ROLE", "TEMPORAL_", "MCP_PUBLIC_URL", "JWT_TTL_", "UPSTREAM_TIMEOUT", "PAYMENT_WEBHOOK_",
		"FORUM_", "COMPANY_FORUM_", "NOTIFY_", "OUTBOX_", "ANCHOR_", "METRICS_ADDR", "SHUTDOWN_DELAY",
	})
)

// loadSettings reads the environment and, for a command that does, the working
// folder's .env. That file often belongs to the project in the folder, so one that
// cannot be parsed stops a command only if it sets something that the command needs.
func (sh *shell) loadSettings(command string) error {
	command, _, _ = strings.Cut(command, " ")
	needed := allSettings
	switch command {
	case "stdio", "run", "demo":
		// An agent's client starts stdio in any project, which must not get to choose where the seat's credential goes.
		sh.settings = config.Parse(config.NewEnv(os.Environ()))
		return nil
	case "call", "hire", "board":
		needed = clientSettings
	}
	env, err := config.LoadEnv(dotenvFile, os.Environ())
	if malformed, ok := errors.AsType[*config.DotenvError](err); ok && !malformed.Mentions(needed) {
		sh.notef("bylaw: %v. It sets nothing that this command needs, so it is ignored.\n", err)
		env, err = config.NewEnv(os.Environ()), nil
	}
	sh.settings = config.Parse(env)
	return err
}

// startLog falls back on the environment's own LOG_ settings, as projects use those names too.
func (sh *shell) startLog() error {
	log, refused := sh.settings.Logger(sh.errOut)
	if refused != nil {
		var err error
		if log, err = config.Parse(config.NewEnv(os.Environ())).Logger(sh.errOut); err != nil {
			return err
		}
		sh.notef("bylaw: the log settings in %s are ignored: %v\n", dotenvFile, refused)
	}
	sh.log = log
	return nil
}
