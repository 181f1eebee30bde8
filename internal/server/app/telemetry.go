package app

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/server/telemetry"
)

// wireTraces comes before wireTemporal. Without an endpoint it adds nothing to a call.
func wireTraces(ctx context.Context, a *App) (err error) {
	s := a.Settings
	endpoint := s.TracesURL.Parsed
	if collector := s.Collector.URL.Parsed; endpoint == nil && collector != nil {
		endpoint = collector.JoinPath("v1", "traces")
	}
	if endpoint == nil {
		return s.Collector.Err
	}
	if s.Traces.Err != nil {
		return s.Traces.Err
	}
	a.traces, err = telemetry.NewTraces(ctx, telemetry.TraceConfig{
		URL: endpoint.String(), Headers: s.Traces.Headers, Service: s.Traces.Service, Ratio: s.Traces.Ratio, Version: Version(), Log: a.Log,
	})
	if err != nil {
		return err
	}
	a.OnClose(a.traces.Close)
	a.watchers = append(a.watchers, a.traces.Watch)
	return nil
}

func (a *App) traced(handler http.Handler) http.Handler {
	if a.traces == nil {
		return handler
	}
	return telemetry.Continue(handler)
}

// wireMetrics follows wireHealth and wireTemporal. Without an address it adds nothing to a call.
func wireMetrics(_ context.Context, a *App) error {
	if a.metrics == nil {
		return nil
	}
	a.watchers = append(a.watchers, a.metrics.Watch)
	a.MetricsRoutes = http.NewServeMux()
	a.MetricsRoutes.Handle("GET /metrics", a.metrics)
	a.health.addRoutes(a.MetricsRoutes)
	return nil
}

func (a *App) gauges(ctx context.Context) (all []telemetry.Gauge, err error) {
	s, err := a.Status(ctx)
	if err != nil {
		return nil, err
	}
	tx := a.Engine.Store().Begin(ctx)
	oldest, err := board.Proposals.List(tx, store.Query{States: store.In(lifecycle.ProposalPending), OldestFirst: true, Limit: 1})
	if err != nil {
		return nil, err
	}
	var filed time.Time
	if len(oldest.Items) > 0 {
		filed = oldest.Items[0].CreatedAt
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
	add("unknown_outcomes", float64(s.UnknownOutcomes), "Outside effects that wait for a member to resolve them.")
	add("approved_waiting", float64(s.ApprovedWaiting), "Approved calls that have not begun.")
	add("oldest_approved_waiting_age_seconds", s.longestApprovedWait.Seconds(), "Time since the oldest of them was approved.")
	add("clock_went_back", telemetry.Flag(s.ClockWentBack), "Whether the database's clock went back, and no member has accepted the new time.")
	add("clock_skew_seconds", s.ClockSkew, "The database's clock less this process's.")
	add("database_bytes", float64(s.Database.Bytes), "Size of the database.")
	add("database_growth_bytes_per_day", float64(s.Database.BytesPerDay), "Its growth over the last week, estimated from the number of records.")
	if s.Disk != nil {
		add("disk_free_bytes", float64(s.Disk.Free), "Free space on the embedded database's disk.")
		add("disk_low", telemetry.Flag(s.Disk.low()), "Whether that disk is running out.")
		add("disk_full", telemetry.Flag(s.Disk.Full()), "Whether agents' calls are refused for lack of room.")
	}
	return all, nil
}
