package ledger

import (
	"slices"
	"sync"
)

// watchers tells goroutines that a write to an item has committed.
type watchers struct {
	mu     sync.Mutex
	byItem map[string][]chan struct{}
}

// Watch returns a channel that receives after this process writes the item or Topic, and
// a function that ends the watch. Other processes' writes reach it only through Listen.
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
	for id, row := range written {
		all.notifyLocked(id)
		if row.Topic != "" {
			all.notifyLocked(row.Topic)
		}
	}
}

func (all *watchers) notifyOne(id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.notifyLocked(id)
}

func (all *watchers) notifyAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for id := range all.byItem {
		all.notifyLocked(id)
	}
}

func (all *watchers) notifyLocked(id string) {
	for _, channel := range all.byItem[id] {
		select {
		case channel <- struct{}{}:
		default:
		}
	}
}
