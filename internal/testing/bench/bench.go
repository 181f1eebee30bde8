package bench

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"
)

// bench is one run of one scenario.
type bench struct {
	scenario string
	binary   string
	duration time.Duration
	// records is the size of scale's large company, and parts are what it times there.
	records int64
	parts   []string
	// floods are those that the flood scenario runs, and sizes their multiples.
	floods []string
	sizes  []int
	// peerHook is another guard's command line, and peerGateway another gateway's URL. Either may be empty.
	peerHook, peerGateway string
	figures               []figure

	mu       sync.Mutex
	cleanups []func() error
}

// onClose has something undone when the scenario ends, last first.
func (b *bench) onClose(cleanup func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cleanups = append(b.cleanups, cleanup)
}

func (b *bench) close() (err error) {
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// tempDir returns a folder that lasts until the scenario ends.
func (b *bench) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "bylaw-bench-")
	if err == nil {
		b.onClose(func() error { return os.RemoveAll(dir) })
	}
	return dir, err
}
