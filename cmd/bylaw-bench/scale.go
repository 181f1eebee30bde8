package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

func init() { register("scale", benchScale) }

// sizeFree is the target for whatever should not depend on the company's size.
var sizeFree = atMost(1.25)

// way is one tour that both companies get.
type way struct {
	name   string
	script func(*tour)
	// rounds is for each second of the duration. Quick tours can afford more.
	rounds float64
	stdio  bool
	size   int
	// covers, if set, fails if the tour has left something out.
	covers func(*tour) error
	// p99, if set, also bounds the large company's slowest steps.
	p99 target
}

// pair is an empty company and a large one.
type pair struct {
	venues [2]*venue
	gauges map[*venue]*gauge
}

// benchScale times each tool, route, page, command and workflow on a large company against the same on an empty one.
func benchScale(ctx context.Context, b *bench) (err error) {
	p, exhibits := pair{gauges: map[*venue]*gauge{}}, map[*venue][]page{}
	for i := range p.venues {
		v, err := b.upVenue(ctx, 0)
		if err != nil {
			return err
		}
		if p.gauges[v], err = v.newGauge(ctx); err != nil {
			return err
		}
		t := v.tour(ctx)
		if p.venues[i], exhibits[v] = v, t.furnish(); t.err != nil {
			return t.err
		}
	}
	if err := p.grow(ctx, b); err != nil {
		return err
	}
	commands := timings{}
	for _, w := range []way{
		{name: "console", script: func(t *tour) { t.console(exhibits[t.venue]) }, rounds: 12, p99: atMost(100)},
		{name: "HTTP", script: (*tour).tools, rounds: 6, covers: (*tour).checkTools},
		{name: "HTTP, large input", script: (*tour).tools, rounds: 6, size: largeText},
		{name: "stdio", script: (*tour).tools, rounds: 6, stdio: true},
		{name: "HTTP", script: (*tour).payloads, rounds: 4},
		{name: "stdio", script: (*tour).payloads, rounds: 4, stdio: true},
		{name: "workflow", script: (*tour).workflows, rounds: 4},
		{name: "bridge", script: (*tour).bridge, rounds: 4},
		{name: "beside /mcp", script: (*tour).besideMCP, rounds: 20},
		{name: "command", script: (*tour).commands, rounds: 2, covers: func(t *tour) error { commands.merge(t.timings); return nil }},
	} {
		if err := p.compare(ctx, b, w); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}

	var late [2]timings
	for i, v := range p.venues {
		if late[i], err = v.lateness(ctx, (*tour).expireGrant); err != nil {
			return err
		}
	}
	b.compareTimings("lateness", late[1], late[0], noTarget)

	var tours [2]*tour
	for i, v := range p.venues {
		tours[i] = v.tour(ctx)
		if tours[i].operations(); tours[i].err != nil {
			return tours[i].err
		}
	}
	b.compareTimings("once", tours[1].timings, tours[0].timings, noTarget)
	commands.merge(tours[0].timings)
	return tours[0].checkCommands(commands)
}

// grow makes the second company large, and lets it come to rest.
func (p pair) grow(ctx context.Context, b *bench) error {
	large := p.venues[1]
	if err := large.grow(ctx); err != nil {
		return err
	}
	// The first checkpoint hashes every new record. The warm-up round would hide that.
	t := large.tour(ctx)
	if t.command("checkpoint"); t.err != nil {
		return t.err
	}
	b.report("the first checkpoint after growing", "ms", t.timings["checkpoint"].typical(), noTarget)
	status, err := large.status(ctx)
	b.report("the large company", "records", float64(status.Records), noTarget)
	return errors.Join(err, p.gauges[large].catchUp(ctx))
}

func (p pair) compare(ctx context.Context, b *bench, w way) error {
	var tours [2]*tour
	for i, v := range p.venues {
		tours[i] = v.tour(ctx)
		if tours[i].size = max(w.size, smallText); w.stdio {
			tours[i].connect = (*company).overStdio
		}
	}
	rounds, start := b.scaled(w.rounds), time.Now()
	if err := inTurns(tours, rounds, w.script, func(t *tour) error { return p.gauges[t.venue].settle(ctx) }); err != nil {
		return err
	}
	large := tours[1].timings
	fmt.Fprintf(os.Stderr, "  %s: %d timings, %d times each, in %s\n", w.name, len(large), rounds, time.Since(start).Round(time.Second))
	b.compareTimings(w.name, large, tours[0].timings, sizeFree)
	if w.p99.met != nil {
		for _, name := range large.names() {
			b.report(w.name+", large company: "+name+": p99", "ms", large[name].percentile(99), w.p99)
		}
	}
	if w.covers != nil {
		return w.covers(tours[0])
	}
	return nil
}
