package ledger

import (
	"context"
	"time"
)

// growthID stands in itemChannel for the ledger itself. The trigger on the ledger sends it.
const growthID = "ledger"

// AwaitGrowth returns once any process has made the ledger longer than size, or after wait.
func (w *Writer) AwaitGrowth(ctx context.Context, size int64, wait time.Duration) error {
	w.Listen()
	grown, stop := w.Watch(growthID)
	defer stop()
	// A commit either sees the new time and is announced, or ends before this does and is counted below.
	_, err := w.pool.Exec(ctx, `update head set followed_until = greatest(at, ledger_now()) + 2 * $1::interval
		where followed_until < greatest(at, ledger_now()) + $1::interval`, wait)
	if err != nil {
		return err
	}
	if head, err := ReadHead(ctx, w.pool); err != nil || head.Size > size {
		return err
	}
	select {
	case <-grown:
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return nil
}
