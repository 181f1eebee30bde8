package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

func init() { register("scale", benchScale) }

// sizeFree is the target for whatever should not depend on the company's size.
var sizeFree = atMost(1.25)

// scaleParts are those of the ways, and the operations that are timed once.
const scaleParts = "console,HTTP,stdio,workflow,bridge,command,once"

// way is one tour that both companies get.
type way struct {
	// part is its name for --part, and note tells it from the others of that part.
	part, note string
	script     func(*tour)
	// rounds is for each second of the duration. Quick tours can afford more.
	rounds float64
	size   int
	// covers, if set, fails if the tour has left something out.
	covers func(*tour) error
	// p99, if set, also bounds the large company's slowest steps.
	p99 target
}

var ways = []way{
	{part: "console", script: (*tour).console, rounds: 12, p99: atMost(100)},
	{part: "HTTP", script: (*tour).tools, rounds: 6, covers: (*tour).checkTools},
	{part: "HTTP", note: ", large input", script: (*tour).tools, rounds: 6, size: largeText},
	{part: "HTTP", note: ", 1 MB", script: (*tour).payloads, rounds: 4},
	{part: "HTTP", note: ", beside /mcp", script: (*tour).besideMCP, rounds: 20},
	{part: "stdio", script: (*tour).tools, rounds: 6},
	{part: "stdio", note: ", 1 MB", script: (*tour).payloads, rounds: 4},
	{part: "workflow", script: (*tour).workflows, rounds: 4},
	{part: "bridge", script: (*tour).bridge, rounds: 4},
	{part: "command", script: (*tour).commands, rounds: 2},
}

// pair is an empty company and a large one.
type pair struct {
	*bench
	venues [2]*venue
	gauges map[*venue]*gauge
}

// benchScale times each tool, route, page, command and workflow on a large company against the same on an empty one.
func benchScale(ctx context.Context, b *bench) error {
	p, err := b.upPair(ctx)
	if err != nil {
		return err
	}
	if err := p.grow(ctx); err != nil {
		return err
	}
	var commands timings
	for _, w := range ways {
		if !slices.Contains(b.parts, w.part) {
			continue
		}
		timed, err := p.compare(ctx, w)
		if err != nil {
			return fmt.Errorf("%s%s: %w", w.part, w.note, err)
		}
		if w.part == "command" {
			commands = timed
		}
	}
	if slices.Contains(b.parts, "workflow") {
		if err := p.compareLateness(ctx); err != nil {
			return err
		}
	}
	if !slices.Contains(b.parts, "once") {
		return nil
	}
	once, err := p.compareOperations(ctx)
	if err != nil || commands == nil {
		return err
	}
	commands.merge(once.timings)
	return once.checkCommands(commands)
}

func (b *bench) upPair(ctx context.Context) (*pair, error) {
	p := &pair{bench: b, gauges: map[*venue]*gauge{}}
	for i := range p.venues {
		v, err := b.upVenue(ctx, 0)
		if err != nil {
			return nil, err
		}
		if p.gauges[v], err = v.newGauge(ctx); err != nil {
			return nil, err
		}
		t := v.tour(ctx)
		p.venues[i], v.pages = v, t.furnish()
		if t.err != nil {
			return nil, t.err
		}
	}
	return p, nil
}

// grow makes the second company large, and lets it come to rest.
func (p *pair) grow(ctx context.Context) error {
	large := p.venues[1]
	if err := large.grow(ctx); err != nil {
		return err
	}
	// The first checkpoint hashes every new record. The warm-up round would hide that.
	t := large.tour(ctx)
	if t.command("checkpoint"); t.err != nil {
		return t.err
	}
	p.report("the first checkpoint after growing", "ms", t.timings["checkpoint"].typical(), noTarget)
	status, err := large.status(ctx)
	p.report("the large company", "records", float64(status.Records), noTarget)
	if err := errors.Join(err, p.gauges[large].catchUp(ctx)); err != nil {
		return err
	}
	return large.timeProof(ctx)
}

// compare returns the large company's timings.
func (p *pair) compare(ctx context.Context, w way) (timings, error) {
	var tours [2]*tour
	for i, v := range p.venues {
		tours[i] = v.tour(ctx)
		tours[i].size = cmp.Or(w.size, smallText)
		if w.part == "stdio" {
			tours[i].connect = (*company).overStdio
		}
	}
	label, rounds, start := w.part+w.note, p.scaled(w.rounds), time.Now()
	if err := inTurns(tours, rounds, w.script, func(t *tour) error { return p.gauges[t.venue].settle(ctx) }); err != nil {
		return nil, err
	}
	large := tours[1].timings
	fmt.Fprintf(os.Stderr, "  %s: %d timings, %d rounds, %s\n", label, len(large), rounds, time.Since(start).Round(time.Second))
	p.compareTimings(label, large, tours[0].timings, sizeFree)
	if w.p99.met != nil {
		for _, name := range large.names() {
			p.report(label+", large company: "+name+": p99", "ms", large[name].percentile(99), w.p99)
		}
	}
	if w.covers != nil {
		return large, w.covers(tours[0])
	}
	return large, nil
}

// compareLateness shows whether a timer is later among many. All deadlines use the same kind, so one stands for them.
func (p *pair) compareLateness(ctx context.Context) (err error) {
	var late [2]timings
	for i, v := range p.venues {
		if late[i], err = v.lateness(ctx, (*tour).expireGrant); err != nil {
			return err
		}
	}
	p.compareTimings("lateness", late[1], late[0], noTarget)
	return nil
}

// compareOperations returns the large company's tour. It ends both companies, so it comes last.
func (p *pair) compareOperations(ctx context.Context) (*tour, error) {
	var tours [2]*tour
	for i, v := range p.venues {
		tours[i] = v.tour(ctx)
		if tours[i].operations(); tours[i].err != nil {
			return nil, tours[i].err
		}
	}
	p.compareTimings("once", tours[1].timings, tours[0].timings, noTarget)
	return tours[1], nil
}
