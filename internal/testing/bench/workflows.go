package bench

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"
)

func init() {
	register("workflows", benchWorkflows)
	register("anchoring", benchAnchoring)
}

// benchWorkflows compares the rate of each lifecycle with the textbook workflow's. Payments have no objection window.
func benchWorkflows(ctx context.Context, b *bench) error {
	v, err := b.upVenue(ctx, 0)
	if err != nil {
		return err
	}
	workloads := []workload{v.textbook(ctx)}
	for _, l := range lifecycles {
		workloads = append(workloads, func() (operation, error) {
			t := v.tour(ctx)
			return func(context.Context) error { l.run(t); return t.err }, nil
		})
	}
	loads, err := b.measure(ctx, workflowCallers, workloads...)
	if err != nil {
		return err
	}
	for i, l := range lifecycles {
		b.compareLoads(fmt.Sprintf("%s, %d callers", l.name, workflowCallers), loads[i+1], loads[0], noTarget, noTarget)
	}
	return nil
}

// benchAnchoring times the workflow beside one textbook workflow, since runs come one at a time.
func benchAnchoring(ctx context.Context, b *bench) error {
	folder, err := b.tempDir()
	if err != nil {
		return err
	}
	for _, witness := range []struct {
		name string
		setup
	}{
		{"a folder", setup{env: []string{"ANCHOR_DIR=" + folder}}},
		{"the practice chain", setup{args: []string{"--sandbox"}}},
	} {
		v := new(venue)
		if v.company, err = b.up(ctx, witness.setup); err != nil {
			return err
		}
		if v.temporal, err = v.dialTemporal(ctx, client.DefaultNamespace); err != nil {
			return err
		}
		t := v.tour(ctx)
		loads, err := b.measure(ctx, 1, v.textbook(ctx), func() (operation, error) {
			return func(context.Context) error { t.anchoring(); return t.err }, nil
		})
		if err != nil {
			return err
		}
		b.compare(witness.name+", start to confirmation: p50", "ms", t.timings[anchoringRun].percentile(50), loads[0].percentile(50), noTarget)
		if err := v.Stop(); err != nil {
			return err
		}
	}
	return nil
}
