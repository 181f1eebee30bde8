package ledger

import (
	"slices"
	"sync"
)

// watchers tells goroutines when this process has committed a write to an item.
type watchers struct {
	mu     sync.Mutex
	byItem map[string][]chan struct{}
}

// Watch returns a channel that receives after this process writes the item, and
// a function that ends the watch. Other processes' writes do not reach it.
func (w *Writer) Watch(id string) (written <-chan struct{}, stop func()) {
	all, channel := &w.watchers, make(chan struct{}, 1)
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byItem == nil {
		all.byItem = map[string][]chan struct{}{}
	}
	all.byItem[id] = append(all.byItem[id], channel)
	return channel, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.byItem[id] = slices.DeleteFunc(all.byItem[id], func(c chan struct{}) bool { return c == channel })
		if len(all.byItem[id]) == 0 {
			delete(all.byItem, id)
		}
	}
}

func (all *watchers) notify(written map[string]*versionedRow) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for id := range written {
		for _, channel := range all.byItem[id] {
			select {
			case channel <- struct{}{}:
			default:
			}
		}
	}
}
