package ledger

import (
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
	for req := q.await(nil); req != nil; req = q.await(nil) {
		order = append(order, lanes[req])
	}
	require.Len(t, order, laneLength+3)
	require.Equal(t, []string{Urgent, "runaway", "finance", "runaway", "finance", "runaway", "runaway"}, order[:7])
}
