package bench

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// page is one of the console's.
type page struct {
	name, path string
	// status is the one expected, if not 200.
	status int
}

// furnish gives a company one item of each kind, and 50 proposals that wait. It
// returns every page. Done before the company grows, it makes them its oldest items.
func (t *tour) furnish() []page {
	var proposal reply
	for range 50 {
		proposal = t.do("integrator", "proposal_create", args{
			"tool": "vto_update", "arguments": args{"vto": args{"core_focus": t.text()}}, "title": "Adopt a new plan", "requested_class": 3,
		})
		t.vote(proposal) // one of its two
	}
	hire := t.do("integrator", "gateway_delegate", t.echo.task(t.text())).ID
	t.try(func() error { return awaitHire(t.ctx, t.agent("integrator"), hire) })
	tool := t.changeTool()
	changed := decode[[1]changedTool](t, t.ask("/tools/changed", t.signedIn(), nil))[0]
	t.ask("/tools/"+tool+"/accept", "", t.signed("/tools/"+tool+"/accept", args{"digest": changed.Changed.Digest}))
	drifted := t.quarantined()
	t.size = largeText
	newest := func(list string) string { return t.do("integrator", list, args{"limit": 1}).first().ID }
	item := func(name, id string) page { return page{name: name, path: "items/" + id} }

	var lists []page
	for name := range strings.FieldsSeq(`proposals decisions questions reports notices payments budgets payees issues to-dos rocks handoffs metrics readings
		skills posts hires attestations sub-agents upstream-tools standing-approvals`) {
		lists = append(lists, page{name: "list of " + name, path: "list/" + name})
	}

	return append(lists, []page{
		{name: "list, filtered", path: "list/payments?state=settled&owner=finance&parent=" + t.euros},
		{name: "inbox"}, {name: "review", path: "review"}, {name: "company", path: "company"}, {name: "agents", path: "agents"}, {name: "board", path: "board"}, {name: "gap", path: "gap"},

		item("proposal", proposal.ID), item("proposal, large input", t.propose("automatic").ID),
		item("payment", t.awaitingCosign().ID), item("hire", hire), item("post", t.post()), item("upstream tool", changed.ID),
		item("agent", t.do("delivery", "get_portal_state", args{}).ID), item("sub-agent in quarantine", drifted),
		item("handoff", t.handOff(nextMonth())), item("issue", newest("issue_list")), item("to-do", newest("todo_list")),
		item("rock", newest("rock_list")), item("metric", newest("scorecard_get")), item("budget", t.euros), item("counterparty", t.payee),

		{name: "credentials", path: "list/credentials"}, {name: "income", path: "list/income"}, {name: "memos", path: "list/memos"},
		{name: "a budget's form", path: "forms/budget?name=Travel&amount=500&currency=EUR&renews=month&review"},
		{name: "a limit's form", path: "forms/limit?currency=CHF&class0=10&class1=100&class2=1000&review"},
		{name: "a quorum's form", path: "forms/quorum?class4=unanimous&review"}, {name: "a class's form", path: "forms/class?tool=issue_create&class=2&review"},
		{name: "a seat's form", path: "forms/seat?name=research&description=Reads&review"}, {name: "a connection's form", path: "forms/connect?client=codex&review"},

		{name: "ledger", path: "ledger"}, {name: "record", path: "ledger/100"},
		{name: "search by time", path: "ledger?until=" + time.Now().UTC().Add(time.Minute).Format("2006-01-02T15:04")},
		{name: "search by a rare seat", path: "ledger?seat=finance"},
		{name: "search by a common tool", path: "ledger?tool=issue_create"},
		{name: "search with no match", path: "ledger?seat=growth&tool=list_claims&outcome=denied"},

		{name: "sign in", path: "signin"}, {name: "claim", path: "claim"}, {name: "recover", path: "recover"}, {name: "join", path: "join"},
		{name: "a script", path: "static/any/console.js"}, {name: "no such page", path: "nowhere", status: http.StatusNotFound},
	}...)
}

func (t *tour) console() {
	for _, p := range t.pages {
		t.visit(p)
	}
}

func (t *tour) visit(p page) {
	// The console sends a browser on from an IP address, to which no passkey can belong.
	url := strings.Replace(t.BridgeURL, "127.0.0.1", "localhost", 1) + "/console/" + p.path
	t.fetch(p.name, http.MethodGet, url, t.signedIn(), cmp.Or(p.status, http.StatusOK))
}

// fetch times a request with no body, until the last byte of its answer.
func (t *tour) fetch(name, method, url, bearer string, status int) {
	t.measure(name, func() error {
		request, err := http.NewRequestWithContext(t.ctx, method, url, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+bearer)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		if err == nil && response.StatusCode != status {
			err = fmt.Errorf("%s %s: %s", method, url, response.Status)
		}
		return err
	})
}
