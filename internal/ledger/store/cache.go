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

// version is an item as it was last read.
type version[T any] struct {
	row  *storedRow
	item *T
}

// TrustCache has Cached skip the query for an item of a Routine table, and leave it to the commit to
// find that the item has changed. It is for a first attempt that is sure to be committed.
func (tx *Tx) TrustCache() { tx.trustsCache = true }

func (t *Table[T]) latest(tx *Tx, id string) *atomic.Pointer[version[T]] {
	type key struct{ kind, id string }
	slot, _ := Cached(tx, key{t.Kind, id}, func() (*atomic.Pointer[version[T]], error) { return new(atomic.Pointer[version[T]]), nil })
	return slot
}

// cachedByVersion returns the same item for as long as its version stays, so that what is worked out from it can be cached too.
func (t *Table[T]) cachedByVersion(tx *Tx, id string) (*T, error) {
	id, ok := ParseID(id)
	if !ok {
		return nil, nil
	}
	slot := t.latest(tx, id)
	known := slot.Load()
	switch {
	case known == nil:
	case known.item == nil:
		return nil, nil
	case tx.trustsCache && tx.read[id] == nil:
		tx.remember(id, known.row)
	}
	row, err := tx.load(id)
	if err != nil {
		return nil, err
	}
	if known == nil || known.row.version != row.version {
		known = &version[T]{row: row}
		if known.item, err = t.Find(tx, id); err != nil {
			return nil, err
		}
		slot.Store(known)
	}
	return known.item, nil
}
