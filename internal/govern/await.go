package govern

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/store"
)

// Await returns an item once done is true of it, or as it is when the wait is over.
func Await[T any](c *Call, table *store.Table[T], id string, waitSeconds int, done func(*T) bool) (*T, error) {
	_, err := Once(c, "wait", func(ctx context.Context) (any, error) {
		return nil, table.Await(ctx, c.Tx, id, time.Duration(waitSeconds)*time.Second, done)
	})
	if err != nil {
		return nil, err
	}
	return table.Get(c.Tx, id)
}
