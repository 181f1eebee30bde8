package govern

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/server/memory"
)

const (
	// progressInterval is well within the time that any client lets a call stay silent.
	progressInterval = 10 * time.Second
	// largeCallWait is how long a held call may keep its memory while another needs it.
	largeCallWait = 2 * time.Second
	// lateCancellation is how long after hanging up a caller can still cancel. Many clients do both at once.
	lateCancellation = time.Second
)

// awaitBoard waits, outside any attempt, until a pending call has its answer or its time is up.
// Each time that its proposal has moved, the call goes through the whole pipeline again.
func (e *Engine) awaitBoard(ctx context.Context, token string, action *Action, answer Answer) Answer {
	deadline := time.Now().Add(action.Wait)
	waiting, stop := context.WithDeadline(ctx, deadline)
	defer stop()
	defer context.AfterFunc(e.drain.begun, stop)()
	progress := &waitProgress{listen: ListenerOf(ctx)}

	for answer.isPending() && ctx.Err() == nil {
		pending := answer.Refusal
		stopReporting := progress.report(pending)
		// A large call that is in another's way is told to come again.
		resume := memory.Idle(ctx, largeCallWait, stop)
		still := e.parts.Approvals.Await(waiting, e.store.Begin(waiting), pending, pending.blocked)
		resume()
		stopReporting()
		if still != nil {
			answer.Refusal = still
			break
		}
		again := *action
		again.awaited, again.Wait = pending.ProposalID, max(0, time.Until(deadline))
		answer = e.callOnce(progress.resume(ctx), token, &again)
		if waiting.Err() != nil {
			break
		}
	}
	if answer.isPending() && ctx.Err() != nil {
		return e.leave(ctx, token, answer)
	}
	return answer
}

// leave ends the wait of a caller who has hung up or cancelled.
func (e *Engine) leave(ctx context.Context, token string, answer Answer) Answer {
	cancellable, stop := WithoutHangUp(ctx)
	defer stop()
	id, err := e.parts.Authenticator.Authenticate(e.store.Begin(context.WithoutCancel(ctx)), token)
	if err != nil {
		return answer
	}
	note := func(name string, cancelled bool) {
		// If this fails, the proposal only stays open.
		e.doAs(ctx, id, name, func(c *Call) error { return e.parts.Approvals.Leave(c, answer.Refusal, cancelled) })
	}
	if !isCancelled(ctx) {
		note("wait_ended", false)
		select {
		case <-cancellable.Done():
		case <-time.After(lateCancellation):
			return answer
		}
	}
	note("wait_cancelled", true)
	return Answer{AuditID: answer.AuditID, Failure: &Failure{Code: "CANCELLED", Message: "the caller cancelled its wait for proposal " + answer.Refusal.ProposalID}}
}

// waitProgress tells a caller that its call is alive. MCP wants each report's number above the last.
type waitProgress struct {
	listen func(Update)
	sent   float64
}

// report reports at once and then at intervals, until stop has returned.
func (p *waitProgress) report(pending *Refusal) (stop func()) {
	if p.listen == nil {
		return func() {}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(progressInterval); ; {
			p.listen(Update{Progress: p.sent, Message: "Waiting for proposal " + pending.ProposalID + ": " + pending.Reason})
			p.sent++
			select {
			case <-stopping:
				return
			case <-ticks:
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// resume has the effect's own reports go on from those of the wait.
func (p *waitProgress) resume(ctx context.Context) context.Context {
	if p.listen == nil {
		return ctx
	}
	sent := p.sent
	return WithListener(ctx, func(update Update) {
		update.Progress += sent
		if update.Total > 0 {
			update.Total += sent
		}
		p.listen(update)
	})
}
