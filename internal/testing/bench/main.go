// Package bench measures a built bylaw beside two plain designs, in one
// run and on the same Postgres and Temporal: see baseline.go and textbook.go.
//
// Each scenario calls register, and starts a bylaw of its own. Those that measure
// a rate use load.go. Those that time many things use a tour: see tour.go.
package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

var scenarios = map[string]func(context.Context, *bench) error{}

// register adds a scenario. Call it from an init function.
func register(name string, run func(context.Context, *bench) error) { scenarios[name] = run }

type runCommand struct {
	Bylaw       string        `default:"./bylaw" placeholder:"PATH" help:"The binary to measure, with bylaw-agent and bylaw-verify beside it: go build -o . ./cmd/bylaw ./cmd/bylaw-agent ./cmd/bylaw-verify"`
	Only        []string      `placeholder:"NAME" help:"Scenarios to run, of: ${scenarios}."`
	Duration    time.Duration `default:"5s" help:"How long each load runs. Other counts of samples follow it."`
	Records     int64         `default:"1000000" help:"The least size of the large company in scale. It gets a tenth as many items, and a hundredth as many open workflows. 0 compares two empty ones."`
	Part        []string      `default:"${parts}" enum:"${parts}" placeholder:"NAME" help:"What scale times, of: ${enum}."`
	Flood       []string      `default:"${floods}" enum:"${floods}" placeholder:"NAME" help:"What flood runs, of: ${enum}."`
	Size        []int         `default:"1,10" placeholder:"N" help:"The multiples of its callers that each flood runs with."`
	PeerHook    string        `placeholder:"COMMAND" help:"Another guard's hook for Claude Code, for the hook scenario to time too."`
	PeerGateway string        `placeholder:"URL" help:"Another gateway, in front of the command upstream, for the gateway scenario to time too."`
	JSON        bool          `help:"Print the figures as JSON."`
}

// Main is the command bylaw-bench.
func Main() {
	var commands struct {
		Run      runCommand      `cmd:"" default:"withargs" help:"Run the scenarios."`
		Baseline baselineCommand `cmd:"" hidden:""`
		Upstream upstreamCommand `cmd:"" help:"Serve the tools that gateways are timed on, until standard input closes."`
	}
	parsed := kong.Parse(&commands, kong.Name("bylaw-bench"),
		kong.Description("Measure bylaw beside a baseline. Data goes under TMPDIR, which should be on a real disk."),
		kong.Vars{"scenarios": scenarioNames(), "parts": scaleParts, "floods": floodNames()})
	parsed.FatalIfErrorf(parsed.Run())
}

func scenarioNames() string { return strings.Join(slices.Sorted(maps.Keys(scenarios)), ", ") }

func (c *runCommand) Validate() error {
	if c.Duration <= 0 {
		return errors.New("--duration must be above zero")
	}
	if c.Records < 0 {
		return errors.New("--records must not be below zero")
	}
	if slices.ContainsFunc(c.Size, func(size int) bool { return size < 1 }) {
		return errors.New("--size must be at least 1")
	}
	for _, name := range c.Only {
		if scenarios[name] == nil {
			return fmt.Errorf("no scenario is named %q; choose from %s", name, scenarioNames())
		}
	}
	return nil
}

func (c *runCommand) Run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The generator shares its cores with what it measures, so it spends memory to save them.
	debug.SetGCPercent(800)

	binary, err := exec.LookPath(c.Bylaw)
	if err != nil {
		return fmt.Errorf("%w: run go build -o . ./cmd/bylaw ./cmd/bylaw-agent ./cmd/bylaw-verify, or pass --bylaw", err)
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if len(c.Only) == 0 {
		c.Only = slices.Sorted(maps.Keys(scenarios))
	}
	var figures []figure
	var failures error
	for _, name := range c.Only {
		fmt.Fprintln(os.Stderr, "running", name)
		b := &bench{scenario: name, binary: binary, duration: c.Duration, records: c.Records, parts: c.Part, floods: c.Flood, sizes: c.Size, peerHook: c.PeerHook, peerGateway: c.PeerGateway}
		start := time.Now()
		if err := errors.Join(scenarios[name](ctx, b), b.close()); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
		}
		fmt.Fprintln(os.Stderr, name, "took", time.Since(start).Round(time.Second))
		figures = append(figures, b.figures...)
		if ctx.Err() != nil {
			break
		}
	}
	if c.JSON {
		return errors.Join(failures, printJSON(os.Stdout, figures))
	}
	return errors.Join(failures, printTable(os.Stdout, figures))
}
