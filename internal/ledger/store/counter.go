package store

import (
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// Counters returns the values of counters, staged adds included; one that was
// never added to is zero. Reading leaves no guard: the Max of an Add does that.
func (tx *Tx) Counters(keys ...string) ([]money.Amount, error) {
	if err := tx.PrefetchCounters(keys); err != nil {
		return nil, err
	}
	values := make([]money.Amount, len(keys))
	for i, key := range keys {
		values[i] = tx.counters[key]
		for _, add := range tx.change.Adds {
			if add.Key == key {
				values[i] = values[i].Add(add.Delta)
			}
		}
	}
	return values, nil
}

// Add stages a move of a counter. With a Max, it reports false and stages
// nothing if the counter would pass it; and the limit holds at the commit too.
func (tx *Tx) Add(add ledger.Add) (bool, error) {
	if add.Max != nil {
		values, err := tx.Counters(add.Key)
		if err != nil || values[0].Add(add.Delta).Cmp(*add.Max) > 0 {
			return false, err
		}
	}
	tx.change.Adds = append(tx.change.Adds, add)
	return true, nil
}

// AddUnread is Add for a counter that is seldom at its Max. It makes no query: only the commit checks the limit.
func (tx *Tx) AddUnread(add ledger.Add) { tx.change.Adds = append(tx.change.Adds, add) }

// recount moves an item from the counter that included it to the one that its new row names.
func (tx *Tx) recount(before *storedRow, row *ledger.Row) (err error) {
	if before == nil {
		if before, err = tx.load(row.ID); err != nil {
			return err
		}
	}
	if before.counter == row.Counter {
		return nil
	}
	if before.counter != "" {
		tx.AddUnread(ledger.Add{Key: before.counter, Delta: money.FromInt(-1), NeverLapses: true})
	}
	if row.Counter != "" {
		tx.AddUnread(ledger.Add{Key: row.Counter, Delta: money.FromInt(1), NeverLapses: true})
	}
	return nil
}

// Grows reports whether the staged change adds to a counter, all told.
func (tx *Tx) Grows(key string) bool {
	var sum money.Amount
	for _, add := range tx.change.Adds {
		if add.Key == key {
			sum = sum.Add(add.Delta)
		}
	}
	return sum.Sign() > 0
}
