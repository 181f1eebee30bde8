package ledger

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUrgentChangesLeaveFirstAndTheOtherLanesTakeTurns(t *testing.T) {
	q, lanes := newQueue(), map[*request]string{}
	push := func(lane string) error {
		req := &request{}
		lanes[req] = lane
		return q.push(lane, req)
	}
	for range laneLength {
		require.NoError(t, push("runaway"))
	}
	require.ErrorIs(t, push("runaway"), ErrBusy)
	for _, lane := range []string{"finance", "finance", Urgent} {
		require.NoError(t, push(lane))
	}
	q.close()

	var order []string
	for req := q.await(0, nil); req != nil; req = q.await(0, nil) {
		order = append(order, lanes[req])
	}
	require.Len(t, order, laneLength+3)
	require.Equal(t, []string{Urgent, "runaway", "finance", "runaway", "finance", "runaway", "runaway"}, order[:7])
}

func TestALargeChangeWaitsForABatchOfItsOwn(t *testing.T) {
	w, large := &Writer{queue: newQueue()}, &request{change: &Change{Rows: []Row{{Data: make([]byte, 2*maxBatchBytes)}}}}
	vote, later := &request{change: &Change{}}, &request{change: &Change{}}
	require.NoError(t, errors.Join(w.queue.push("runaway", large), w.queue.push("runaway", later), w.queue.push(Urgent, vote)))
	for _, want := range []*request{vote, large, later} {
		b := &batch{}
		w.gather(b)
		require.Len(t, b.requests, 1)
		require.Same(t, want, b.requests[0])
	}
}
