package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

type executedPayment struct {
	item
	ProposalID string `json:"proposal_id"`
}

func TestPaymentsAndHandoffsSurviveACrash(t *testing.T) {
	t.Parallel()
	const secret = "whsec_b25seSB0aGlzIHRlc3Qga25vd3MgdGhpcw=="
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	orders := make(chan string, 100)
	var answer atomic.Int64 // 0 leaves the request hanging
	system := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, verifier.Verify(body, r.Header))
		status := int(answer.Load())
		if orders <- r.Header.Get("webhook-id") + string(body); status == 0 {
			<-r.Context().Done()
			return
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(system.Close)
	nextOrder := func() string {
		select {
		case order := <-orders:
			return order
		case <-patient(t).Done():
			require.FailNow(t, "the payment system heard nothing")
			return ""
		}
	}

	c := up(t, setup{
		policy: "payments: {objection_window: 1s}\nhandoffs: {escalate_after: 1s}\ntools: {budget_set: {class: 0}}\n",
		env:    []string{"PAYMENT_WEBHOOK_URL=" + system.URL, "PAYMENT_WEBHOOK_SECRET=" + secret, "OUTBOX_RETRY_DELAYS=100ms,100ms"},
	})
	finance, delivery := c.seat("finance"), c.seat("delivery")
	budget := finance.create("budget_set", args{"name": "Operations", "amount": "1000", "currency": "USD"})
	payee := finance.create("counterparty_create", args{"name": "Hosting", "details": args{"account": "ACCOUNT-7731"}})
	pay := func(amount string) executedPayment {
		id := finance.create("payment_intent_create", args{"counterparty_id": payee, "budget_id": budget, "amount": amount, "currency": "USD"})
		return decode[executedPayment](t, finance.call("payment_intent_execute", keyed(args{"id": id})).Result)
	}

	signed := pay("512.34")
	c.awaitIdle(c.workflowID("payment", signed.ID))
	c.approve(signed.ProposalID)
	sent := nextOrder()
	handoff := finance.create("handoff_create", args{"to_seat": "delivery", "title": "Ship it", "due_at": time.Now().Add(2 * time.Second)})
	c.awaitIdle(c.workflowID("handoff", handoff))
	c.kill()
	answer.Store(http.StatusOK)
	c.start()

	require.Equal(t, sent, nextOrder(), "the retry is the same order under the same key")
	finance.await("payment_list", signed.ID, "settled")
	c.finish(c.workflowID("payment", signed.ID), "cosigned")

	escalations := func(r records.Record) bool {
		return r.ActionType == records.TypeEscalation && r.ActionDetail.ItemID == handoff
	}
	eventually(t, func() error { return unless(len(c.records(escalations)) == 2, "the handoff has not escalated twice") })
	delivery.call("handoff_complete", keyed(args{"id": handoff, "deliverable_refs": args{"commit": "4f2a9c1"}}))
	c.finish(c.workflowID("handoff", handoff), "escalated")
	require.Equal(t, 1, strings.Count(string(finance.call("issue_list", nil).Result), "Overdue: Ship it"))

	answer.Store(http.StatusBadGateway)
	unclear := pay("20")
	finance.await("payment_list", unclear.ID, "unknown")
	require.Len(t, orders, 3)
	require.Contains(t, c.run("status"), "bylaw board resolve "+unclear.ID)
	c.fails(1, "board", "object", unclear.ID, "--key-file", c.board[0].KeyFile)
	c.run("board", "resolve", unclear.ID, "failed", "--key-file", c.board[0].KeyFile)
	c.finish(c.workflowID("payment", unclear.ID), "unknown")

	stopped := pay("300")
	c.awaitIdle(c.workflowID("payment", stopped.ID))
	c.run("board", "object", stopped.ID, "--key-file", c.board[2].KeyFile)
	c.finish(c.workflowID("payment", stopped.ID), "objected")

	require.Contains(t, string(finance.call("budget_list", nil).Result), `"reserved":"0.00","spent":"512.34"`)
	require.Contains(t, c.run("verify"), "3 payments")
	export := c.run("export")
	require.NotContains(t, export, "512.34")
	require.NotContains(t, export, "ACCOUNT-7731")
}

func TestSeedAndThePolicyCommands(t *testing.T) {
	t.Parallel()
	stricter := "\uFEFFtools:\r\n  metric_report: {class: 1}\r\n"
	alone := newProgram(t)
	require.Contains(t, alone.run("policy", "check", alone.write("new.yaml", stricter)), "Against the default policy")
	require.Contains(t, alone.fails(1, "policy", "check", alone.write("bad.yaml", "\ntool: {}")), "line 2: tool: unknown key")

	c := up(t, setup{})
	require.Contains(t, c.run("seed"), "Adopt the vision and plan")
	require.Contains(t, c.fails(1, "seed"), "already has data")
	require.Contains(t, string(c.seat("integrator").call("get_context", nil).Result), "Off target: First reply time")

	require.Contains(t, c.run("policy", "check", c.write("same.yaml", c.run("policy", "show"))), "Nothing would change")
	change := c.write("change.yaml", stricter)
	require.Contains(t, c.run("policy", "check", change), "24 of the last")

	key := c.board[0].KeyFile
	c.run("board", "pause", "--key-file", key)
	proposal := decode[item](t, []byte(c.run("policy", "propose", change, "--key-file", key, "--json")))
	c.approve(proposal.ID)
	c.seat("board").await("proposal_get", proposal.ID, "executed")
	require.Contains(t, c.run("policy", "check", change), "Nothing would change")
	require.Contains(t, c.run("verify"), "1 policy change")
}
