package memory

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheLimitLeavesRoomForStacks(t *testing.T) {
	const goroutines, smallestStack = 20_000, 2 << 10
	var waiting sync.WaitGroup
	end := make(chan struct{})
	for range goroutines {
		waiting.Go(func() { <-end })
	}
	counted := needed()
	close(end)
	waiting.Wait()
	require.GreaterOrEqual(t, counted, int64(goroutines*smallestStack))
}
