package ledger

import (
	"fmt"
	"sync"
)

// Urgent is the lane of members' requests and approved work, which goes ahead of all others.
const Urgent = "*"

// laneLength is how many changes may wait in one lane.
const laneLength = 4096

// queue holds the requests that wait for the writer. Urgent ones leave first, and the other lanes take turns.
type queue struct {
	// ready receives after a push, and after close.
	ready chan struct{}

	mu    sync.Mutex // guards the rest
	lanes map[string][]*request
	// turns has each lane but the urgent one in which a request waits, the next first.
	turns  []string
	closed bool
}

func newQueue() *queue { return &queue{ready: make(chan struct{}, 1), lanes: map[string][]*request{}} }

func (q *queue) push(lane string, req *request) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := q.lanes[lane]
	switch {
	case q.closed:
		return fmt.Errorf("%w: this process is stopping", ErrBusy)
	case len(waiting) >= laneLength:
		return ErrBusy
	case len(waiting) == 0 && lane != Urgent:
		q.turns = append(q.turns, lane)
	}
	q.lanes[lane] = append(waiting, req)
	signal(q.ready)
	return nil
}

// pop returns the next request, unless that is larger than room. Without one, it reports whether to wait for one.
func (q *queue) pop(room int) (req *request, wait bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	lane := Urgent
	if len(q.lanes[Urgent]) == 0 {
		if len(q.turns) == 0 {
			return nil, !q.closed
		}
		lane = q.turns[0]
	}
	waiting := q.lanes[lane]
	if waiting[0].change != nil && waiting[0].change.Size() > room {
		return nil, false
	}
	if lane != Urgent {
		q.turns = q.turns[1:]
	}
	req, waiting[0] = waiting[0], nil
	q.lanes[lane] = waiting[1:]
	if len(waiting) > 1 && lane != Urgent {
		q.turns = append(q.turns, lane)
	}
	return req, true
}

// await is pop, but waits until the queue has a request or is closed, or stop is closed.
func (q *queue) await(room int, stop <-chan struct{}) *request {
	for {
		if req, wait := q.pop(room); req != nil || !wait {
			return req
		}
		select {
		case <-q.ready:
		case <-stop:
			return nil
		}
	}
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	signal(q.ready)
}

// signal leaves a token in a channel of one, unless it has one.
func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
