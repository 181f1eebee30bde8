package sample

import (
	"fmt"
	"time"
)

// steps describes a company that sells uptime monitoring to small online shops.
func steps(now time.Time) []step {
	inDays := func(days int) time.Time { return now.AddDate(0, 0, days).Truncate(time.Hour) }
	titled := func(seat, tool, title string, arguments object) step {
		arguments["title"] = title
		return step{seat, tool, title, arguments}
	}
	named := func(seat, tool, name string, arguments object) step {
		arguments["name"] = name
		return step{seat, tool, name, arguments}
	}
	all := []step{
		{"integrator", "vto_update", "Adopt the vision and plan", object{"vto": object{
			"core_values":     []string{"Tell the truth early", "Show the evidence", "Spend it as if it were your own"},
			"core_focus":      "Tell small online shops that they are down before their customers do.",
			"ten_year_target": "50,000 shops",
			"one_year_plan":   object{"shops": 600, "revenue": "180000.00 USD", "goals": []string{"Self-serve sign-up", "Checkout monitoring"}},
		}}},
		{"finance", "budget_set", "Set the Operations budget", object{"name": "Operations", "amount": "25000.00", "currency": "USD"}},
		{"finance", "budget_set", "Set the Outside agents budget", object{"name": "Outside agents", "amount": "1000.00", "currency": "TEST-CREDITS"}},
		{"customer", "skill_publish", "Publish how to report a defect", object{
			"name": "Report a defect", "description": "When a customer's problem needs delivery.",
			"body": "Repeat the problem yourself first. Hand it to delivery with the steps, what you expected, what happened, and the ticket as source_ref.",
		}},
		titled("integrator", "rock_create", "Launch checkout monitoring", object{"owner": "delivery", "description": "Twenty shops use it for two weeks."}),
		titled("integrator", "rock_create", "Reach 300 paying shops", object{"owner": "growth", "description": "Finance confirms 300 active subscriptions."}),
		titled("integrator", "rock_create", "Answer every ticket within two hours", object{"owner": "customer", "description": "Four weeks running."}),
		named("finance", "counterparty_create", "Example Hosting", object{"details": object{"account": "SAMPLE-0001", "email": "billing@hosting.example"}}),
		named("finance", "counterparty_create", "Example Text Messages", object{"details": object{"account": "SAMPLE-0002", "email": "billing@sms.example"}}),
		titled("customer", "issue_create", "Alerts reach some shops twice", object{"owner": "delivery", "source_ref": "ticket:1042"}),
		titled("growth", "todo_create", "Draft the checkout monitoring announcement", object{"due_at": inDays(5)}),
		titled("integrator", "handoff_create", "Stop the duplicate alerts", object{
			"to_seat": "delivery", "due_at": inDays(3), "acceptance_criteria": "A test that fails without the fix, and a day with no duplicates.",
		}),
		titled("growth", "handoff_create", "Confirm the price of checkout monitoring", object{
			"to_seat": "finance", "due_at": inDays(7), "acceptance_criteria": "A price, with the margin that it leaves.",
		}),
	}
	for _, metric := range []struct {
		name, owner, direction, unit string
		target                       float64
		weeks                        []float64
	}{
		{"New trials", "growth", "at_least", "shops", 25, []float64{26, 29, 27, 31, 34, 33}},
		{"Uptime of our own probes", "delivery", "at_least", "%", 99.9, []float64{99.97, 99.99, 99.92, 100, 99.98, 99.99}},
		{"First reply time", "customer", "at_most", "hours", 2, []float64{1.4, 1.6, 1.5, 1.9, 2.3, 2.8}},
		{"Cash runway", "finance", "at_least", "months", 12, []float64{16, 15.8, 15.5, 15.6, 15.2, 15}},
	} {
		all = append(all, named("integrator", "metric_define", metric.name, object{
			"owner": metric.owner, "target": metric.target, "direction": metric.direction, "unit": metric.unit,
		}))
		for i, value := range metric.weeks {
			year, week := inDays(7 * (i + 1 - len(metric.weeks))).UTC().ISOWeek()
			period := fmt.Sprintf("%d-W%02d", year, week)
			all = append(all, step{metric.owner, "metric_report", metric.name + ", " + period, object{"metric": metric.name, "value": value, "period": period}})
		}
	}
	return all
}
