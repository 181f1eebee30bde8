package store

import (
	"sync"
	"sync/atomic"
)

const maxCachedValues = 50_000

// epochCache holds what cannot change without the head's epoch being raised.
type epochCache struct {
	epoch  int64
	values sync.Map
	count  atomic.Int64
}

func (c *epochCache) full() bool { return c.count.Load() > maxCachedValues }

// Cached returns what load gave for this key earlier in the present epoch, or
// calls it. Use it only for what changes with a raised epoch; a decision that
// used an outdated value is then stale and made again. The value is shared, and
// must not be changed.
func Cached[T any](tx *Tx, key any, load func() (T, error)) (T, error) {
	if value, ok := tx.cache.values.Load(key); ok {
		return value.(T), nil //nolint:forcetypeassert // a key has one type of value
	}
	value, err := load()
	if err == nil {
		tx.cache.values.Store(key, value)
		tx.cache.count.Add(1)
	}
	return value, err
}
