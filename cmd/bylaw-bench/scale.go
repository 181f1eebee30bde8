package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bylaw/bylaw/internal/drive"
)

func init() { register("scale", benchScale) }

// What makes a company large.
const (
	largeRecords   = 1_000_000
	largeItems     = 100_000
	largeWorkflows = 10_000
)

// benchScale times every tool and command on an empty company and on a large
// one, turn about, and plain calls while the large one's workflows start.
func benchScale(ctx context.Context, b *bench) error {
	var companies [2]*company
	for i := range companies {
		witness, err := b.tempDir()
		if err != nil {
			return err
		}
		if companies[i], err = b.up(ctx, setup{policy: tourPolicy, env: []string{"ANCHOR_DIR=" + witness}}); err != nil {
			return err
		}
	}
	if err := companies[1].grow(ctx); err != nil {
		return err
	}
	for _, way := range []struct {
		name    string
		connect func(*company, context.Context, string) (dialer, error)
		size    int
	}{
		{"HTTP", (*company).overHTTP, 40}, {"HTTP, large input", (*company).overHTTP, 7500}, {"stdio", (*company).overStdio, 40},
	} {
		var tours [2]*tour
		for i, c := range companies {
			tours[i] = newTour(ctx, c, way.size, way.connect)
		}
		for start := time.Now(); time.Since(start) < 2*b.duration; {
			for _, t := range tours {
				if t.round(); t.err != nil {
					return t.err
				}
			}
		}
		if err := tours[0].checkCoverage(); err != nil {
			return err
		}
		b.compareTimings(way.name, tours[1].timings, tours[0].timings)
	}
	return b.timeCommands(ctx, companies)
}

// timings is how long each of several named things took.
type timings map[string]*sample

func (t timings) time(name string, do func() error) error {
	if t[name] == nil {
		t[name] = &sample{}
	}
	start := time.Now()
	err := do()
	t[name].latencies = append(t[name].latencies, time.Since(start))
	return err
}

func (b *bench) compareTimings(way string, large, empty timings) {
	for _, name := range slices.Sorted(maps.Keys(large)) {
		b.compare(way+": "+name, "ms", large[name].percentile(50), empty[name].percentile(50), atMost(1.25))
	}
}

// grow makes the company large, through its tools.
func (c *company) grow(ctx context.Context) error {
	growth, err := c.overHTTP(ctx, "growth")
	if err != nil {
		return err
	}
	if err := growth.repeat(ctx, largeItems, createIssue); err != nil {
		return err
	}
	if err := c.startWorkflows(ctx, growth); err != nil {
		return err
	}
	status, err := c.status(ctx)
	if err != nil {
		return err
	}
	return growth.repeat(ctx, largeRecords-status.Records, func(ctx context.Context, agent *drive.Client) error {
		return agent.Do(ctx, "list_claims", nil, nil)
	})
}

type status struct {
	Records int64 `json:"records"`
	Backlog int   `json:"backlog"`
}

func (c *company) status(ctx context.Context) (s status, err error) {
	text, err := c.Output(ctx, "status", "--json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &s)
	}
	return s, err
}

// startWorkflows opens handoffs all at once, and compares plain calls while their workflows start with the same before.
func (c *company) startWorkflows(ctx context.Context, growth dialer) error {
	b := c.bench
	usual, err := b.measure(ctx, 64, growth.each(createIssue))
	if err != nil {
		return err
	}
	start := time.Now()
	err = growth.repeat(ctx, largeWorkflows, func(ctx context.Context, agent *drive.Client) error {
		_, err := mutate(ctx, agent, "handoff_create", drive.Args{"to_seat": "customer", "title": "Call the lead", "due_at": start.AddDate(0, 1, 0)})
		return err
	})
	if err != nil {
		return err
	}
	during, err := b.measure(ctx, 64, growth.each(createIssue))
	if err != nil {
		return err
	}
	b.compare("plain calls while 10,000 workflows start, against usual", "/s", during[0].rate(), usual[0].rate(), atLeast(0.5))
	for ; time.Since(start) < 15*time.Minute; time.Sleep(2 * time.Second) {
		if s, err := c.status(ctx); err != nil || s.Backlog == 0 {
			b.report("until all 10,000 have started", "s", time.Since(start).Seconds(), noTarget)
			return err
		}
	}
	return fmt.Errorf("the backlog did not drain in %s", time.Since(start))
}

// timeCommands times the commands that should not depend on the company's size, and those that read it all.
func (b *bench) timeCommands(ctx context.Context, companies [2]*company) error {
	took := [2]timings{{}, {}}
	for range 9 {
		for i, c := range companies {
			key := []string{"--key-file", c.board[0].KeyFile}
			for _, line := range []string{
				"status", "keys", "checkpoint", "policy show", "token --seat growth", "token list", "connect --seat growth",
				"call get_context --seat critic", "board list", "board pause", "board resume",
			} {
				args := strings.Fields(line)
				if args[0] == "board" {
					args = append(args, key...)
				}
				if err := took[i].time(line, func() error { _, err := c.Output(ctx, args...); return err }); err != nil {
					return err
				}
			}
		}
	}
	b.compareTimings("command", took[1], took[0])

	for _, line := range []string{"export", "verify --quick", "anchor", "call verify_chain --seat critic", "call receipt_list --seat critic"} {
		start := time.Now()
		if err := companies[1].Command(ctx, strings.Fields(line)...).Run(); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
		b.report("command, large company: "+line, "s", time.Since(start).Seconds(), noTarget)
	}
	return nil
}
