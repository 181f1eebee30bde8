package work

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

func init() { register(metricDefine, metricReport, scorecardGet) }

// The states of a Metric.
const (
	MetricUnreported = "unreported"
	MetricOnTarget   = "on_target"
	MetricOffTarget  = "off_target"
)

// metricSource, with a metric's id, is the source of the issue that it opens.
const metricSource = "metric:"

// recentReadings is a quarter of weekly reports.
const recentReadings = 13

// Metric is one line of the scorecard.
type Metric struct {
	ID          string  `json:"id"`
	State       string  `json:"state"`
	Name        string  `json:"name"`
	Description string  `json:"description,omitzero"`
	Owner       string  `json:"owner"`
	Target      float64 `json:"target"`
	Direction   string  `json:"direction"`
	Unit        string  `json:"unit,omitzero"`
	// IssueID is the last issue that the metric opened.
	IssueID string `json:"issue_id,omitzero"`
	// History holds the readings of the latest periods, the latest first. Reports has them all.
	History []Reading `json:"history"`
}

// Reading is one reported value, with the target that it was held against.
type Reading struct {
	Value      float64   `json:"value"`
	Period     string    `json:"period"`
	Target     float64   `json:"target"`
	OnTarget   bool      `json:"on_target"`
	Note       string    `json:"note,omitzero"`
	ReportedBy string    `json:"reported_by"`
	ReportedAt time.Time `json:"reported_at"`
}

// Report is a Reading as an item of its own.
type Report struct {
	ID       string `json:"id"`
	MetricID string `json:"metric_id"`
	Reading
}

// Metrics holds the scorecard, by owner.
var Metrics = store.Table[Metric]{
	Kind: "metric", States: []string{MetricUnreported, MetricOnTarget, MetricOffTarget},
	Index: func(m *Metric) store.Meta { return store.Meta{ID: m.ID, State: m.State, Owner: m.Owner} },
}

// Reports holds every reading, with its metric as the parent.
var Reports = store.Table[Report]{
	Kind:  "metric_report",
	Index: func(r *Report) store.Meta { return store.Meta{ID: r.ID, Parent: r.MetricID} },
}

func (m *Metric) meets(value float64) bool {
	if m.Direction == "at_most" {
		return value <= m.Target
	}
	return value >= m.Target
}

// judge orders the history, and sets the state by its latest period.
func (m *Metric) judge() {
	m.History = latestPeriodFirst(m.History)
	m.History = m.History[:min(len(m.History), recentReadings)]
	switch {
	case len(m.History) == 0:
		m.State = MetricUnreported
	case m.meets(m.History[0].Value):
		m.State = MetricOnTarget
	default:
		m.State = MetricOffTarget
	}
}

type metricDefineInput struct {
	Name        string  `json:"name" max:"100"`
	Owner       string  `json:"owner" max:"32" doc:"The seat that reports it."`
	Target      float64 `json:"target"`
	Direction   string  `json:"direction" enum:"at_least,at_most" doc:"Which side of the target is good."`
	Unit        string  `json:"unit,omitzero" max:"32"`
	Description string  `json:"description,omitzero" max:"2000" doc:"How it is measured."`
}

var metricDefine = govern.Define(govern.Spec{
	Name: "metric_define", MembersMayPropose: true, Overwrites: true, Replaces: true, DerivedFields: []string{"state", "history"},
	Explain:     govern.Means("plan", "Put %s on the scorecard", "name", ""),
	Description: "Put a number on the scorecard, with an owner and a target. Defining a name again changes it and keeps its history.",
}, func(c *govern.Call, in metricDefineInput) (*Metric, error) {
	if err := checkSeat(c, "owner", in.Owner); err != nil {
		return nil, err
	}
	id := govern.IDOfName(&Metrics, in.Name)
	metric, err := Metrics.Find(c.Tx, id)
	if err != nil {
		return nil, err
	}
	metric = cmp.Or(metric, &Metric{ID: id})
	metric.Name, metric.Owner, metric.Target, metric.Direction = in.Name, in.Owner, in.Target, in.Direction
	metric.Unit, metric.Description = cmp.Or(in.Unit, metric.Unit), cmp.Or(in.Description, metric.Description)
	metric.judge()
	c.About(id)
	return metric, Metrics.Put(c.Tx, metric)
})

type metricReportInput struct {
	Metric string  `json:"metric" max:"100" doc:"The metric's name or id."`
	Value  float64 `json:"value"`
	Period string  `json:"period,omitzero" max:"32" doc:"Such as 2030-W05, 2030-01, 2030-Q1 or a date; this week if left out."`
	Note   string  `json:"note,omitzero" max:"500" doc:"Where the value came from."`
}

type metricReportResult struct {
	Report
	Metric string `json:"metric"`
	State  string `json:"state"`
	// IssueID is the metric's open issue, if this value is off target.
	IssueID string `json:"issue_id,omitzero"`
}

var metricReport = govern.Define(govern.Spec{
	Name: "metric_report",
	Description: "Report a metric's value for a period. For its owner and the integrator. " +
		"If the latest period is off target, an issue opens.",
}, func(c *govern.Call, in metricReportInput) (*metricReportResult, error) {
	metric, err := govern.GetNamed(c, &Metrics, in.Metric, "scorecard_get")
	if err != nil {
		return nil, err
	}
	c.About(metric.ID)
	if err := requireOwner(c, metric.Owner, "report this metric"); err != nil {
		return nil, err
	}
	year, week := c.Now.UTC().ISOWeek()
	reading := Reading{
		Value: in.Value, Period: cmp.Or(in.Period, fmt.Sprintf("%d-W%02d", year, week)), Note: in.Note,
		Target: metric.Target, OnTarget: metric.meets(in.Value), ReportedBy: c.Caller().String(), ReportedAt: c.Now,
	}
	metric.History = slices.Insert(metric.History, 0, reading)
	metric.judge()

	result := &metricReportResult{Report: Report{store.NewID(), metric.ID, reading}, Metric: metric.Name, State: metric.State}
	if !reading.OnTarget && metric.History[0] == reading {
		if err := metric.ensureIssue(c, reading); err != nil {
			return nil, err
		}
		result.IssueID = metric.IssueID
	}
	return result, errors.Join(Reports.Insert(c.Tx, &result.Report), Metrics.Put(c.Tx, metric))
})

func (m *Metric) ensureIssue(c *govern.Call, reading Reading) error {
	last, err := Issues.Find(c.Tx, m.IssueID)
	if err != nil || last != nil && last.State == IssueOpen {
		return err
	}
	quantity := func(value float64) string {
		return strings.TrimSpace(printable.Number(value) + " " + m.Unit)
	}
	issue, err := OpenIssue(c, NewIssue{
		Title: "Off target: " + m.Name,
		Description: fmt.Sprintf("%s, which %s owns, was %s in %s. Its target is %s %s.",
			m.Name, m.Owner, quantity(reading.Value), reading.Period, strings.ReplaceAll(m.Direction, "_", " "), quantity(m.Target)),
		SourceRef: metricSource + m.ID, Owner: policy.IntegratorSeat,
	})
	if err == nil {
		m.IssueID = issue.ID
	}
	return err
}

type scorecardInput struct {
	Metric string `json:"metric,omitzero" max:"100" doc:"A name or id, for pages of its history."`
	State  string `json:"state,omitzero" enum:"unreported,on_target,off_target"`
	Owner  string `json:"owner,omitzero" max:"32"`
	store.Paging
}

var scorecardGet = govern.Define(govern.Spec{
	Name: "scorecard_get", Read: true,
	Description: "Get each metric with its target, state and last 13 values.",
}, func(c *govern.Call, in scorecardInput) (page store.Page[Metric], err error) {
	if in.Metric == "" {
		return Metrics.List(c.Tx, store.Query{Paging: in.Paging, States: store.In(in.State), Owner: in.Owner, OldestFirst: true})
	}
	metric, err := govern.GetNamed(c, &Metrics, in.Metric, "scorecard_get")
	if err != nil {
		return page, err
	}
	in.Limit = cmp.Or(in.Limit, recentReadings)
	reports, err := Reports.List(c.Tx, store.Query{Paging: in.Paging, Parent: metric.ID})
	metric.History = nil
	for _, report := range reports.Items {
		metric.History = append(metric.History, report.Reading)
	}
	metric.History = latestPeriodFirst(metric.History)
	return store.Page[Metric]{Items: []*Metric{metric}, NextCursor: reports.NextCursor}, err
})
