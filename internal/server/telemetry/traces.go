// Package telemetry reports on a running bylaw to Prometheus and OpenTelemetry.
// It reports names, codes and numbers, and never what an agent wrote.
package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	temporalotel "go.temporal.io/sdk/contrib/opentelemetry"
	"go.temporal.io/sdk/interceptor"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/outgoing"
	"github.com/bylaw/bylaw/internal/server/telemetry/traceparent"
)

const flushTimeout = 3 * time.Second

// TraceConfig says where spans go, over OTLP and HTTP.
type TraceConfig struct {
	URL              string
	Headers          map[string]string
	Service, Version string
	// Ratio is the share of traces that are kept.
	Ratio float64
	Log   *slog.Logger
}

// Traces sends spans in the background, and drops them rather than slow a call.
type Traces struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// NewTraces connects when it first has spans to send.
func NewTraces(ctx context.Context, config TraceConfig) (*Traces, error) {
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(config.URL), otlptracehttp.WithHeaders(config.Headers))
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { config.Log.Warn("traces were dropped", "error", outgoing.Cause(err)) }))
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter),
		// By the trace's id alone: every process then agrees, whatever flag a caller sent.
		sdktrace.WithSampler(sdktrace.TraceIDRatioBased(config.Ratio)),
		sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", config.Service), attribute.String("service.version", config.Version))),
	)
	return &Traces{provider, provider.Tracer("bylaw")}, nil
}

// Close sends what is left, briefly.
func (t *Traces) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // the error handler has said so
}

// Watch is the govern.Watcher that gives each action a span.
func (t *Traces) Watch(ctx context.Context, name string, step bool) (context.Context, func(govern.Answer)) {
	kind := trace.SpanKindServer
	if step {
		kind = trace.SpanKindInternal
	}
	ctx, span := t.tracer.Start(ctx, name, trace.WithSpanKind(kind))
	return ctx, func(answer govern.Answer) {
		outcome := answer.Outcome()
		span.SetAttributes(attribute.String("bylaw.outcome", outcome), attribute.Int("bylaw.class", answer.Class), attribute.Int64("bylaw.audit_id", answer.AuditID))
		if answer.Failure != nil || outcome == string(govern.Internal) || outcome == string(govern.Busy) {
			span.SetStatus(codes.Error, outcome)
		}
		span.End()
	}
}

// Interceptor carries traces through Temporal, from a start or signal to each activity.
func (t *Traces) Interceptor() (interceptor.Interceptor, error) {
	return temporalotel.NewTracingInterceptor(temporalotel.TracerOptions{Tracer: t.tracer, DisableBaggage: true, AllowInvalidParentSpans: true})
}

// Continue makes a request's spans part of its caller's trace.
func Continue(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(traceparent.Resume(r.Context(), r.Header.Get(traceparent.Header))))
	})
}
