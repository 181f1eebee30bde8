package bench

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
)

func init() { register("checkpoint", benchCheckpoint) }

// benchCheckpoint shows that a checkpoint costs in proportion to what is new,
// and not to the ledger. It calls the tree itself, as starting a command would
// take longer than the work.
func benchCheckpoint(ctx context.Context, b *bench) error {
	const few, many = 2048, 49_152
	c, err := b.up(ctx, setup{})
	if err != nil {
		return err
	}
	pool, err := ledger.Connect(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	stored := merkle.New(pool, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	delivery := c.overHTTP(ctx, "delivery")
	var took []float64
	for _, fresh := range []int64{0, few, many, few} {
		if err := delivery.repeat(ctx, fresh, createIssue); err != nil {
			return err
		}
		start := time.Now()
		if _, err := stored.Checkpoint(ctx); err != nil {
			return err
		}
		took = append(took, time.Since(start).Seconds()*1000)
	}
	b.report(fmt.Sprintf("%d new records", many), "ms", took[2], noTarget)
	b.compare(fmt.Sprintf("%d new, after %d and after none", few, few+many), "ms", took[3], took[1], atMost(2))
	return nil
}
