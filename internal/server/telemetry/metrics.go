package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.temporal.io/sdk/client"
	temporalotel "go.temporal.io/sdk/contrib/opentelemetry"

	"github.com/bylaw/bylaw/internal/govern"
)

const (
	namespace = "bylaw"
	// scrapeTimeout is within the 10 seconds that Prometheus waits by default.
	scrapeTimeout = 8 * time.Second
)

// Gauge is one number about the company, as it stands when Prometheus asks.
type Gauge struct {
	Name, Help string
	Value      float64
}

// Flag is the value of a gauge that says yes or no.
func Flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// Metrics counts one process's actions, and serves them with the company's gauges.
type Metrics struct {
	http.Handler
	registry     *prometheus.Registry
	calls, steps *prometheus.CounterVec
	duration     *prometheus.HistogramVec
}

// NewMetrics calls read at each scrape.
func NewMetrics(read func(context.Context) ([]Gauge, error), log *slog.Logger) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{read, log})
	with := promauto.With(registry)
	return &Metrics{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}),
		registry: registry,
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "calls_total", Help: "Tool calls, by outcome: OK, FAILED or a refusal's code.",
		}, []string{"tool", "outcome"}),
		steps: with.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "steps_total", Help: "Workflows' steps, and members' and operators' requests, by outcome.",
		}, []string{"step", "outcome"}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "call_duration_seconds", Help: "From a parsed call to its durable answer.",
			Buckets: prometheus.ExponentialBuckets(0.001, 3, 10),
		}, []string{"tool"}),
	}
}

// Temporal returns a handler that adds the Temporal SDK's metrics to the others.
func (m *Metrics) Temporal(log *slog.Logger) (client.MetricsHandler, error) {
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(m.registry), otelprometheus.WithoutScopeInfo(), otelprometheus.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	// The default buckets are for milliseconds, and the SDK reports seconds.
	inSeconds := metric.NewView(metric.Instrument{Kind: metric.InstrumentKindHistogram},
		metric.Stream{Aggregation: metric.AggregationExplicitBucketHistogram{Boundaries: prometheus.ExponentialBuckets(0.001, 3, 12)}})
	return temporalotel.NewMetricsHandler(temporalotel.MetricsHandlerOptions{
		Meter:   metric.NewMeterProvider(metric.WithReader(exporter), metric.WithView(inSeconds)).Meter("temporal"),
		OnError: func(err error) { log.Warn("a Temporal metric was dropped", "error", err) },
	}), nil
}

// Watch is the govern.Watcher that counts and times actions.
func (m *Metrics) Watch(ctx context.Context, name string, step bool) (context.Context, func(govern.Answer)) {
	began := time.Now()
	return ctx, func(answer govern.Answer) {
		if step {
			m.steps.WithLabelValues(name, answer.Outcome()).Inc()
			return
		}
		m.calls.WithLabelValues(name, answer.Outcome()).Inc()
		m.duration.WithLabelValues(name).Observe(time.Since(began).Seconds())
	}
}

type gauges struct {
	read func(context.Context) ([]Gauge, error)
	log  *slog.Logger
}

// Describe says nothing, which lets Collect leave out what it cannot read.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(into chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	all, err := g.read(ctx)
	if err != nil {
		g.log.Warn("could not read the company's metrics", "error", err)
	}
	for _, gauge := range append(all, Gauge{"database_up", "Whether this process can read the company, and has its ledger key.", Flag(err == nil)}) {
		into <- prometheus.MustNewConstMetric(prometheus.NewDesc(namespace+"_"+gauge.Name, gauge.Help, nil, nil), prometheus.GaugeValue, gauge.Value)
	}
}
