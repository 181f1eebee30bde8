package memory

import (
	"context"
	"sync"
	"time"
)

// evictEvery is how often a waiting reservation looks for idle ones to end.
const evictEvery = 250 * time.Millisecond

// Lease is what one piece of work holds of a budget: as much as the largest thing that it has reserved for.
type Lease struct {
	budget *Budget
	// name is asked only once the work turns out large.
	name func() string
	// reserving lets one goroutine at a time change what the lease holds.
	reserving sync.Mutex

	party       *party
	held, wants int
	admitted    chan struct{}
	// since is when it was last admitted.
	since  time.Time
	closed bool
}

type leaseKey struct{}

// Open returns a context for one piece of a party's work, and its lease, which holds nothing yet.
func (b *Budget) Open(ctx context.Context, party func() string) (context.Context, *Lease) {
	l := &Lease{budget: b, name: party}
	return context.WithValue(ctx, leaseKey{}, l), l
}

// Fork opens another lease of the context's party, for work that runs beside the first.
func Fork(ctx context.Context) (forked context.Context, release func()) {
	l := leaseOf(ctx)
	if l == nil {
		return ctx, func() {}
	}
	forked, fork := l.budget.Open(ctx, l.name)
	return forked, fork.Close
}

// Unmetered returns a context for work that must not fail or wait for want of room.
func Unmetered(ctx context.Context) context.Context { return context.WithValue(ctx, leaseKey{}, nil) }

func leaseOf(ctx context.Context) *Lease {
	l, _ := ctx.Value(leaseKey{}).(*Lease)
	return l
}

// Reserve returns once the context's work may take on so many bytes, or with ErrBusy. Work without a lease always may.
func Reserve(ctx context.Context, bytes int) error {
	if bytes <= Free {
		return nil
	}
	return leaseOf(ctx).grow(ctx, bytes, true)
}

// Charge counts bytes that the work has already, whether or not there is room.
func Charge(ctx context.Context, bytes int) {
	if bytes > Free {
		_ = leaseOf(ctx).grow(ctx, bytes, false) // only waiting can fail
	}
}

func (l *Lease) grow(ctx context.Context, bytes int, mayWait bool) error {
	if l == nil {
		return nil
	}
	l.reserving.Lock()
	defer l.reserving.Unlock()
	var name string
	if l.party == nil {
		name = l.name()
	}
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.party == nil {
		l.party = b.party(name)
	}
	bytes = min(bytes, b.Total-b.Share)
	switch {
	case l.closed || bytes <= l.held:
		return nil
	case !mayWait || bytes <= 2*l.held: // such as a request, and then the item that it made
		l.hold(bytes)
		return nil
	case b.Patience > 0 && l.party.line+min(bytes, maxPlace) > maxLine:
		return ErrBusy
	}
	// It waits with nothing in hand, or two could each wait for what the other holds.
	l.hold(0)
	l.wants, l.admitted = bytes, make(chan struct{})
	l.party.line += min(bytes, maxPlace)
	b.waiting = append(b.waiting, l)
	b.admit()
	return l.await(ctx)
}

// await is called with the budget's lock, and lets go of it while it waits.
func (l *Lease) await(ctx context.Context) error {
	b := l.budget
	for began := time.Now(); l.wants > 0; {
		if ctx.Err() != nil || b.Patience > 0 && time.Since(began) > b.Patience {
			b.leaveLine(l)
			b.admit()
			return ErrBusy
		}
		b.evictFor(l)
		b.mu.Unlock()
		select {
		case <-l.admitted:
		case <-ctx.Done():
		case <-time.After(evictEvery):
		}
		b.mu.Lock()
	}
	return nil
}

func (l *Lease) hold(bytes int) {
	l.budget.used += bytes - l.held
	l.party.used += bytes - l.held
	l.held = bytes
}

// Idle says that the context's work waits for someone else, until resume is called. If that goes
// on beyond the grace while another needs the room, end is called. It must not block.
func Idle(ctx context.Context, grace time.Duration, end func()) (resume func()) {
	l := leaseOf(ctx)
	if l == nil {
		return func() {}
	}
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.held > 0 {
		b.idle[l] = idleness{time.Now().Add(grace), end}
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.idle, l)
	}
}

// Close gives back what the lease holds.
func (l *Lease) Close() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	l.closed = true
	if l.wants > 0 {
		b.leaveLine(l)
	}
	if l.party == nil {
		return
	}
	if b.Patience > 0 && l.held > 0 && !l.since.IsZero() && l.party.line >= floodLine {
		rest := min(maxRest, restFactor*time.Since(l.since))
		l.party.restUntil = time.Now().Add(rest)
		time.AfterFunc(rest, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.admit()
		})
	}
	l.hold(0)
	b.admit()
}
