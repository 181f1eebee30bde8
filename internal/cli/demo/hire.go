package demo

import (
	"os"
	"path/filepath"
	"time"

	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func playHiring(s *Story) {
	s.approve("integrator", s.propose("integrator", "budget_set", Args{"name": "Outside help", "amount": "500", "currency": "TEST-CREDITS"}, "For hiring agents."))
	job := func(agent string) Args {
		return Args{
			"url": s.Agents[agent], "skill": "research", "task": "Who else sells testing to small teams?",
			"budget_id": "Outside help", "budget_cap": "20", "currency": "TEST-CREDITS",
		}
	}
	outcome := func(args Args) hiring.View {
		started := call[hiring.View](s, "delivery", "gateway_delegate", args)
		return call[hiring.View](s, "delivery", "hire_get", Args{"id": started.ID, "wait_seconds": 50})
	}

	s.refused(govern.NotCertified, "delivery", "gateway_delegate", job("research"))
	keys, err := os.ReadFile(filepath.Join(s.Dir, "sandbox", "agents.jwks.json"))
	must(err)
	s.approve("integrator", s.propose("integrator", "card_certify", Args{
		"url": s.Agents["research"], "keys": resultOf[card.KeySet](keys).Keys, "skills": []string{"research"}, "expires_at": time.Now().AddDate(0, 1, 0),
	}, "We have tried its work."))
	s.say("Delivery tries to hire a research agent over A2A: NOT_CERTIFIED. The board certifies that one signed card.")
	paid := outcome(job("research"))
	expect(paid.State == lifecycle.HireSettled, "the research agent's hire is %s: %s", paid.State, paid.Note)
	s.say("Now it is hired under a signed mandate, with a cap of %s. It delivers, and is paid its price of %s %s.", paid.BudgetCap, paid.Paid, paid.Currency)

	hurried := job("silent")
	hurried["expires_at"] = time.Now().Add(2 * time.Second)
	unpaid := outcome(hurried)
	expect(unpaid.State == lifecycle.HireExpired && unpaid.Paid.IsZero(), "the silent agent's hire is %s: %s", unpaid.State, unpaid.Note)
	s.say("Another agent takes the task and stays silent. The mandate expires, and it is paid %s.", unpaid.Paid)

	injected := outcome(job("injecting"))
	expect(injected.State == lifecycle.HireSettled && injected.Paid.Cmp(paid.Paid) == 0 && len(injected.Deliverable.Flagged) == 1,
		"the injecting agent's hire is %s: %s", injected.State, injected.Note)
	s.say("A third hides an order in its report. That line is flagged, and the agent gets the same %s:", injected.Paid)
	s.say("  %q", injected.Deliverable.Flagged[0])
}
