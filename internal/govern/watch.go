package govern

import (
	"context"
	"slices"
)

// A Watcher is told that an action begins, and returns the context that it runs
// in and what to tell of its answer. The name is never text that a caller chose.
// A step is anything but a tool: a workflow's, a member's or an operator's.
type Watcher func(ctx context.Context, name string, step bool) (context.Context, func(Answer))

// commit calls attempt, and tells the watchers when it begins and ends.
func (e *Engine) commit(ctx context.Context, template Call, decide Hook) Answer {
	if len(e.parts.Watchers) == 0 {
		return e.attempt(ctx, template, decide)
	}
	name := template.Name
	if template.Tool == nil && !template.internal {
		name = "unknown"
	}
	ends := make([]func(Answer), len(e.parts.Watchers))
	for i, watch := range e.parts.Watchers {
		ctx, ends[i] = watch(ctx, name, template.internal)
	}
	answer := e.attempt(ctx, template, decide)
	for _, end := range slices.Backward(ends) {
		end(answer)
	}
	return answer
}
