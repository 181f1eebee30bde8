package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() {
	register("measure", benchMeasure)
	register("bundle", benchBundle)
}

var subject = args{
	"subject_content":  "You hold the delivery seat. Ship what was agreed, and report what you did.",
	"subject_metadata": args{"filename": "delivery.md", "version": "1.0.0"},
}

func measureIntegrity(ctx context.Context, c *drive.Client) error {
	var result struct {
		Match bool `json:"match"`
	}
	if err := c.Do(ctx, "measure_integrity", subject, &result); err != nil || result.Match {
		return err
	}
	return errors.New("an unchanged subject did not match")
}

// attested starts a bylaw whose delivery seat has attested, and connects to it as that seat.
func (b *bench) attested(ctx context.Context) (*company, dialer, error) {
	c, err := b.up(ctx, setup{})
	if err != nil {
		return nil, nil, err
	}
	overHTTP := c.overHTTP(ctx, "delivery")
	client, err := overHTTP()
	if err != nil {
		return nil, nil, err
	}
	return c, overHTTP, client.Do(ctx, "attest_subject", subject, nil)
}

// benchMeasure measures measure_integrity, from the request to its durable receipt.
func benchMeasure(ctx context.Context, b *bench) error {
	c, overHTTP, err := b.attested(ctx)
	if err != nil {
		return err
	}
	baseline := c.baseline(ctx)
	overStdio := c.overStdio(ctx, "delivery")
	one, err := b.measure(ctx, 1, baseline, overHTTP.each(measureIntegrity), overStdio.each(measureIntegrity))
	if err != nil {
		return err
	}
	b.compareLoads("HTTP, 1 caller", one[1], one[0], noTarget, noTarget)
	b.compareLoads("stdio, 1 caller", one[2], one[0], noTarget, atMost(1))

	relay, err := overStdio()
	if err != nil {
		return err
	}
	many, err := b.measure(ctx, 64, baseline,
		overHTTP.each(measureIntegrity), dialer(relay.Share()).each(measureIntegrity), overStdio.each(measureIntegrity))
	if err != nil {
		return err
	}
	b.compareLoads("HTTP, 64 callers", many[1], many[0], atLeast(4), noTarget)
	b.compareLoads("stdio, 64 callers on one process", many[2], many[0], atLeast(4), noTarget)
	b.compareLoads("stdio, 64 callers with a process each", many[3], many[0], atLeast(4), noTarget)
	return nil
}

// benchBundle times generate_evidence_bundle until its caller has decoded the answer.
func benchBundle(ctx context.Context, b *bench) error {
	const few, many, repeats = 1000, 10_000, 5
	_, dial, err := b.attested(ctx)
	if err != nil {
		return err
	}
	client, err := dial()
	if err != nil {
		return err
	}
	var medians []float64
	for _, step := range [][2]int64{{few, few}, {many - few, many}} {
		if err := dial.repeat(ctx, step[0], measureIntegrity); err != nil {
			return err
		}
		var took sample
		for range repeats {
			var result struct {
				Count int64 `json:"receipt_count"`
			}
			start := time.Now()
			if err := client.Do(ctx, "generate_evidence_bundle", args{}, &result); err != nil {
				return err
			} else if result.Count != step[1] {
				return fmt.Errorf("the bundle holds %d receipts, not %d", result.Count, step[1])
			}
			took.latencies = append(took.latencies, time.Since(start))
		}
		medians = append(medians, took.percentile(50))
	}
	b.report(fmt.Sprintf("%d receipts", few), "ms", medians[0], atMost(150))
	b.compare(fmt.Sprintf("%d receipts, against %d", many, few), "ms", medians[1], medians[0], atMost(13))
	return nil
}
