package agent

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/bylaw/bylaw/internal/agent/runner"
)

// Run is the run command, in this process and with its environment.
func Run(ctx context.Context, config runner.Config) (err error) {
	if config.Self, err = os.Executable(); err != nil {
		return err
	}
	config.Env, config.Out, config.ErrOut = os.Environ(), os.Stdout, os.Stderr
	return runner.Run(ctx, config)
}

// Guard is the program that a runner starts beside each command. It returns the exit code.
func Guard() int {
	if err := runner.Guard(os.Stdin); err != nil {
		fmt.Fprintln(os.Stderr, "bylaw: only `run` starts this command:", err)
		return 1
	}
	return 0
}

// runCommand reads the arguments of bylaw-agent's run, and returns its exit code.
func runCommand(config Config, args []string) int {
	run := runner.Config{URL: config.URL, Credentials: cmp.Or(config.SeatKey, config.SeatToken)}
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&run.JSON, "json", false, "")
	flags.Func("seat", "", func(seats string) error {
		run.Seats = append(run.Seats, strings.Split(seats, ",")...)
		return nil
	})
	if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
		fmt.Fprintf(os.Stderr, "bylaw-agent: %v\n\n%s", cmp.Or(err, errNoCommand), usage)
		return 2
	}
	run.Command = flags.Args()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	if err := Run(ctx, run); err != nil {
		fmt.Fprintln(os.Stderr, "bylaw-agent:", err)
		return 1
	}
	return 0
}

var errNoCommand = errors.New("run needs the command to start, after --")
