// Package traceparent carries a trace as one line of text, for where no request
// carries it: from a call, through its outbox row, to the relay.
package traceparent

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Header is the line's name in HTTP.
const Header = "traceparent"

// Of returns the W3C traceparent of a context, or "" if it is not being traced.
func Of(ctx context.Context) string {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}

// Resume returns a context whose spans belong to that trace, if it is one.
func Resume(ctx context.Context, parent string) context.Context {
	if parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Header: parent})
}
