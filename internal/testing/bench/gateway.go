package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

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
	c, server, err := b.upWithGateway(ctx)
	if err != nil {
		return err
	}
	const ours, baseline, direct, peer = 0, 1, 2, 3
	workloads := []workload{c.overHTTP(ctx, "delivery").each(callNothing), c.baseline(ctx), b.dialer(server.url, "").each(callEmpty("nothing"))}
	if b.peerGateway != "" {
		calls, err := b.peerWorkload(ctx)
		if err != nil {
			return fmt.Errorf("the peer gateway: %w", err)
		}
		workloads = append(workloads, calls)
	}
	one, err := b.measure(ctx, 1, workloads...)
	if err != nil {
		return err
	}
	many, err := b.measure(ctx, 64, workloads...)
	if err != nil {
		return err
	}
	b.compareLoads("HTTP, 1 caller", one[ours], one[baseline], noTarget, noTarget)
	b.compareLoads("HTTP, 64 callers", many[ours], many[baseline], atLeast(4), noTarget)
	b.compare("64 callers, against no gateway: rate", "/s", many[ours].rate(), many[direct].rate(), atLeast(0.27))
	if b.peerGateway != "" {
		b.compare("1 caller, against the peer: p50", "ms", one[ours].percentile(50), one[peer].percentile(50), atMost(1.5))
		b.compare("64 callers, against the peer: rate", "/s", many[ours].rate(), many[peer].rate(), atLeast(2.5))
	}
	return nil
}

// peerWorkload finds the empty tool in the peer's list, whatever prefix the peer gives it.
func (b *bench) peerWorkload(ctx context.Context) (workload, error) {
	dial := dialer(func() (*drive.Client, error) { return b.closeLater(drive.Session(ctx, b.peerGateway)) })
	var listed struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	client, err := dial()
	if err == nil {
		err = client.Request(ctx, "tools/list", nil, &listed)
	}
	for _, tool := range listed.Tools {
		if strings.HasSuffix(tool.Name, "nothing") {
			return dial.each(callEmpty(tool.Name)), nil
		}
	}
	return nil, cmp.Or(err, errors.New("it lists no tool of `bylaw-bench upstream`"))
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
			b.compare(way+", 1 MB: "+p.name+", against no gateway: p50", "ms", one[i+1].percentile(50), one[0].percentile(50), []target{atMost(3), noTarget}[i])
		}
	}
	return nil
}
