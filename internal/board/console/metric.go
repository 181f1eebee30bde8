package console

import (
	"html/template"
	"strings"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func init() {
	register(kind[work.Metric]{
		Table: &work.Metrics, Name: "metric", Plural: "metrics", Icon: "company", Section: "company", Owner: bySeat("Owner"),
		Entry: func(_ *visit, m *work.Metric) (entry, error) {
			e := entry{Headline: quoted(m.Name), By: sentence("%s · target: ", m.Owner) + target(m), Status: stateOf(m.State)}
			if len(m.History) > 0 {
				e.By, e.At = quantity(m.History[0].Value, m)+" · "+e.By, m.History[0].ReportedAt
			}
			return e, nil
		},
		Page: (*visit).showMetric,
	})
	register(kind[work.Report]{
		Table: &work.Reports, Name: "reading", Plural: "readings", Icon: "company", Section: "company",
		Parent: byItem("Metric", &work.Metrics, func(m *work.Metric) string { return m.Name }),
		Entry:  (*visit).readingEntry,
		Page: func(v *visit, r *work.Report, it *item) error {
			it.fact("Reported by", v.nameOf(r.ReportedBy)+", "+when(r.ReportedAt))
			it.fact("Target then", line(number(r.Target)))
			it.text("Note", r.Note)
			return v.addLink(it, "Metric", r.MetricID)
		},
	})
}

func quantity(value float64, m *work.Metric) template.HTML {
	return line(strings.TrimSpace(number(value) + " " + m.Unit))
}

func target(m *work.Metric) template.HTML {
	return line(strings.ReplaceAll(m.Direction, "_", " ")) + " " + quantity(m.Target, m)
}

func (v *visit) showMetric(m *work.Metric, it *item) error {
	it.Template, it.Detail = "metric", drawChart(m)
	it.fact("Owner", line(m.Owner))
	it.fact("Target", target(m))
	it.text("What it measures", m.Description)
	if err := v.addLink(it, "Its last issue", m.IssueID); err != nil {
		return err
	}
	return v.addListing(it, "Readings", work.Reports.Kind, store.Query{Parent: m.ID})
}

func (v *visit) readingEntry(r *work.Report) (entry, error) {
	m, err := work.Metrics.Get(v.Tx, r.MetricID)
	if err != nil {
		return entry{}, err
	}
	outcome := work.MetricOffTarget
	if r.OnTarget {
		outcome = work.MetricOnTarget
	}
	return entry{
		Headline: quantity(r.Value, m) + " in " + line(r.Period), By: quoted(m.Name) + " · " + v.nameOf(r.ReportedBy), At: r.ReportedAt,
		Status: status{Outcome: outcome, Words: label(outcome)},
	}, nil
}
