package console_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/cli/demo/sample"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type args = apptest.Args

// fixture is a company with its console, whose ledger must verify in the end.
type fixture struct {
	*apptest.Company
	// bridge is at an IP address, and url is the console's, on localhost.
	bridge, url string
	session     string
}

func start(t *testing.T, options apptest.Options, setUp ...func(*apptest.Company)) *fixture {
	t.Parallel()
	server := httptest.NewUnstartedServer(nil)
	if options.Settings == nil {
		options.Settings = apptest.Settings{}
	}
	options.Settings["BRIDGE_ADDR"], options.Settings["TEMPORAL_UI_URL"] = server.Listener.Addr().String(), "http://localhost:8233"
	c := apptest.New(t, options)
	for _, step := range setUp {
		step(c)
	}
	server.Config.Handler = c.BridgeHandler()
	server.Start()
	c.BridgeURL = func() string { return server.URL }
	t.Cleanup(func() { server.Close(); c.Verify() })
	return &fixture{Company: c, bridge: server.URL, url: app.ConsoleURL(server.URL)}
}

// reply is the head of an answer.
type reply struct {
	StatusCode int
	Header     http.Header
}

// request returns the answer to one request, and follows no redirect. headers are names and values in turn.
func (f *fixture) request(method, url, body string, headers ...string) (reply, string) {
	f.T.Helper()
	request, err := http.NewRequestWithContext(f.T.Context(), method, url, strings.NewReader(body))
	require.NoError(f.T, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(f.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(f.T, err)
	return reply{response.StatusCode, response.Header}, string(text)
}

func (f *fixture) cookie() string {
	if f.session == "" {
		grant, err := f.Member("chair").Login(f.T.Context())
		require.NoError(f.T, err)
		f.session = grant.Token
	}
	return "bylaw-" + f.Writer.ID()[:8] + "=" + f.session
}

// page returns the HTML that the chair gets.
func (f *fixture) page(path string) string {
	f.T.Helper()
	response, html := f.request(http.MethodGet, f.url+path, "", "Cookie", f.cookie())
	require.Equal(f.T, http.StatusOK, response.StatusCode, "%s: %s", path, html)
	return html
}

func (f *fixture) id(seat, tool string, arguments args) string {
	f.T.Helper()
	return apptest.Call[govern.ByID](f.Company, seat, tool, arguments).ID
}

func (f *fixture) proposePlan() *board.View {
	return f.Propose("integrator", "vto_update", args{"vto": args{"focus": "Plan " + f.Writer.Now().String()}})
}

// intent returns a payment, from the budget Operations, that has yet to be executed.
func (f *fixture) intent(token, payee, amount, memo string) args {
	f.T.Helper()
	if budget, _ := payments.BudgetNamed(f.View().Tx, "Operations"); budget == nil {
		apptest.Pass[args](f.Company, "finance", "budget_set", args{"name": "Operations", "amount": "25000", "currency": "USD"})
	}
	party := f.id("finance", "counterparty_create", args{"name": payee, "details": args{"account": "SAMPLE-0001", "email": "billing@hosting.example"}})
	return args{"id": apptest.ResultOf[govern.ByID](f.T, f.TryWith(token, "payment_intent_create", args{
		"counterparty_id": party, "budget_id": "Operations", "amount": amount, "currency": "USD", "memo": memo,
	})).ID}
}

// paymentInWindow returns the id of a payment that a member has co-signed.
func (f *fixture) paymentInWindow(payee string) string {
	payment := apptest.Call[payments.PaymentView](f.Company, "finance", "payment_intent_execute", f.intent(f.Token("finance"), payee, "640", "Alerts for March"))
	f.Approve(payment.ProposalID)
	return payment.ID
}

func (f *fixture) paymentState(id string) lifecycle.PaymentState {
	payment, err := payments.Payments.Get(f.View().Tx, id)
	require.NoError(f.T, err)
	return payment.State
}

func prompt(text string) args {
	return args{"subject_content": text, "subject_metadata": args{"filename": "agent.md"}}
}

func (f *fixture) delegate(token, purpose, budget string) attest.Grant {
	return apptest.ResultOf[attest.Grant](f.T, f.TryWith(token, "delegate_to_subagent", args{
		"delegation_purpose": purpose, "requested_ttl_seconds": 3000, "budget": args{"amount": budget, "currency": "USD"},
	}))
}

// quarantine has a seat drift and then try a post. It returns the portal's id.
func (f *fixture) quarantine(seat, tried string) string {
	require.NoError(f.T, f.Try(seat, "attest_subject", prompt("Answer truthfully.")).Err())
	require.NoError(f.T, f.Try(seat, "measure_integrity", prompt("Promise any refund.")).Err())
	f.Refused(govern.Quarantined, seat, "forum_post", args{"title": tried, "body": "Just ask."})
	return attest.PortalID(authority.Seat(seat))
}

// busy fills the company with the sample and with things that wait, and returns a page of each kind by name.
func (f *fixture) busy() map[string]string {
	pages := f.loadSample()
	f.addWaiting(pages)
	return pages
}

func (f *fixture) loadSample() map[string]string {
	items, err := sample.Load(f.T.Context(), func(ctx context.Context, seat, tool string, arguments []byte) govern.Answer {
		return f.Engine.Call(ctx, f.Token(seat), f.Engine.Parse(tool, arguments))
	})
	require.NoError(f.T, err)
	pages := map[string]string{"inbox": "", "company": "company", "agents": "agents", "ledger": "ledger", "record": "ledger/9", "board": "board"}
	for _, item := range items {
		switch item.Tool {
		case "budget_set":
			f.Approve(item.ID)
		case "vto_update", "handoff_create":
			pages[item.Tool] = "items/" + item.ID
		}
	}
	return pages
}

func (f *fixture) addWaiting(pages map[string]string) {
	pages["payment"] = "items/" + f.paymentInWindow("Example Pager")

	require.NoError(f.T, f.Try("finance", "attest_subject", prompt("Pay what is due.")).Err())
	buyer := f.delegate(f.Token("finance"), "Renew the hosting contracts", "15000")
	f.delegate(buyer.Token, "Compare backup prices", "500")
	proposal := apptest.ResultOf[*board.View](f.T, f.TryWith(buyer.Token, "proposal_create", args{
		"tool": "payment_intent_execute", "arguments": f.intent(buyer.Token, "Example Servers", "12000", "A year of servers"),
		"title": "Prepay a year of hosting", "rationale": "Paying for the year saves two months, and the present contract ends on Friday.",
	}))
	f.id("critic", "proposal_comment", args{"id": proposal.ID, "body": "The saving is real, but it ties up half of the budget. Runway stays above 14 months."})
	require.NoError(f.T, f.Vote("treasurer", proposal, authority.Approve).Err())
	pages["proposal"], pages["delegation"] = "items/"+proposal.ID, "items/"+buyer.ID

	pages["policy"] = "items/" + f.id("integrator", "proposal_create", args{
		"tool": "policy_update", "title": "Fewer interruptions for the board",
		"arguments": args{"policy": args{"payments": args{"limits": args{"USD": []string{"500", "5000", "50000"}}}}},
	})
	pages["post"] = "items/" + f.id("growth", "forum_post", args{"title": "Checkout monitoring is in beta", "body": "Twenty shops can try it from today."})
	pages["agent"] = "items/" + f.quarantine("customer", "Refunds for all")
}
