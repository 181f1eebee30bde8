package ledger

import "math"

const (
	maxBatchChanges = 256
	// maxBatchBytes keeps a commit short, as an urgent change may have to wait for two.
	maxBatchBytes = 1 << 20
)

// batch is the requests that share a commit.
type batch struct {
	requests []*request
	bytes    int
	// closed is set if no more may join.
	closed bool
}

// room is how large a change may join. One that is larger than any batch commits alone, and so holds no other up for long.
func (b *batch) room() int {
	if len(b.requests) == 0 {
		return math.MaxInt
	}
	return maxBatchBytes - b.bytes
}

// hasRoom is false while a request needs the lock, so that it is next.
func (w *Writer) hasRoom(b *batch) bool {
	return !b.closed && w.needsLock == nil && len(b.requests) < maxBatchChanges && b.bytes < maxBatchBytes
}

// admit adds a request to the batch, unless it needs a commit of its own.
func (w *Writer) admit(b *batch, req *request) {
	if req.decideLocked != nil {
		w.needsLock = req
		return
	}
	b.requests, b.bytes = append(b.requests, req), b.bytes+req.change.Size()
}

// gather admits what is waiting, and never waits for more.
func (w *Writer) gather(b *batch) {
	for w.hasRoom(b) {
		req, _ := w.queue.pop(b.room())
		if req == nil {
			return
		}
		w.admit(b, req)
	}
}
