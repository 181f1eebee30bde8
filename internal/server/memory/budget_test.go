package memory

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const mb = 1 << 20

// work is a reservation under way.
type work struct {
	ctx context.Context //nolint:containedctx // the lease is in it
	*Lease
	done chan error
}

func reserve(t *testing.T, b *Budget, party string, bytes int) work {
	ctx, lease := b.Open(t.Context(), func() string { return party })
	w := work{ctx, lease, make(chan error, 1)}
	go func() { w.done <- Reserve(ctx, bytes) }()
	synctest.Wait()
	return w
}

func (w work) admitted() bool {
	synctest.Wait()
	return len(w.done) > 0 && <-w.done == nil
}

func TestAFloodTakesItsShareAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &Budget{Total: 24 * mb, Share: 8 * mb, Patience: 10 * time.Second}
		var flood []work
		for range 35 {
			flood = append(flood, reserve(t, b, "runaway", 4*mb))
		}
		require.True(t, flood[0].admitted() && flood[1].admitted())
		require.Empty(t, flood[2].done)
		require.ErrorIs(t, <-flood[34].done, ErrBusy, "the line is full")
		require.True(t, reserve(t, b, "runaway", Free).admitted())
		require.True(t, reserve(t, b, "bystander", 4*mb).admitted())

		time.Sleep(time.Second)
		flood[0].Close()
		time.Sleep(restFactor*time.Second - time.Millisecond)
		require.False(t, flood[2].admitted(), "a flood rests after each turn")
		time.Sleep(2 * evictEvery)
		require.True(t, flood[2].admitted())
		require.ErrorIs(t, <-flood[3].done, ErrBusy, "its patience is over")
	})
}

func TestPartiesTakeTurnsAtWhatOnlyOneCanHave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &Budget{Total: 24 * mb, Share: 8 * mb}
		first, second := reserve(t, b, "runaway", 100*mb), reserve(t, b, "runaway", 100*mb)
		bystander := reserve(t, b, "bystander", 100*mb)
		small := reserve(t, b, "third", mb)
		require.True(t, first.admitted() && small.admitted())
		first.Close()
		require.True(t, bystander.admitted())
		require.Empty(t, second.done)
		bystander.Close()
		require.True(t, second.admitted())
		second.Close()
		small.Close()
		require.Zero(t, b.used)
	})
}

func TestAnIdleLeaseEndsOnlyWhenItIsInTheWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &Budget{Total: 24 * mb, Share: 8 * mb}
		slow, ended := reserve(t, b, "seat", 8*mb), make(chan struct{})
		defer Idle(slow.ctx, time.Second, func() { close(ended) })()
		time.Sleep(time.Minute)
		require.True(t, reserve(t, b, "another", 8*mb).admitted())
		require.Len(t, b.idle, 1)

		next := reserve(t, b, "seat", mb)
		<-ended
		slow.Close()
		require.True(t, next.admitted())
	})
}
