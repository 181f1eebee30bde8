package console

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

func init() {
	register(kind[runs.Run]{
		Table: &runs.Runs, Name: "run", Plural: "runs", Icon: "agent", Section: "agents", Owner: bySeat("Seat"),
		Entry: (*visit).runEntry, Page: (*visit).showRun,
	})
}

func (v *visit) runEntry(r *runs.Run) (entry, error) {
	return entry{
		Headline: line(fmt.Sprintf("%s ran for %s", label(r.Seat), strings.ToLower(label(r.Cause())))),
		By:       v.name(authority.Seat(r.Seat)) + ", " + line(runCost(r.RunCost)), At: cmp.Or(r.EndedAt, r.StartedAt), Status: stateOf(r.State),
	}, nil
}

func runCost(cost authority.RunCost) string {
	var parts []string
	if !cost.USD.IsZero() {
		parts = append(parts, amount(cost.USD)+" USD")
	}
	if cost.Tokens > 0 {
		parts = append(parts, count(cost.Tokens)+" tokens")
	}
	return cmp.Or(strings.Join(parts, " and "), "no cost reported")
}

func (v *visit) showRun(r *runs.Run, it *item) error {
	it.workflow = runs.Workflow
	it.moment("Started", r.StartedAt)
	it.fact("Cost", line(runCost(r.RunCost)))
	for i, attempt := range r.Attempts {
		it.fact(fmt.Sprintf("Attempt %d", i+1), attemptWords(attempt))
	}
	it.moment("Next attempt", r.RetryAt)
	it.fact("Runner’s key", line(r.Last().Who))
	for _, n := range r.News {
		if _, err := v.Describe(n.ItemID); err != nil {
			continue // it has no page
		}
		if err := v.addLink(it, "News", n.ItemID); err != nil {
			return err
		}
	}
	days, err := runs.Today(v.Call)
	for _, day := range days {
		if day.Seat != r.Seat {
			continue
		}
		it.fact("The seat today", linkTo(listURL(runs.Runs.Kind, store.Query{Owner: r.Seat}), line(fmt.Sprintf("%d of %d runs, %s of %s USD, %s of %s tokens",
			day.Used.Attempts, day.Limits.PerDay, amount(day.Used.USD), amount(day.Limits.CostPerDay), count(day.Used.Tokens), count(day.Limits.TokensPerDay)))))
		if day.LimitReached != "" {
			it.Alerts = append(it.Alerts, line("This seat is not started again today: it has reached "+day.LimitReached+"."))
		}
	}
	return err
}

func attemptWords(a *runs.Attempt) template.HTML {
	if a.Outcome == "" {
		return "Under way. It times out " + when(a.Grant.ExpiresAt) + "."
	}
	took := a.EndedAt.Sub(a.Grant.IssuedAt).Round(time.Second)
	return line(fmt.Sprintf("After %v, %s: %s", took, cmp.Or(a.Ending(), "it succeeded"), runCost(a.RunCost)))
}
