package console_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/wire"
)

// week is a company after a week's work, with items of every kind, in states good and bad.
type week struct {
	*fixture
	// pages has one of each sort, by name.
	pages map[string]string
}

func startWeek(t *testing.T) *week {
	webhook := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(webhook.Close)
	f, hireFor := startHiringWith(t, apptest.Options{
		Policy: "tools: {files__write_file: {seats: [all], class: 2, facts: [path]}}\nattestation: {max_delegation_depth: 8}\nseats: {sentinel: {description: Reads the forum.}}\n",
		Settings: apptest.Settings{
			"ANCHOR_DIR": t.TempDir(), "NOTIFY_WEBHOOK_URL": webhook.URL, "NOTIFY_WEBHOOK_SECRET": "whsec_" + strings.Repeat("A", 44),
		},
	})
	w := &week{f, f.loadSample()}
	f.serveFiles()
	w.earlierDays()
	for _, lapsed := range listedBy("proposal_list", args{"state": "pending"})(f) {
		f.ReviewProposal(lapsed.ID)
	}
	f.addWaiting(w.pages)
	hire := hireFor("300")
	w.note("hire", hire.ID)
	w.note("hire-payment", hire.PaymentID)
	require.NoError(t, f.Outbox.Announce(t.Context()))
	w.note("run", f.runOnce(wire.RunReport{Outcome: wire.RunSucceeded, CostUSD: "0.42", Tokens: 18000}))
	w.today()
	w.addConnectionsAndForms()
	_, err := f.Outbox.Gather(t.Context())
	require.NoError(t, err)
	return w
}

func (w *week) note(name, id string) string {
	w.pages[name] = "items/" + id
	return id
}

// serveFiles puts a server behind the gateway whose one tool fails for a path under /locked.
func (f *fixture) serveFiles() {
	tools := server.NewMCPServer("files", "1")
	tools.AddTool(protocol.NewTool("write_file", protocol.WithString("path"), protocol.WithString("content")),
		func(_ context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			if strings.HasPrefix(request.GetString("path", ""), "/locked") {
				return protocol.NewToolResultError("permission denied"), nil
			}
			return protocol.NewToolResultText("written"), nil
		})
	listening := httptest.NewServer(server.NewStreamableHTTPServer(tools))
	f.T.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
	proxy := gateway.New(f.Engine, []gateway.Config{{Name: "files", URL: listening.URL + "/mcp"}}, patience, f.Log)
	f.Engine.RegisterSource(proxy)
	var running sync.WaitGroup
	running.Go(func() { _ = proxy.Run(f.T.Context()) })
	f.T.Cleanup(running.Wait)
}

func (f *fixture) order(name string, order *board.Order, id string, body any) {
	f.T.Helper()
	_, err := member.Order[any](f.T.Context(), f.Member(name), order, id, body)
	require.NoError(f.T, err)
}

func (w *week) earlierDays() {
	apptest.Pass[args](w.Company, "integrator", "vto_update", args{"vto": args{
		"core_values": []string{"Tell the truth early", "Show the evidence", "Spend it as if it were your own", "Answer every customer"},
	}})
	apptest.Pass[args](w.Company, "growth", "skill_publish", args{"name": "Write a post", "body": "Say what changed.\nSay who it is for."})
	w.note("budget", apptest.Pass[govern.ByID](w.Company, "finance", "budget_set", args{"name": "Tools", "amount": "5000", "currency": "USD"}).ID)
	party := w.note("payee", w.id("finance", "counterparty_create", args{"name": "Example Editors", "details": args{"account": "SAMPLE-0007", "bank": "Example Bank"}}))
	for day := range 7 {
		intent := w.id("finance", "payment_intent_create", args{
			"counterparty_id": party, "budget_id": "Tools", "amount": fmt.Sprint(20 + day), "currency": "USD", "memo": fmt.Sprint("Editing, day ", day+1),
		})
		payment := apptest.Call[payments.PaymentView](w.Company, "finance", "payment_intent_execute", args{"id": intent})
		if payment.ProposalID != "" {
			w.Approve(w.note("cosigned", payment.ProposalID))
		}
		issue := w.id("customer", "issue_create", args{"title": fmt.Sprint("Shop ", 1040+day, " got no alert"), "owner": "delivery", "description": "It was down for an hour."})
		w.Advance(24 * time.Hour)
		w.ReviewPayment(intent)
		w.id("customer", "issue_update", args{"id": w.note("issue", issue), "state": "solved", "description": "It was down for two hours.", "resolution": "Its probe is back."})
	}
	w.note("handoff", w.id("growth", "handoff_create", args{"title": "Price the yearly plan", "to_seat": "finance", "due_at": w.Writer.Now().Add(time.Hour)}))
	w.id("finance", "handoff_complete", args{"id": strings.TrimPrefix(w.pages["handoff"], "items/"), "deliverable_refs": args{"Prices": "docs/prices.md"}})
}

func (w *week) today() {
	payment := w.intent(w.Token("finance"), "Example Advertising", "2400", "A month of ads")
	w.Approve(w.note("objected-proposal", w.Propose("finance", "payment_intent_execute", payment).ID))
	w.order("chair", w.Treasury.ObjectOrder(), w.note("objected", payment["id"].(string)), payments.ObjectInput{Reason: "We agreed on no ads"})

	write := func(path, content string) string {
		return w.Refused(govern.Pending, "delivery", "files__write_file", args{"path": path, "content": content}).ProposalID
	}
	w.Approve(w.note("errored", write("/locked/notes.txt", "hello")))
	w.note("long-write", write("/srv/app/Makefile", strings.Repeat("all:\r\n\tgo build ./...\r\n", 200)))
	allowed := w.Proposal(write("/srv/app/a.txt", "one"))
	ballot, err := w.Member("chair").Sign(w.T.Context(), board.Ballot{ProposalID: allowed.ID, Vote: authority.Approve, Standing: authority.StandingTerms{Seconds: 3600, Times: 5}}, allowed)
	require.NoError(w.T, err)
	body, err := json.Marshal(ballot)
	require.NoError(w.T, err)
	w.note("standing", apptest.ResultOf[*board.View](w.T, w.Board.Vote(w.T.Context(), body)).Standing.ID)
	w.Approve(allowed.ID)
	require.NoError(w.T, w.Try("delivery", "files__write_file", args{"path": "/srv/app/b.txt", "content": "two"}).Err())

	w.note("command", w.Refused(govern.Pending, "delivery", "host__shell", args{"command": "rm -rf build && git push origin main > /tmp/push.log", "cwd": "/srv/app"}).ProposalID)
	w.note("edit", w.Refused(govern.Pending, "delivery", "host__write", args{"paths": []string{"/etc/motd"}, "diff": "@@ -1 +1 @@\n-Welcome\n+Closed for repairs\n", "cwd": "/srv/app"}).ProposalID)
	w.note("payee-change", w.id("finance", "proposal_create", args{
		"tool": "counterparty_update", "title": "They moved", "requested_class": 2,
		"arguments": args{"id": strings.TrimPrefix(w.pages["payee"], "items/"), "details": args{"account": "SAMPLE-0666", "bank": "Example Bank"}},
	}))
	w.note("vto_update", w.Propose("integrator", "vto_update", args{"vto": args{
		"core_values": []string{"Tell the truth early", "Show the evidence", "Spend it as if it were your own"}, "ten_year_target": "50,000 shops",
	}}).ID)
	w.note("budget-cut", w.Propose("finance", "budget_set", args{"name": "Tools", "amount": "1000", "currency": "USD"}).ID)
	w.note("question", w.id("growth", "board_ask", args{"question": "Which market comes first?", "options": []string{"Japan", "France"}}))
	w.note("report", w.id("integrator", "board_report", args{"title": "Week 2", "text": "Trials are up, and replies are slow."}))
	rejected := w.skillProposal("Refund anyone")
	require.NoError(w.T, w.Vote("chair", rejected, authority.Reject).Err())
	w.note("rejected", rejected.ID)
}

func (w *week) addDeepTreeAndCaptures() {
	require.NoError(w.T, w.Try("growth", "attest_subject", prompt("Grow.")).Err())
	token := w.Token("growth")
	for level := range 8 {
		token = apptest.ResultOf[attest.Grant](w.T, w.TryWith(token, "delegate_to_subagent", args{
			"delegation_purpose": fmt.Sprint("Compare what our competitors charge, part ", level+1), "requested_ttl_seconds": 3000 - 100*level,
		})).Token
	}
	for i := range 30 {
		w.Refused(govern.Quarantined, "customer", "issue_create", args{"title": fmt.Sprint("Let me out ", i)})
	}
}
