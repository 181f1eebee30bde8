package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/host"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/mcp/gateway"
)

const (
	healthTimeout = 3 * time.Second
	// overdueAfter leaves a workflow time for a slow step, and the sweep time to restart it.
	overdueAfter = 10 * time.Minute
	maxClockSkew = 30 * time.Second
)

// Status is how the company stands.
type Status struct {
	// Healthy is false if a part that should answer does not.
	Healthy          bool   `json:"healthy"`
	LedgerID         string `json:"ledger_id"`
	Records          int64  `json:"records"`
	Paused           bool   `json:"paused"`
	Members          int    `json:"members"`
	PendingProposals int    `json:"pending_proposals"`
	PendingPosts     int    `json:"pending_posts"`
	FailedPosts      int    `json:"failed_posts"`
	TemporalAnswers  bool   `json:"temporal_answers"`
	// Backlog counts wake-ups that have yet to reach Temporal.
	Backlog int `json:"backlog"`
	// Overdue counts items that their workflows have failed to move on.
	Overdue   int               `json:"overdue"`
	Anchoring *anchoring.Status `json:"anchoring"`
	// UnknownOutcomes wait for a member to resolve them.
	UnknownOutcomes int `json:"unknown_outcomes"`
	// ApprovedWaiting counts approved proposals whose action has not begun.
	ApprovedWaiting int `json:"approved_waiting"`
	// ClockWentBack is set until a member has accepted the new time.
	ClockWentBack bool `json:"clock_went_back"`
	// ClockSkew is the database's clock less this machine's.
	ClockSkew float64     `json:"clock_skew_seconds"`
	Database  ledger.Size `json:"database"`
	// Disk is nil unless the database is the embedded one.
	Disk      *DiskStatus      `json:"disk,omitzero"`
	Upstreams []gateway.Health `json:"upstreams,omitempty"`
	Hooks     []host.Contact   `json:"hooks,omitempty"`
	// Gap waits for a member to acknowledge it.
	Gap *authority.Gap `json:"gap,omitzero"`
	// Notes says all of it, and what features add, in words.
	Notes []Note `json:"notes"`

	longestApprovedWait time.Duration
}

// Note is one line of a Status.
type Note struct {
	Topic string `json:"topic"`
	Text  string `json:"text"`
	// Attention marks what a person should look into.
	Attention bool `json:"attention,omitzero"`
}

// Say adds a note.
func (s *Status) Say(topic string, attention bool, format string, values ...any) {
	s.Notes = append(s.Notes, Note{Topic: topic, Text: fmt.Sprintf(format, values...), Attention: attention})
}

// reportClock must be given a head that was read just now.
func (s *Status) reportClock(head ledger.Head, step *authority.ClockStep) {
	skew := time.Until(head.Now).Round(time.Second)
	s.ClockSkew, s.ClockWentBack = skew.Seconds(), head.ClockBehind() || step != nil
	if head.ClockBehind() {
		s.Say("clock", true, "the database's clock is %s behind the last record, so the next call pauses the company; check that clock", head.At.Sub(head.Now).Round(time.Second))
	} else if step != nil {
		s.Say("clock", true, "%s; if it is right now, `bylaw board resume`", step)
	}
	if skew.Abs() > maxClockSkew {
		s.Say("clock", true, "the database's clock and this machine's are %s apart, and every deadline follows the database's; set both right", skew.Abs())
	}
}

// Status reads how the company stands. It records nothing.
func (a *App) Status(ctx context.Context) (*Status, error) {
	view, err := a.Engine.View(ctx)
	if err != nil {
		return nil, err
	}
	head, err := ledger.ReadHead(ctx, a.Pool)
	if err != nil {
		return nil, err
	}
	s := &Status{Healthy: true, LedgerID: head.LedgerID, Records: head.Size, Paused: view.Company.Paused, Members: len(view.Policy.Board.Members)}
	s.reportClock(head, view.Company.ClockStep)
	if s.PendingProposals, err = board.Proposals.Count(view.Tx, string(lifecycle.ProposalPending)); err != nil {
		return nil, err
	}
	if s.Backlog, err = ledger.CountWakes(ctx, a.Pool); err != nil {
		return nil, err
	}

	if err := ledger.CheckWritable(ctx, a.Pool); err != nil {
		s.Healthy = false
		s.Say("database", true, "%v, so every call is refused; make it writable, or point DATABASE_URL at the primary", err)
	}
	if s.Paused {
		s.Say("company", true, "paused since %s%s; `bylaw board resume` ends the pause", view.Company.PausedAt.Format(time.RFC3339), pausers(view.Company))
	} else {
		s.Say("company", false, "not paused")
	}
	if s.Members == 0 {
		s.Say("board", true, "unclaimed, so nothing that needs it can run; pending proposals: %d", s.PendingProposals)
	} else {
		s.Say("board", false, "members: %d; pending proposals: %d", s.Members, s.PendingProposals)
	}
	s.Say("ledger", false, "%d records (id %s)", s.Records, s.LedgerID)

	healthCtx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if _, err := a.Temporal.CheckHealth(healthCtx, &client.CheckHealthRequest{}); err != nil {
		s.Healthy = false
		s.Say("workflows", true, "Temporal does not answer, so approved work waits until it is back; wake-ups waiting: %d", s.Backlog)
	} else {
		s.TemporalAnswers = true
		s.Say("workflows", false, "Temporal answers; wake-ups waiting: %d", s.Backlog)
	}
	overdue, err := view.Overdue(overdueAfter)
	if err != nil {
		return nil, err
	}
	s.Overdue = len(overdue)
	if s.Overdue > 0 {
		s.Say("workflows", true, "items that are over %.0f minutes overdue: %d (%s); see that a worker runs, then the log and the Temporal UI, "+
			"where a workflow that you terminate starts afresh", overdueAfter.Minutes(), s.Overdue, firstOf(overdue))
	}
	if err := errors.Join(a.reportUnknown(ctx, s), reportApproved(view, s)); err != nil {
		return nil, err
	}
	for _, report := range a.Reports {
		if err := report(ctx, s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func pausers(company govern.Company) (words string) {
	for _, pauser := range company.PausedBy {
		words += "; " + strings.TrimSuffix(pauser.Words().String(), ".")
	}
	return words
}
