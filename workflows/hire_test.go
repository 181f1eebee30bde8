package workflows_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/server/keys"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

// hiringSimulation has a running agent that the policy certifies, and returns a function that hires it.
func hiringSimulation(t *testing.T, agent agents.Agent) (*simulation, func(limit string) hiring.View) {
	maker := verifytest.Must(card.NewSigner(verifytest.Must(keys.Folder{Dir: t.TempDir(), Create: true}.P256("maker"))))
	s := simulate(t, apptest.Options{
		Policy: fmt.Sprintf("hiring: {hosts: [127.0.0.1], trusted_keys: [%s], certifiers: {lab: [%[1]s]}}", verifytest.Must(json.Marshal(maker.Public))),
	})
	server := httptest.NewUnstartedServer(nil)
	signed := verifytest.Must(agent.Card("http://"+server.Listener.Addr().String(), maker, maker))
	server.Config.Handler = agent.Handler(signed)
	server.Start()
	t.Cleanup(server.Close)
	apptest.Pass[any](s.Company, "finance", "budget_set", args{"name": "Help", "amount": "1000", "currency": "TEST-CREDITS"})
	return s, func(limit string) hiring.View {
		return apptest.Call[hiring.View](s.Company, "delivery", "gateway_delegate", args{
			"url": server.URL, "skill": agent.Skill, "task": "Say it", "budget_id": "Help", "budget_cap": limit, "currency": "TEST-CREDITS",
		})
	}
}

func TestAHireWaitsForItsPaymentAndAPauseAndIsThenPaid(t *testing.T) {
	s, hire := hiringSimulation(t, agents.Echo)
	h := hire("200")
	s.expect(time.Hour, "awaiting_cosign", "the board's signature")
	s.after(2*time.Hour, func() { s.Approve(h.ProposalID) })
	s.expect(150*time.Minute, "objection_window", "its objection window")
	s.after(4*time.Hour, func() {
		s.ReviewPayment(h.PaymentID)
		s.SetPaused(true)
	})
	s.expect(5*time.Hour, "objection_window", "Held")
	s.after(6*time.Hour, func() { s.SetPaused(false) })
	require.Equal(t, 6*time.Hour, s.run(hiring.Workflow, h.ID, "settled"))
}

func TestAHireThatIsNeverDeliveredExpires(t *testing.T) {
	s, hire := hiringSimulation(t, agents.Silent)
	h := hire("20")
	s.expect(30*time.Minute, "working", "deliver")
	require.Equal(t, time.Hour, s.run(hiring.Workflow, h.ID, "expired"))
	require.Equal(t, 1, s.recordsOf("hire_cancel"))
}
