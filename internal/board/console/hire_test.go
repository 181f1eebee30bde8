package console_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

// startHiring returns a company that may hire a certified agent, and the function that does so.
func startHiring(t *testing.T) (*fixture, func(most string) hiring.View) {
	return startHiringWith(t, apptest.Options{})
}

func startHiringWith(t *testing.T, options apptest.Options) (*fixture, func(most string) hiring.View) {
	maker := verifytest.Must(card.NewSigner(verifytest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	options.Policy += fmt.Sprintf("hiring: {hosts: [127.0.0.1], trusted_keys: [%s], certifiers: {lab: [%[1]s]}}", verifytest.Must(json.Marshal(maker.Public)))
	f := start(t, options)
	// The agent hangs up on every task, so a hire that is sent has an unknown outcome.
	agent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(agent.Close)
	signed := verifytest.Must(agents.Echo.Card(agent.URL, maker, maker))
	setBudget := sync.OnceFunc(func() {
		apptest.Pass[args](f.Company, "finance", "budget_set", args{"name": "Help", "amount": "1000", "currency": "TEST-CREDITS"})
	})
	return f, func(most string) hiring.View {
		setBudget()
		return apptest.Call[hiring.View](f.Company, "delivery", "gateway_delegate", args{
			"card": signed.JSON, "skill": agents.Echo.Skill, "task": "Who sells testing?", "budget_id": "Help", "budget_cap": most, "currency": "TEST-CREDITS",
		})
	}
}

var decisionButton = regexp.MustCompile(`<button id="([^"]*)"`)

// buttons returns the ids of the buttons that decide about an item.
func (f *fixture) buttons(id string) (ids []string) {
	_, decision, _ := strings.Cut(f.page("items/"+id), `<aside class="card decision"`)
	decision, _, _ = strings.Cut(decision, "</aside>")
	for _, found := range decisionButton.FindAllStringSubmatch(decision, -1) {
		ids = append(ids, found[1])
	}
	return ids
}

func TestAHireIsStoppedFromItsPage(t *testing.T) {
	f, hireFor := startHiring(t)
	waiting, signed := hireFor("300"), hireFor("400")
	f.Approve(signed.ProposalID)
	for state, h := range map[string]hiring.View{"Awaiting cosign": waiting, "Objection window": signed} {
		f.reads("items/"+h.ID, "for up to "+h.BudgetCap.String(), state, "Who sells testing?")
		require.Equal(t, []string{"object"}, f.buttons(h.ID))
		f.act("items/"+h.ID, "object")
		require.Equal(t, lifecycle.PaymentObjected, f.paymentState(h.PaymentID))
		require.Equal(t, lifecycle.HireObjected, f.ReviewHire(h.ID).State)
		f.reads("items/"+h.ID, "Objected", "Stopped by chair (board)", "signed the request “object”")
		require.Empty(t, f.buttons(h.ID))
	}
	f.reads("", "Nothing waits for you")
}

func TestAnUnknownHireCanOnlyBeResolvedAsFailed(t *testing.T) {
	f, hireFor := startHiring(t)
	sent := hireFor("20")
	require.Equal(t, lifecycle.HireUnknown, f.DispatchHire(sent.ID).State)
	f.reads("", "may or may not have its task", "Find out", "Expires")
	require.Equal(t, []string{"resolve-failed"}, f.buttons(sent.ID))
	f.act("items/"+sent.ID, "resolve-failed")
	f.reads("items/"+sent.ID, "Failed", "chair (board) gave it up")
	require.Equal(t, lifecycle.PaymentCancelled, f.paymentState(sent.PaymentID))
	require.Empty(t, f.buttons(sent.ID))
	f.reads("", "Nothing waits for you")
}

func TestAnUnknownHireWithoutAMandateShowsNoExpiry(t *testing.T) {
	f, hireFor := startHiring(t)
	f.Approve(hireFor("400").ProposalID)
	require.NoError(t, f.Gaps.Behind(t.Context(), records.Loss{}))
	f.reads("", "may or may not have its task", "Find out")
	require.NotContains(t, f.page(""), "Expires")
}
