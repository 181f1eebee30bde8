package ledger

import (
	"context"
	"time"
)

// Span returns the sequence numbers, first <= seq < end, of the records with from <= time < until. A zero time is no bound.
func Span(ctx context.Context, db *DB, from, until time.Time) (first, end int64, err error) {
	return Filter{From: from, Until: until}.bounds(ctx, db)
}
