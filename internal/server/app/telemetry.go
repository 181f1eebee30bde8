package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/server/telemetry"
)

// Logger returns a log in the form that LOG_FORMAT and LOG_LEVEL ask for.
func (s Settings) Logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(s["LOG_LEVEL"], "info"))) != nil {
		return nil, errors.New("LOG_LEVEL must be debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: level}); strings.ToLower(s["LOG_FORMAT"]) {
	case "", "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, errors.New("LOG_FORMAT must be text or json")
}

// wireTraces comes before wireTemporal. Without an endpoint it adds nothing to a call.
func wireTraces(ctx context.Context, a *App) error {
	endpoint, err := a.Settings.URL("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
	if endpoint == nil && err == nil {
		if endpoint, err = a.Settings.URL("OTEL_EXPORTER_OTLP_ENDPOINT"); endpoint != nil {
			endpoint = endpoint.JoinPath("v1", "traces")
		}
	}
	if endpoint == nil {
		return err
	}
	config := telemetry.TraceConfig{URL: endpoint.String(), Service: cmp.Or(a.Settings["OTEL_SERVICE_NAME"], "bylaw"), Version: Version(), Log: a.Log}
	if config.Ratio, err = strconv.ParseFloat(cmp.Or(a.Settings["OTEL_TRACES_SAMPLER_ARG"], "1"), 64); err != nil || config.Ratio < 0 || config.Ratio > 1 {
		return errors.New("OTEL_TRACES_SAMPLER_ARG must be the share of traces to keep, from 0 to 1")
	}
	if config.Headers, err = parseHeaders(a.Settings["OTEL_EXPORTER_OTLP_HEADERS"]); err != nil {
		return fmt.Errorf("OTEL_EXPORTER_OTLP_HEADERS %w", err)
	}
	if a.traces, err = telemetry.NewTraces(ctx, config); err != nil {
		return err
	}
	a.OnClose(a.traces.Close)
	a.watchers = append(a.watchers, a.traces.Watch)
	return nil
}

func parseHeaders(text string) (map[string]string, error) {
	headers := map[string]string{}
	for _, pair := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) {
		name, escaped, paired := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !paired || err != nil {
			return nil, errors.New("must be a list such as name=value,other=value")
		}
		headers[strings.TrimSpace(name)] = value
	}
	return headers, nil
}

func (a *App) traced(handler http.Handler) http.Handler {
	if a.traces == nil {
		return handler
	}
	return telemetry.Continue(handler)
}

// wireMetrics follows wireHealth. Without an address it adds nothing to a call.
func wireMetrics(_ context.Context, a *App) error {
	if a.Settings.Get("METRICS_ADDR") == "" {
		return nil
	}
	metrics := telemetry.NewMetrics(a.gauges, a.Log)
	a.watchers = append(a.watchers, metrics.Watch)
	a.MetricsRoutes = http.NewServeMux()
	a.MetricsRoutes.Handle("GET /metrics", metrics)
	a.health.addRoutes(a.MetricsRoutes)
	return nil
}

func (a *App) gauges(ctx context.Context) (all []telemetry.Gauge, err error) {
	s, err := a.Status(ctx)
	if err != nil {
		return nil, err
	}
	tx := a.Engine.Store().Begin(ctx)
	oldest, err := board.Proposals.List(tx, store.Query{States: store.In(lifecycle.ProposalPending), OldestFirst: true, Paging: store.Paging{Limit: 1}})
	if err != nil {
		return nil, err
	}
	var filed time.Time
	if len(oldest.Items) > 0 {
		filed = oldest.Items[0].CreatedAt
	}
	var unknown int
	err = a.Pool.QueryRow(ctx, `select count(*) from items where kind = any($1) and state = 'unknown'`, slices.Collect(maps.Keys(a.Board.Resolvers))).Scan(&unknown)
	if err != nil {
		return nil, err
	}
	age := func(since time.Time) float64 { return max(0, tx.Now.Sub(cmp.Or(since, tx.Now)).Seconds()) }
	add := func(name string, value float64, help string) {
		all = append(all, telemetry.Gauge{Name: name, Help: help, Value: value})
	}
	add("temporal_up", telemetry.Flag(s.TemporalAnswers), "Whether Temporal answers this process.")
	add("paused", telemetry.Flag(s.Paused), "Whether the company is paused.")
	add("ledger_records", float64(s.Records), "Records in the ledger.")
	add("unanchored_records", float64(s.Anchoring.Unanchored), "Records that no anchor covers.")
	add("unanchored_age_seconds", age(s.Anchoring.Since), "Age of the oldest record that no anchor covers.")
	add("anchor_alarm", telemetry.Flag(s.Anchoring.Alarm != ""), "Whether the ledger fails to extend an anchor.")
	add("gap_open", telemetry.Flag(s.Gap != nil), "Whether a gap waits for a member to acknowledge it.")
	add("outbox_backlog", float64(s.Backlog), "Wake-ups that have yet to reach Temporal.")
	add("overdue_items", float64(s.Overdue), "Items that their workflows should have moved on over ten minutes ago.")
	add("pending_posts", float64(s.PendingPosts), "Forum posts that have yet to be delivered.")
	add("failed_posts", float64(s.FailedPosts), "Forum posts that have failed.")
	add("pending_proposals", float64(s.PendingProposals), "Proposals that wait for votes.")
	add("oldest_pending_proposal_age_seconds", age(filed), "Age of the oldest proposal that waits for votes.")
	add("unknown_outcomes", float64(unknown), "Outside effects that wait for a member to resolve them.")
	return all, nil
}
