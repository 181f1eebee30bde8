// Package memory bounds how many bytes of large requests, items and answers a process works on at once.
package memory

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"
)

// Free is what any piece of work may use without asking. Its connection costs about as much.
const Free = 16 << 10

const (
	// smallEnough may pass a larger reservation that waits for room.
	smallEnough = 1 << 20
	// A party's line holds maxLine bytes of reservations, none of which counts as more than maxPlace.
	maxLine, maxPlace = 128 << 20, 4 << 20
	// A party with floodLine bytes in its line rests after each turn, restFactor times as long as that took. Large work
	// keeps a processor busy, and a loop would otherwise never let go of it.
	floodLine  = 6 << 20
	restFactor = 3
	maxRest    = 5 * time.Second
)

// ErrBusy means that there was no room in time. Nothing has been done.
var ErrBusy = errors.New("bylaw has no memory to spare for so large a request or answer just now")

// Budget shares bytes among parties. It counts the bytes of the text itself, which takes several times that to work on.
type Budget struct {
	// Share is the most that one party holds, unless that is a single reservation. Even
	// such a one counts as no more than leaves a Share of the Total to others.
	Total, Share int
	// Patience is how long a reservation waits. If it is zero, any number wait for as long as their contexts last.
	Patience time.Duration

	mu      sync.Mutex // guards the rest, and every Lease
	used    int
	turn    int64
	parties map[string]*party
	waiting []*Lease
	// idle has the leases that can be told to end, as they only wait for someone else.
	idle map[*Lease]idleness
}

type party struct {
	used, line int
	// served is the turn in which it last got a reservation.
	served    int64
	restUntil time.Time
}

type idleness struct {
	after time.Time
	end   func()
}

func (b *Budget) party(name string) *party {
	if b.parties == nil {
		b.parties, b.idle = map[string]*party{}, map[*Lease]idleness{}
	}
	if b.parties[name] == nil {
		b.parties[name] = &party{}
	}
	return b.parties[name]
}

func (b *Budget) withinShare(l *Lease) bool {
	return (l.party.used == 0 || l.party.used+l.wants <= b.Share) && !time.Now().Before(l.party.restUntil)
}

// admit serves those who wait for as long as there is room: first the party that holds least, or has waited longest.
func (b *Budget) admit() {
	line := slices.Clone(b.waiting)
	slices.SortStableFunc(line, func(x, y *Lease) int {
		return cmp.Or(cmp.Compare(x.party.used, y.party.used), cmp.Compare(x.party.served, y.party.served))
	})
	blocked := false
	for _, l := range line {
		switch {
		case !b.withinShare(l), blocked && l.wants > smallEnough:
		case b.used+l.wants > b.Total:
			blocked = true
		default:
			b.turn++
			l.party.served = b.turn
			l.hold(l.wants)
			l.since = time.Now()
			b.leaveLine(l)
			b.admit() // the order has changed
			return
		}
	}
}

func (b *Budget) leaveLine(l *Lease) {
	b.waiting = slices.DeleteFunc(b.waiting, func(other *Lease) bool { return other == l })
	l.party.line -= min(l.wants, maxPlace)
	l.wants = 0
	close(l.admitted)
}

// evictFor ends the idle leases that have had their time, and are in a waiting one's way.
func (b *Budget) evictFor(waiter *Lease) {
	for l, idle := range b.idle {
		if time.Now().After(idle.after) && (l.party == waiter.party || b.withinShare(waiter)) {
			delete(b.idle, l)
			idle.end()
		}
	}
}
