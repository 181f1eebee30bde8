package console

import (
	"cmp"
	"encoding/json/v2"
	"slices"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// maxListBytes ends a list early, so that large items cannot make a huge page.
const maxListBytes = 4 << 20

// due is what ranks a waiting item. None of it changes for as long as the item waits.
type due struct {
	id   string
	at   time.Time
	size int
}

// rankings remember what is due, by kind and state. No index knows an item's
// deadline, so this is what spares each page a reading of every item.
type rankings struct {
	mu    sync.Mutex // held throughout a ranking, which may use two connections
	known map[[2]string]map[string]due
}

// never stands in for a zero deadline.
var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func sooner(a, b time.Time) int { return cmp.Or(a, never).Compare(cmp.Or(b, never)) }

// soonest returns a list of the items in one state that are due first, leaving out
// skip of them. next is the skip of the list that follows, or 0 if none does.
func soonest[T any, S ~string](v *visit, table *store.Table[T], state S, skip int, deadline func(*T) (time.Time, error)) (items []*T, next int, err error) {
	ranked, err := rank(v, table, string(state), deadline)
	if err != nil {
		return nil, 0, err
	}
	var ids []string
	for at, size := skip, 0; at < len(ranked); at++ {
		if len(ids) == listed || size > maxListBytes {
			next = at
			break
		}
		ids, size = append(ids, ranked[at].id), size+ranked[at].size
	}
	if err := v.Prefetch(ids...); err != nil {
		return nil, 0, err
	}
	for _, id := range ids {
		item, err := table.Get(v.Tx, id)
		if err != nil {
			return nil, 0, err
		}
		if table.Index(item).State == string(state) { // it may have moved on since it was ranked
			items = append(items, item)
		}
	}
	return items, next, nil
}

// rank returns every item in one state, soonest first and otherwise oldest first. It reads only those that are new to it.
func rank[T any](v *visit, table *store.Table[T], state string, deadline func(*T) (time.Time, error)) ([]due, error) {
	r, list := &v.console.rankings, [2]string{table.Kind, state}
	r.mu.Lock()
	defer r.mu.Unlock()
	ids, err := ledger.ItemIDs(v.Context(), v.DB(), table.Kind, state)
	if err != nil {
		return nil, err
	}
	known := make(map[string]due, len(ids))
	var unread []string
	for _, id := range ids {
		if found, ok := r.known[list][id]; ok {
			known[id] = found
		} else {
			unread = append(unread, id)
		}
	}
	r.known[list] = known
	if len(unread) > 0 {
		err = ledger.VisitItems(v.Context(), v.DB(), unread, func(id string, data []byte) error {
			var item T
			if err := json.Unmarshal(data, &item); err != nil {
				return err
			}
			at, err := deadline(&item)
			if err == nil {
				known[id] = due{id, at, len(data)}
			}
			return err
		})
	}
	ranked := make([]due, len(ids))
	for i, id := range ids {
		ranked[i] = known[id]
	}
	slices.SortStableFunc(ranked, func(a, b due) int { return sooner(a.at, b.at) })
	return ranked, err
}
