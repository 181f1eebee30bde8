package govern

import (
	"context"
	"sync"
	"time"
)

// drain lets a process that is stopping finish the approved outside effects that it has begun,
// since one that is cut off ends as unknown and takes a member to resolve.
type drain struct {
	begun context.Context //nolint:containedctx // ends when the process begins to stop
	begin context.CancelFunc

	mu      sync.Mutex // orders begin and additions to running
	running sync.WaitGroup
}

func newDrain() *drain {
	d := &drain{}
	d.begun, d.begin = context.WithCancel(context.Background())
	return d
}

// admitEffect counts the call as running until it ends, or refuses it in a process that is stopping.
func (c *Call) admitEffect() error {
	d := c.engine.drain
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.shared.draining {
		return nil
	}
	if d.begun.Err() != nil {
		return Refuse(Busy, "this process is stopping").WithHint("Nothing was sent. Call again.")
	}
	d.running.Add(1)
	c.shared.draining = true
	return nil
}

// Drain answers the calls that wait for the board, begins no more approved outside
// effects, and returns once those under way have reported or ctx has ended.
func (e *Engine) Drain(ctx context.Context) {
	e.drain.mu.Lock()
	e.drain.begin()
	e.drain.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		e.drain.running.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

// Stopping is closed once Drain has begun.
func (e *Engine) Stopping() <-chan struct{} { return e.drain.begun.Done() }

// UntilStopping bounds a wait, which also ends when the process begins to stop.
func (c *Call) UntilStopping(ctx context.Context, wait time.Duration) (context.Context, context.CancelFunc) {
	return c.engine.UntilStopping(ctx, wait)
}

// UntilStopping is Call.UntilStopping for a wait outside any call.
func (e *Engine) UntilStopping(ctx context.Context, wait time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	stop := context.AfterFunc(e.drain.begun, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
