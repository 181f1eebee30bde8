package bench

import (
	"context"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() {
	register("gateway", benchGateway)
	register("payloads", benchPayloads)
}

func (b *bench) upWithGateway(ctx context.Context) (*company, upstream, error) {
	server, err := b.serveUpstream(ctx)
	if err != nil {
		return nil, server, err
	}
	c, err := b.up(ctx, setup{policy: `tools: {"bench__*": {seats: [all], class: 0}}`, args: []string{"--upstreams", server.config}})
	return c, server, err
}

// benchGateway measures a call of an empty upstream tool over HTTP, with a record on disk before it and another after.
func benchGateway(ctx context.Context, b *bench) error {
	c, _, err := b.upWithGateway(ctx)
	if err != nil {
		return err
	}
	baseline := c.baseline(ctx)
	overHTTP := c.overHTTP(ctx, "delivery")

	one, err := b.measure(ctx, 1, baseline, overHTTP.each(callNothing))
	if err != nil {
		return err
	}
	b.compareLoads("HTTP, 1 caller", one[1], one[0], noTarget, noTarget)
	many, err := b.measure(ctx, 64, baseline, overHTTP.each(callNothing))
	if err != nil {
		return err
	}
	b.compareLoads("HTTP, 64 callers", many[1], many[0], atLeast(4), noTarget)
	return nil
}

// benchPayloads sends a megabyte through the gateway each way, beside the same call made straight to the upstream server.
func benchPayloads(ctx context.Context, b *bench) error {
	c, server, err := b.upWithGateway(ctx)
	if err != nil {
		return err
	}
	for _, p := range payloads {
		call := func(prefix string) func(context.Context, *drive.Client) error {
			return func(ctx context.Context, agent *drive.Client) error { return p.call(ctx, agent, prefix) }
		}
		one, err := b.measure(ctx, 1, b.dialer(server.url, "").each(call("")),
			c.overHTTP(ctx, "delivery").each(call(governed)), c.overStdio(ctx, "delivery").each(call(governed)))
		if err != nil {
			return err
		}
		for i, way := range []string{"HTTP", "stdio"} {
			b.compare(way+", 1 MB: "+p.name+", against no gateway: p50", "ms", one[i+1].percentile(50), one[0].percentile(50), noTarget)
		}
	}
	return nil
}
