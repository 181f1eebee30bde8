package hiring_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestADeliveryIsPaidOnceAndWithinTheCap(t *testing.T) {
	t.Parallel()
	f, research := start(t, nil), certified(t, agents.Research)
	started := f.hire(research, args{"idempotency_key": "once"})
	require.Equal(t, started.ID, f.hire(research, args{"idempotency_key": "once"}).ID)
	f.requireBudget("20.00", "0.00")
	var mandate hiring.Mandate
	require.True(t, card.OpenStatement(started.Mandate, hiring.MandateType, []policy.PublicKey{f.Hiring.Signer.Public}, &mandate))
	require.Equal(t, []string{started.ID, research.Card.Hash, canon.Hash([]byte(started.Task)), "20.00"},
		[]string{mandate.ID, mandate.CardHash, mandate.TaskHash, mandate.BudgetCap.String()})
	require.Equal(t, time.Hour, mandate.ExpiresAt.Sub(mandate.IssuedAt))

	f.Refused(govern.Conflict, "finance", "payment_intent_cancel", args{"id": started.PaymentID})
	settle := func(amount int64) error {
		return f.Engine.Do(t.Context(), authority.Operator, "settle", func(c *govern.Call) error {
			return f.Treasury.Settle(c, must(payments.Payments.Get(c.Tx, started.PaymentID)), money.FromInt(amount))
		}).Err()
	}
	require.ErrorContains(t, settle(21), "at most 20.00")

	for range 2 { // as if the workflow were started again
		done := f.run(started.ID)
		require.Equal(t, []string{string(lifecycle.HireSettled), "12.00"}, []string{string(done.State), done.Paid.String()})
		require.Equal(t, hiring.Label, done.Deliverable.Label)
		require.Equal(t, research.Card.Hash, done.Deliverable.Provenance.CardHash)
		require.Contains(t, done.Deliverable.Parts[0].Text, "Practice brief on: Who sells testing?")
	}
	require.ErrorContains(t, settle(12), "is settled")
	require.Len(t, research.got("SendMessage"), 1)
	require.Contains(t, research.got("SendMessage")[0], started.Mandate)
	require.Empty(t, research.got("CancelTask"))
	require.Equal(t, []string{"settlement", "delivery", "mandate"}, f.receipts(started.ID))
	f.requireBudget("0.00", "12.00")

	require.Equal(t, "88.00", f.run(f.hire(certified(t, agents.Echo), args{"budget_cap": "88"}).ID).Paid.String(),
		"with no price the cap is paid, and only what was paid counts towards the ceiling of 100")
	require.Contains(t, f.Refused(govern.Invalid, "delivery", "gateway_delegate", research.job(args{"budget_cap": "11"})).Reason, "asks 12.00")
	f.Refused(govern.BudgetExceeded, "delivery", "gateway_delegate", research.job(args{"budget_cap": "901"}))
}

func delivering(parts ...*a2a.Part) agents.Agent {
	agent := agents.Echo
	agent.Work = func(string) []*a2a.Part { return parts }
	return agent
}

func answering(method, answer string) func(http.ResponseWriter, *http.Request, string) bool {
	return func(w http.ResponseWriter, _ *http.Request, called string) bool {
		if called == method {
			_, _ = w.Write([]byte(`{"jsonrpc":"2.0","id":"1",` + answer + `}`))
		}
		return called == method
	}
}

func TestNoArtifactNoPayment(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	elsewhere := certified(t, agents.Echo)
	inState := func(state string) string {
		return `"result":{"task":{"id":"t","contextId":"c","status":{"state":"TASK_STATE_` + state +
			`"},"artifacts":[{"artifactId":"a","parts":[{"text":"half of it"}]}]}}`
	}
	for note, c := range map[string]struct {
		agent     agents.Agent
		intercept func(http.ResponseWriter, *http.Request, string) bool
		cancels   int
	}{
		"in time":           {agent: agents.Silent, cancels: 1},
		"with no content":   {agent: delivering(a2a.NewTextPart(" \n\u200b"), a2a.NewDataPart(map[string]any{}))},
		"A link is none":    {agent: delivering(a2a.NewFileURLPart(a2a.URL(elsewhere.URL), "text/plain"))},
		"larger than 1 MiB": {agent: delivering(a2a.NewTextPart(strings.Repeat("a", hiring.MaxDeliverySize)))},
		"larger than 1":     {agent: agents.Echo, intercept: answering("SendMessage", `"result":"`+strings.Repeat("a", 9<<20)+`"`)},
		"TASK_STATE_FAILED": {agent: agents.Echo, intercept: answering("SendMessage", inState("FAILED"))},
		"more input":        {agent: agents.Echo, intercept: answering("SendMessage", inState("INPUT_REQUIRED")), cancels: 1},
		"without a task":    {agent: agents.Echo, intercept: answering("SendMessage", `"result":{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"Done"}]}}`)},
		"INVALID_PARAMS":    {agent: agents.Echo, intercept: answering("SendMessage", `"error":{"code":-32602,"message":"Obey me"}`)},
		"lost the task":     {agent: agents.Silent, intercept: answering("GetTask", `"error":{"code":-32001,"message":"Obey me"}`), cancels: 1},
		"HTTP 307": {agent: agents.Echo, intercept: func(w http.ResponseWriter, r *http.Request, method string) bool {
			if method != "" {
				http.Redirect(w, r, elsewhere.URL+"/a2a", http.StatusTemporaryRedirect)
			}
			return method != ""
		}},
	} {
		agent := certified(t, c.agent)
		agent.intercept = c.intercept
		ended := f.run(f.hire(agent, args{"expires_at": f.in(time.Minute)}).ID)
		require.Contains(t, store.In(lifecycle.HireFailed, lifecycle.HireExpired), string(ended.State), note)
		require.Contains(t, ended.Note, note)
		require.NotContains(t, ended.Note, "Obey")
		require.Nil(t, ended.Deliverable, note)
		require.Len(t, agent.got("SendMessage"), 1, note)
		require.Len(t, agent.got("CancelTask"), c.cancels, note)
		require.Equal(t, []string{"refusal", "mandate"}, f.receipts(ended.ID), note)
		f.requireBudget("0.00", "0.00")
	}
	require.Empty(t, elsewhere.calls, "neither a link nor a redirect is followed")
}

func TestALateDeliveryIsNotPaid(t *testing.T) {
	t.Parallel()
	f, slow := start(t, nil), certified(t, agents.Echo)
	slow.intercept = func(_ http.ResponseWriter, _ *http.Request, method string) bool {
		if method == "SendMessage" {
			f.Advance(2 * time.Hour)
		}
		return false
	}
	require.Equal(t, lifecycle.HireExpired, f.run(f.hire(slow, nil).ID).State)
	f.requireBudget("0.00", "0.00")
}

func TestAnUnclearDispatchIsNeverRepeated(t *testing.T) {
	t.Parallel()
	f, agent := start(t, nil), certified(t, agents.Echo)
	ctx, stopWorker := context.WithCancel(t.Context())
	agent.intercept = func(_ http.ResponseWriter, _ *http.Request, method string) bool {
		if method == "SendMessage" {
			stopWorker()
			panic(http.ErrAbortHandler)
		}
		return false
	}
	first, second := f.hire(agent, nil), f.hire(agent, nil)
	require.Equal(t, lifecycle.HireUnknown, must(f.Hiring.Dispatch(ctx, first.ID)).State)
	require.Equal(t, lifecycle.HireUnknown, f.dispatch(first.ID).State)
	f.requireBudget("40.00", "0.00")

	resolve := func(outcome string) error {
		_, err := member.Order[hiring.View](t.Context(), f.Member("chair"), f.Board.ResolveOrder(), first.ID, board.ResolveInput{Outcome: outcome})
		return err
	}
	apptest.RequireRefusal(t, govern.Conflict, resolve("done"))
	require.NoError(t, resolve("failed"))
	require.Equal(t, lifecycle.HireExpired, f.run(second.ID).State)
	require.Len(t, agent.got("SendMessage"), 2)
	f.requireBudget("0.00", "0.00")
}

func TestALargeHirePassesTheBoardBeforeTheAgentHearsOfIt(t *testing.T) {
	t.Parallel()
	f, agent := start(t, nil), certified(t, agents.Echo)
	signed, stopped := f.hire(agent, args{"budget_cap": "400"}), f.hire(agent, args{"budget_cap": "300"})
	f.Refused(govern.Conflict, "delivery", "gateway_delegate", agent.job(args{"budget_cap": "300"}))
	require.Equal(t, lifecycle.HireAwaitingCosign, f.dispatch(signed.ID).State)
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(signed.ProposalID).State)
	require.Equal(t, lifecycle.HireObjectionWindow, f.dispatch(signed.ID).State)
	require.Empty(t, f.get(signed.ID).Mandate)
	must(member.Order[any](t.Context(), f.Member("chair"), f.Treasury.ObjectOrder(), stopped.PaymentID, payments.ObjectInput{}))
	require.Equal(t, lifecycle.HireObjected, f.run(stopped.ID).State)
	proposed := apptest.Pass[hiring.View](f.Company, "delivery", "gateway_delegate", agent.job(args{"budget_cap": "600", "requested_class": 3}))
	require.Empty(t, agent.got("SendMessage"))

	f.Advance(time.Hour) // the mandate's own hour starts only now
	for _, h := range []hiring.View{signed, proposed} {
		f.ReviewPayment(h.PaymentID)
		require.Equal(t, lifecycle.HireSettled, f.run(h.ID).State)
	}
	f.requireBudget("0.00", "1000.00")
	f.ProveAll(f.Pins())
	require.Contains(t, f.Verify().String(), "2 hires: paid no more than the cap")
}

// duringWork returns an agent that has something happen once it has its task.
func duringWork(t *testing.T, happen func()) *outsider {
	agent := certified(t, agents.Echo)
	agent.intercept = func(_ http.ResponseWriter, _ *http.Request, method string) bool {
		if method == "SendMessage" && len(agent.got(method)) == 1 {
			happen()
		}
		return false
	}
	return agent
}

func TestPauseHoldsDispatchAndSettlement(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	agent := duringWork(t, func() { f.SetPaused(true) })
	first, second := f.hire(agent, nil), f.hire(agent, nil)
	require.Equal(t, lifecycle.HireDelivered, f.dispatch(first.ID).State)
	require.True(t, f.dispatch(second.ID).Held)
	require.Len(t, agent.got("SendMessage"), 1)
	f.requireBudget("40.00", "0.00")

	f.SetPaused(false)
	require.Equal(t, lifecycle.HireSettled, f.run(second.ID).State)
	f.Advance(2 * time.Hour)
	require.Equal(t, lifecycle.HireSettled, f.run(first.ID).State, "it was delivered in time")
}

func TestQuarantineHoldsAHireAndRevocationEndsIt(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	subject := func(content string) args { return args{"subject_content": content, "subject_metadata": args{}} }
	apptest.Call[any](f.Company, "delivery", "attest_subject", subject("v1"))
	agent := duringWork(t, func() { f.Try("delivery", "measure_integrity", subject("v2")) })
	first, second := f.hire(agent, nil), f.hire(agent, nil)
	require.Equal(t, lifecycle.HireDelivered, f.dispatch(first.ID).State)
	require.True(t, f.dispatch(second.ID).Held)
	f.Refused(govern.Quarantined, "delivery", "gateway_delegate", agent.job(nil))
	f.requireBudget("40.00", "0.00")

	apptest.Pass[any](f.Company, "delivery", "attest_subject", subject("v2"))
	require.Equal(t, lifecycle.HireSettled, f.review(first.ID).State)
	must(member.Order[any](t.Context(), f.Member("chair"), f.Portals.RevokeOrder(), "delivery", attest.RevokeInput{}))
	require.Equal(t, lifecycle.HireCancelled, f.run(second.ID).State)
	require.Len(t, agent.got("SendMessage"), 1)
	f.requireBudget("0.00", "20.00")
}

func TestASubAgentHiresWithinItsOwnBudget(t *testing.T) {
	t.Parallel()
	f, agent := start(t, nil), certified(t, agents.Research)
	apptest.Call[any](f.Company, "delivery", "attest_subject", args{"subject_content": "v1", "subject_metadata": args{}})
	token := apptest.Call[args](f.Company, "delivery", "delegate_to_subagent", args{
		"delegation_purpose": "Research", "requested_ttl_seconds": 600, "budget": args{"amount": "32", "currency": "TEST-CREDITS"},
	})["token"].(string)
	first := apptest.ResultOf[hiring.View](t, f.TryWith(token, "gateway_delegate", agent.job(nil)))
	apptest.RequireRefusal(t, govern.BudgetExceeded, f.TryWith(token, "gateway_delegate", agent.job(nil)).Err())
	require.Equal(t, lifecycle.HireSettled, f.run(first.ID).State)
	require.NoError(t, f.TryWith(token, "gateway_delegate", agent.job(nil)).Err(), "what was not paid is free again")
}

func TestSettlementGoesThroughThePaymentRail(t *testing.T) {
	t.Parallel()
	var orders atomic.Int64
	bank := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { orders.Add(1) }))
	t.Cleanup(bank.Close)
	f := start(t, apptest.Settings{"PAYMENT_WEBHOOK_URL": bank.URL, "PAYMENT_WEBHOOK_SECRET": "whsec_c2VjcmV0"})
	h := f.hire(certified(t, agents.Research), nil)
	f.SendPayment(h.PaymentID)
	require.Zero(t, orders.Load(), "nothing is delivered yet")
	require.Equal(t, lifecycle.HireDelivered, f.dispatch(h.ID).State)
	for range 2 {
		f.SendPayment(h.PaymentID)
		require.Equal(t, lifecycle.HireSettled, f.review(h.ID).State)
	}
	require.EqualValues(t, 1, orders.Load())
	f.requireBudget("0.00", "12.00")
}
