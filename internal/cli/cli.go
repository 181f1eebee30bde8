// Package cli is bylaw's command line, a file per topic. It links the Temporal
// server, so only the command itself imports it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
	"go.temporal.io/sdk/worker"

	"github.com/bylaw/bylaw/internal/agent"
	"github.com/bylaw/bylaw/internal/agent/runner"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/internal/server/app"
)

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	Data    string           `placeholder:"DIR" help:"The folder with the server's keys and embedded database (BYLAW_DATA)."`
	JSON    bool             `help:"Print the result as JSON."`
	Version kong.VersionFlag `help:"Print the version."`

	Up     upCommand     `cmd:"" group:"Run" help:"Run everything on this machine, durably."`
	Demo   demoCommand   `cmd:"" group:"Run" help:"Play the whole story in a throwaway sandbox."`
	Seed   seedCommand   `cmd:"" group:"Run" help:"Load a sample company, unless this one has data."`
	Status statusCommand `cmd:"" group:"Run" help:"Show how the company stands, and what needs you."`

	Backup  backupCommand  `cmd:"" group:"Run" help:"Write the company and its keys to one file, also while it runs."`
	Restore restoreCommand `cmd:"" group:"Run" help:"Bring a backup back, paused, into a new data folder or an empty database."`

	UpgradePostgres upgradePostgresCommand `cmd:"" group:"Run" help:"Move the embedded database to a later major version of PostgreSQL."`

	Runner    runCommand        `cmd:"" group:"Agents" name:"run" help:"Start a command, such as claude, whenever a seat has news or a routine."`
	Hook      hookCommand       `cmd:"" group:"Agents" help:"Answer a coding agent's hook event, on standard input."`
	Connect   connectCommand    `cmd:"" group:"Agents" help:"Connect an MCP client to a seat: print its config, or write it."`
	Stdio     stdioCommand      `cmd:"" group:"Agents" help:"Serve MCP on standard input and output, relayed to a running service."`
	Token     tokenCommand      `cmd:"" group:"Agents" help:"Print a seat token; list or revoke tokens and credentials."`
	Call      callCommand       `cmd:"" group:"Agents" help:"Call any tool from the shell."`
	Card      cardCommand       `cmd:"" group:"Agents" help:"Build, sign, verify and certify A2A Agent Cards."`
	Hire      hireCommand       `cmd:"" group:"Agents" help:"Hire an outside agent; follow hires and their receipts."`
	Upstreams upstreamsCommands `cmd:"" group:"Agents" help:"Draft policy rules for your MCP servers' tools; log in to a server."`

	Board  boardCommand  `cmd:"" group:"Board" help:"A member's client."`
	Policy policyCommand `cmd:"" group:"Board" help:"Show the policy; check or propose a change."`

	Report     reportCommand     `cmd:"" group:"Audit" help:"List payments or approvals: who asked, who signed, what, to whom and why."`
	Prove      proveCommand      `cmd:"" group:"Audit" help:"Print one small file that proves one proposal or payment."`
	Log        logCommand        `cmd:"" group:"Audit" help:"Search or follow who did what, with arguments and refusals' reasons."`
	Verify     verifyCommand     `cmd:"" group:"Audit" help:"Check that a ledger is unaltered, and that all it records was allowed."`
	Export     exportCommand     `cmd:"" group:"Audit" help:"Print the ledger as JSON Lines."`
	Keys       keysCommand       `cmd:"" group:"Audit" help:"Print the public keys that an auditor pins."`
	Checkpoint checkpointCommand `cmd:"" group:"Audit" help:"Print a fresh signed checkpoint of the ledger."`
	Anchor     anchorCommand     `cmd:"" group:"Audit" help:"Publish a checkpoint to the witnesses now, and wait."`
	AATCheck   aatCheckCommand   `cmd:"" group:"Audit" name:"aat-check" help:"Check anyone's Agent Audit Trail."`

	Init    initCommand    `cmd:"" group:"Cluster" help:"Generate keys, migrate DATABASE_URL and found the company."`
	Migrate migrateCommand `cmd:"" group:"Cluster" help:"Bring the database's schema up to date."`
	Serve   serveCommand   `cmd:"" group:"Cluster" help:"Serve MCP and the bridge."`
	Worker  workerCommand  `cmd:"" group:"Cluster" help:"Run workflows."`
}

// exitError ends a command with a code. Without a cause, all has been said already.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func usageError(format string, values ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, values...)}
}

// Main runs a command line, and returns its exit code.
func Main(args []string) int {
	if len(args) > 0 && args[0] == "hook" && !slices.Contains(args, "--help") && !slices.Contains(args, "-h") {
		return agent.Hook(args[1:])
	}
	if slices.Equal(args, []string{runner.GuardCommand}) {
		return agent.Guard()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	err := run(&shell{ctx: ctx, in: os.Stdin, out: os.Stdout, errOut: os.Stderr}, args)
	if err == nil {
		return 0
	}
	exit, coded := errors.AsType[exitError](err)
	if !coded {
		exit = exitError{exitFailure, err}
	}
	if exit.cause != nil {
		fmt.Fprint(os.Stderr, "bylaw: "+printable.Block("", err.Error()))
	}
	return exit.code
}

func run(sh *shell, args []string) error {
	var line commands
	parser, err := kong.New(&line, kong.Name("bylaw"), kong.Writers(sh.out, sh.errOut), kong.Vars{"version": app.Version(), "clients": clientNames()},
		kong.Description("Put AI agents to work without trusting them. Start with `bylaw demo`."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}))
	if err != nil {
		return err
	}
	if len(args) == 0 || len(args) == 1 && args[0] == "help" {
		args = []string{"--help"}
	}
	chosen, err := parser.Parse(args)
	if err != nil {
		return usageError("%w; see `bylaw --help`", err)
	}
	sh.dataFlag, sh.json = line.Data, line.JSON
	if sh.settings == nil {
		if err := sh.loadSettings(chosen.Command()); err != nil {
			return err
		}
	}
	if err := sh.startLog(); err != nil {
		return err
	}
	defer sh.close()
	runtime.MemProfileRate = 0 // no command writes a heap profile
	// Left to itself, Temporal's SDK names the build by hashing the whole binary.
	worker.SetBinaryChecksum(app.Version())
	return sh.blameDisk(chosen.Run(sh))
}
