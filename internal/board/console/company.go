package console

import (
	"errors"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox"
)

// recent is how many of the latest payments and posts the page shows.
const recent = 8

type companyView struct {
	Charts   []chart
	Budgets  []*payments.Balance
	Payments []*payments.Payment
	Rocks    []*work.Rock
	Overdue  []*work.Handoff
	Posts    []*outbox.Message
	Outbox   outbox.Status
	// Cut is set if a list that should be whole did not fit.
	Cut bool
}

func (v *visit) companyPage() (page, error) {
	shown := &companyView{}
	whole, latest := store.Query{OldestFirst: true, Limit: listed}, store.Query{Limit: recent}
	inStates := func(states ...string) store.Query { query := whole; query.States = states; return query }

	metrics, metricsErr := work.Metrics.List(v.Tx, whole)
	budgets, budgetsErr := payments.Budgets.List(v.Tx, whole)
	paid, paymentsErr := payments.Payments.List(v.Tx, latest)
	open, openErr := work.Rocks.List(v.Tx, inStates("on_track", "off_track"))
	finished := inStates("done")
	finished.Parent = string(work.QuarterOf(v.Now))
	done, doneErr := work.Rocks.List(v.Tx, finished)
	overdue, overdueErr := work.Handoffs.List(v.Tx, inStates(string(lifecycle.HandoffOverdue)))
	posts, postsErr := outbox.Posts.List(v.Tx, latest)
	var balancesErr, outboxErr error
	shown.Budgets, balancesErr = payments.Balances(v.Call, budgets.Items...)
	shown.Outbox, outboxErr = outbox.ReadStatus(v.Call)
	if err := errors.Join(metricsErr, budgetsErr, paymentsErr, openErr, doneErr, overdueErr, postsErr, balancesErr, outboxErr); err != nil {
		return page{}, err
	}

	for _, metric := range metrics.Items {
		shown.Charts = append(shown.Charts, drawChart(metric))
	}
	shown.Payments, shown.Rocks, shown.Overdue, shown.Posts = paid.Items, append(open.Items, done.Items...), overdue.Items, posts.Items
	shown.Cut = metrics.NextCursor+budgets.NextCursor+open.NextCursor+done.NextCursor+overdue.NextCursor != ""
	return page{Template: "company", Section: "company", Title: "Company", Body: shown}, nil
}
