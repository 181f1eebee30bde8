package ledger

import (
	"context"
	"math"
	"time"
)

const (
	// commitTimeout bounds one try at a batch, from taking the lock to the commit.
	commitTimeout = 30 * time.Second
	// lockedDecisionTimeout is how long every other writer may wait on one decision.
	lockedDecisionTimeout = 4 * time.Second
	// sharedCommits keeps replicas that take turns from each thinking itself alone.
	sharedCommits = 8
)

func (w *Writer) run() {
	defer close(w.stopped)
	defer w.disconnect()
	for first := w.queue.await(math.MaxInt, nil); first != nil; first = w.queue.await(math.MaxInt, nil) {
		b := &batch{}
		w.admit(b, first)
		if w.optimistic && w.shared == 0 && w.conn != nil {
			w.stream(b)
		} else {
			w.commitLocked(b)
		}
		if needsLock := w.needsLock; needsLock != nil {
			w.commitLocked(&batch{requests: []*request{needsLock}, closed: true})
			w.needsLock = nil
		}
	}
}

// stream commits batch after batch until none waits, each in one round trip: it
// assumes that nothing has moved, and Postgres refuses if something has.
func (w *Writer) stream(b *batch) {
	for p := w.newPlan(b, assumedView(w.head)); ; {
		if w.gather(p.batch); len(p.requests) == 0 {
			return
		}
		p.settle()
		next := w.newPlan(&batch{}, p.outcome())
		ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
		stop := func() {}
		if len(p.requests) > 1 { // a lone caller would only pay for the goroutine
			stop = w.signAhead(next)
		}
		err := w.write(ctx, p)
		stop()
		cancel()
		if err != nil {
			w.commitLocked(p.batch)
		}
		if err != nil || !w.optimistic {
			w.commitLocked(next.batch)
			return
		}
		p = next
	}
}

// signAhead settles requests into the next plan as they come, while Postgres
// writes the one before. Until stop returns, it owns the plan and w.needsLock.
func (w *Writer) signAhead(next *plan) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for w.hasRoom(next.batch) {
			select {
			case <-stopping:
				return
			default:
			}
			req := w.queue.await(maxBatchBytes-next.bytes, stopping)
			if req == nil {
				return
			}
			w.admit(next.batch, req)
			next.settle()
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// commitLocked answers every request in the batch. It takes the head's lock in
// one round trip, and writes in a second.
func (w *Writer) commitLocked(b *batch) {
	if len(b.requests) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	view, err := w.lockAndRead(ctx, b)
	if err == nil {
		w.shared = max(0, w.shared-1)
		if view.head.Size != w.head.Size {
			w.shared = sharedCommits
		}
		w.head = view.head
		p := w.newPlan(b, view)
		p.settle()
		if err = w.write(ctx, p); err == nil {
			return
		}
	}
	w.rollback(ctx)
	switch state, half := sqlState(err), len(b.requests)/2; {
	case view != nil && view.assumed:
		w.commitLocked(b)
	case half > 0 && state != "" && state != lockNotAvailable:
		// One change is at fault, and must not fail its neighbours.
		w.commitLocked(&batch{requests: b.requests[:half], closed: true})
		w.commitLocked(&batch{requests: b.requests[half:], closed: true})
	default:
		for _, req := range b.requests {
			req.done <- err
		}
	}
}

// lockAndRead opens a transaction that holds the head's lock, and returns what
// to settle the batch against.
func (w *Writer) lockAndRead(ctx context.Context, b *batch) (*view, error) {
	if !w.optimistic && b.requests[0].decideLocked == nil {
		w.gather(b)
		return w.lock(ctx, b.requests)
	}
	locked, err := w.lock(ctx, nil)
	if err != nil {
		return nil, err
	}
	req := b.requests[0]
	if req.decideLocked == nil {
		// With no guards to read, all who came while another writer had the lock can join.
		w.gather(b)
		view := assumedView(locked.head)
		view.locked = true
		return view, nil
	}
	decideCtx, cancel := context.WithTimeout(ctx, lockedDecisionTimeout)
	defer cancel()
	if req.change, err = req.decideLocked(decideCtx); err != nil {
		return nil, err
	}
	if req.change == nil {
		req.change = &Change{Epoch: w.Epoch(), DecidedAt: w.Now()}
	}
	return w.readView(ctx, b.requests)
}

// write commits the plan and answers its requests. If it returns an error,
// nothing was written and nobody was answered.
func (w *Writer) write(ctx context.Context, plan *plan) error {
	var databaseNow time.Time
	// The commit point: a crash from here on leaves the whole batch or none of it.
	err := w.conn.SendBatch(ctx, plan.statements(&databaseNow)).Close()
	w.optimistic = err == nil && len(plan.rejected) == 0
	switch {
	case sqlState(err) != "":
		return err
	case err == nil:
		w.head = plan.head
		w.observe(plan.head.Epoch, databaseNow)
	default:
		w.log.Warn("a commit was cut off; reading it back", "error", err)
		w.disconnect()
		err = w.readBack(plan)
	}
	if err == nil {
		w.announce(plan)
	}
	for _, req := range plan.accepted {
		req.done <- err
	}
	for _, rejection := range plan.rejected {
		rejection.req.done <- rejection.why
	}
	return nil
}

func (w *Writer) announce(plan *plan) {
	w.committed.Add(int64(len(plan.accepted)))
	w.watchers.notify(plan.rows)
	for _, wake := range plan.wakes {
		if wake.lane == Urgent {
			signal(w.urgentWakes)
		} else {
			signal(w.wakes)
		}
	}
	if len(plan.extra) > 0 { // a statement may add wake-ups, or release held ones
		signal(w.urgentWakes)
		signal(w.wakes)
	}
}
