package console

import (
	"errors"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox"
)

type companyView struct {
	PlanID  string
	Plan    []fact
	Charts  []chart
	Budgets []*payments.Balance
	// MoreMetrics and MoreBudgets are set if some did not fit.
	MoreMetrics, MoreBudgets                bool
	Payments, Rocks, Issues, Overdue, Posts listing
	Income, Memos                           listing
	Outbox                                  outbox.Status
}

// shownSums bounds the charts, and the budgets.
const shownSums = 24

func (v *visit) companyPage() (page, error) {
	shown := &companyView{}
	var failures []error
	preview := func(title, kind string, query store.Query) listing {
		found, err := v.preview(title, kind, query)
		failures = append(failures, err)
		return found
	}
	shown.Payments = preview("Latest payments", payments.Payments.Kind, store.Query{})
	shown.Income = preview("Latest income", payments.Incomes.Kind, store.Query{})
	shown.Memos = preview("The sentinel’s memos", sentinel.Memos.Kind, store.Query{})
	shown.Rocks = preview("This quarter’s rocks", work.Rocks.Kind, store.Query{Parent: string(work.QuarterOf(v.Now))})
	shown.Issues = preview("Open issues", work.Issues.Kind, store.Query{States: store.In(work.IssueOpen)})
	shown.Overdue = preview("Overdue handoffs", work.Handoffs.Kind, store.Query{States: store.In(lifecycle.HandoffOverdue)})
	shown.Posts = preview("Latest forum posts", outbox.Posts.Kind, store.Query{})
	if err := errors.Join(append(failures, v.addSums(shown))...); err != nil {
		return page{}, err
	}
	plan, err := work.CurrentVTO(v.Call, govern.NoInput{})
	if err != nil {
		return page{}, err
	}
	shown.PlanID = plan.ID
	shown.Plan, err = planFacts(plan)
	return page{Template: "company", Section: "company", Title: "Company", Body: shown}, err
}

func (v *visit) addSums(shown *companyView) error {
	first := store.Query{OldestFirst: true, Limit: shownSums}
	metrics, metricsErr := work.Metrics.List(v.Tx, first)
	for _, metric := range metrics.Items {
		shown.Charts = append(shown.Charts, drawChart(metric))
	}
	budgets, budgetsErr := payments.Budgets.List(v.Tx, first)
	shown.MoreMetrics, shown.MoreBudgets = metrics.NextCursor != "", budgets.NextCursor != ""
	var balancesErr, outboxErr error
	shown.Budgets, balancesErr = payments.Balances(v.Call, budgets.Items...)
	shown.Outbox, outboxErr = outbox.ReadStatus(v.Call)
	return errors.Join(metricsErr, budgetsErr, balancesErr, outboxErr)
}
