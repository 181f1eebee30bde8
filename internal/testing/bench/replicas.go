package bench

import (
	"context"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("replicas", benchReplicas) }

// benchReplicas gives the same callers to one `serve`, and then spreads them over two on the same ledger.
func benchReplicas(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{})
	if err != nil {
		return err
	}
	token, err := c.Token(ctx, "delivery")
	if err != nil {
		return err
	}
	var urls []string
	for _, name := range []string{"first", "second"} {
		replica, err := c.startReplica(ctx, name, "serve")
		if err != nil {
			return err
		}
		urls = append(urls, replica.MCPURL)
	}
	spreadOver := func(urls []string) workload {
		callers := 0
		return dialer(func() (*drive.Client, error) {
			callers++
			return b.dialer(urls[callers%len(urls)], token)()
		}).each(createIssue)
	}
	loads, err := b.measure(ctx, 64, spreadOver(urls[:1]), spreadOver(urls))
	if err == nil {
		b.compareLoads("two replicas against one, 64 callers", loads[1], loads[0], atLeast(0.8), noTarget)
	}
	return err
}
