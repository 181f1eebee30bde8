package ledger

const (
	maxBatchChanges = 256
	maxBatchBytes   = 16 << 20
)

// batch is the requests that share a commit.
type batch struct {
	requests []*request
	bytes    int
	// closed is set if no more may join.
	closed bool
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
	b.requests, b.bytes = append(b.requests, req), b.bytes+req.change.size()
}

// gather admits what is waiting, and never waits for more.
func (w *Writer) gather(b *batch) {
	for w.hasRoom(b) && len(w.queue) > 0 {
		w.admit(b, <-w.queue)
	}
}
