package bench

import (
	"context"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("calls", benchCalls) }

type issue struct {
	Title          string `json:"title"`
	Description    string `json:"description"`
	IdempotencyKey string `json:"idempotency_key"`
}

func createIssue(ctx context.Context, c *drive.Client) error {
	return c.Do(ctx, "issue_create", issue{
		Title:          "The nightly export is late",
		Description:    "It has finished after the start of business on three days this week.",
		IdempotencyKey: newKey(),
	}, nil)
}

// benchCalls measures issue_create, the plainest mutation, from the request to its durable answer.
func benchCalls(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{})
	if err != nil {
		return err
	}
	baseline := c.baseline(ctx)
	overHTTP := c.overHTTP(ctx, "delivery")
	overStdio := c.overStdio(ctx, "delivery")

	one, err := b.measure(ctx, 1, baseline, overHTTP.each(createIssue), overStdio.each(createIssue))
	if err != nil {
		return err
	}
	b.compareLoads("HTTP, 1 caller", one[1], one[0], noTarget, atMost(0.7))
	b.compareLoads("stdio, 1 caller", one[2], one[0], noTarget, noTarget)

	many, err := b.measure(ctx, 64, baseline, overHTTP.each(createIssue))
	if err != nil {
		return err
	}
	b.compare("HTTP, 64 callers: rate", "/s", many[1].rate(), many[0].rate(), atLeast(8))
	b.compare("HTTP, 64 callers: p99", "ms", many[1].percentile(99), many[0].percentile(99), atMost(0.33))
	return nil
}
