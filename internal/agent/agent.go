// Package agent holds the commands that run on an agent's machine, in bylaw-agent and in bylaw.
// They start often, so it imports nothing large and nothing that is slow to initialise.
package agent

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/bylaw/bylaw/internal/agent/hook"
	"github.com/bylaw/bylaw/internal/agent/runner"
)

const usage = `Usage:
  bylaw-agent stdio
      Serve MCP on standard input and output, relayed to the bylaw at BYLAW_URL.
  bylaw-agent hook --client claude-code|codex|gemini|cursor|opencode [--config FILE]
      Answer one hook event on standard input, by asking that bylaw.
  bylaw-agent run [--seat SEAT,...] [--json] -- COMMAND...
      Start the command whenever a seat has news or a routine, with the prompt on its
      standard input. claude and codex get the flags that connect them.

BYLAW_SEAT_KEY or BYLAW_SEAT_TOKEN says who calls; ` + "`bylaw connect`" + ` prints the config.
`

// Config says where the service is and who calls it. It never comes from a .env
// file: the project that an agent works in must not choose where its credential goes.
type Config struct {
	URL       string // BYLAW_URL
	SeatKey   string // BYLAW_SEAT_KEY: a lasting credential, exchanged for tokens
	SeatToken string // BYLAW_SEAT_TOKEN: used as it is, if there is no key
}

// Main runs bylaw-agent's command line, and returns its exit code.
func Main(args []string) int {
	config := Config{URL: os.Getenv("BYLAW_URL"), SeatKey: os.Getenv("BYLAW_SEAT_KEY"), SeatToken: os.Getenv("BYLAW_SEAT_TOKEN")}
	var err error
	switch {
	case len(args) == 0 || slices.Contains([]string{"help", "-h", "--help"}, args[len(args)-1]) && !slices.Contains(args, "--"):
		fmt.Print(usage)
	case args[0] == "run":
		return runCommand(config, args[1:])
	case args[0] == runner.GuardCommand:
		return Guard()
	case args[0] == "hook":
		return Hook(args[1:])
	case slices.Equal(args, []string{"stdio"}):
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		err = Stdio(ctx, config, os.Stdin, os.Stdout, os.Stderr)
	default:
		fmt.Fprintf(os.Stderr, "bylaw-agent: unexpected arguments %q\n\n%s", args, usage)
		return 2
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bylaw-agent:", err)
		return 1
	}
	return 0
}

// Hook runs the hook command with its arguments, and returns its exit code.
func Hook(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return hook.Process{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr, Getenv: os.Getenv}.Run(ctx, args)
}
