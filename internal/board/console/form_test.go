package console_test

import (
	"bytes"
	"context"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func (w *week) addConnectionsAndForms() {
	credential, key, err := tokens.Connect(w.T.Context(), w.Engine, "growth", "growth-laptop")
	require.NoError(w.T, err)
	_, err = w.Tokens.Exchange(w.T.Context(), w.Engine, key)
	require.NoError(w.T, err)
	w.note("credential", credential.ID)
	w.note("income", w.id("finance", "income_record", args{"amount": "1900", "currency": "USD", "payer": "Example Shop", "source_ref": "INV-7"}))
	w.note("memo", w.id("sentinel", "memo_create", args{"kind": "memo", "title": "Shops ask for a yearly plan", "body": "Three posts ask for one."}))
	w.pages["form-limit"] = "forms/limit?currency=USD&class0=500&review"
	w.pages["form-budget"] = "forms/budget?name=Tools&amount=12,5&review"
	if *screenshots != "" {
		w.pages["form-budget-review"] = "forms/budget?name=Tools&amount=6000&review"
		w.pages["form-quorum"], w.pages["form-class"] = "forms/quorum?class4=1&review", "forms/class?tool=files__write_file&class=0&review"
		w.pages["form-seat"], w.pages["form-connect"] = "forms/seat", "forms/connect?client=codex&review"
	}
}

// newestPending returns the id of the proposal that was filed last.
func (f *fixture) newestPending() string {
	found, err := board.Proposals.List(f.View().Tx, store.Query{States: store.In(lifecycle.ProposalPending), Limit: 1})
	require.NoError(f.T, err)
	require.NotEmpty(f.T, found.Items)
	return found.Items[0].ID
}

// pass files what a form drafts, and has the board approve it.
func (f *fixture) pass(form string) string {
	f.T.Helper()
	f.act("forms/"+form+"&review", "file")
	passed := f.Approve(f.newestPending())
	require.Equal(f.T, lifecycle.ProposalExecuted, passed.State, passed.Error)
	return passed.ID
}

// propose files the reviewed form, and signs the vote that the next page asks for. It returns the proposal's id.
func (b *browser) propose(way string) string {
	b.T.Helper()
	b.click("#file")
	b.click("#ways [value=" + way + "]")
	b.sees("#question", "Approve this?")
	b.confirm(way)
	return strings.TrimPrefix(evaluate[string](b, "location.pathname"), console.Path+"items/")
}

func TestAFounderWithAPasskeyNeedsNoTerminal(t *testing.T) {
	f := start(t, apptest.Options{Unclaimed: true})
	code, err := f.Board.NewClaimCode(t.Context())
	require.NoError(t, err)
	b := f.browser()
	b.emulate(360, "dark")
	b.open(console.ClaimLink(f.url, code))
	b.sees("#recovery-key", "0x")
	b.click("#saved")
	b.enter("#ways [value=passkey]")
	b.sees("#first-steps", "Connect an agent")
	b.photograph("first-steps")

	b.click("#step-connect")
	b.sees("h1", "Connect an agent")
	b.fill("[name=client]", "codex")
	b.tabTo("[name=name]")
	b.press("chair-laptop\r")
	b.sees("#proposal", "It is Class 3")
	asked := b.propose("passkey")
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(asked).State)
	b.sign("#collect", "passkey")
	b.sees("#settings", "~/.codex/config.toml")
	b.photograph("credential-shown")
	key := b.text("#credential")
	require.Contains(t, b.text("#setting-0"), key)
	require.Contains(t, b.text("#setting-0"), "/mcp?wait=3600")
	b.click("#connection .primary")
	b.sees(".decision", "has been shown")
	b.until(`!document.documentElement.outerHTML.includes(%q)`, key)

	grant, err := f.Tokens.Exchange(t.Context(), f.Engine, key)
	require.NoError(t, err)
	require.NoError(t, f.TryWith(grant.Token, "issue_list", nil).Err())

	b.click("#to-inbox")
	b.sees("#first-steps", "Set a budget")
	require.NotContains(t, b.text("#first-steps"), "Connect an agent")
	b.click("#step-budget")
	b.sees("h1", "Set a budget")
	b.fill("[name=name]", "Hosting")
	b.fill("[name=amount]", "1,250.50")
	b.click("#to-draft")
	b.sees("#proposal", "1,250.50 USD each month")
	b.photograph("form-on-a-phone")
	f.Approve(b.propose("passkey"))

	b.open(f.url + "tell")
	b.click("#tell-integrator")
	b.fill("#long-field textarea", "Draft a plan")
	b.confirm("passkey")
	b.click("#to-inbox")
	b.sees("#mine", "Nothing waits for you")
	require.NotContains(t, b.text("main"), "What to do next")

	b.click("#to-agents")
	b.sees("#credentials", "integrator, last used")
	b.photograph("connected")
	b.click("#credentials li a")
	b.sign("#disconnect", "passkey")
	b.sees(".head", "Revoked")
	apptest.RequireRefusal(t, govern.Unauthenticated, f.TryWith(grant.Token, "issue_list", nil).Err())
}

func TestAMemberWithAWalletSeesWhatALimitLoosens(t *testing.T) {
	f := start(t, apptest.Options{})
	b := f.signedIn("treasurer", "board")
	b.click("#limit-USD")
	b.sees("h1", "Change a payment limit")
	b.fill("[name=class0]", "5000")
	b.fill("[name=rationale]", "Fewer <interruptions>")
	b.click("#to-draft")
	b.sees("#about-class1", "at least the 5,000.00 of Class 0")
	b.until(`document.activeElement.name == "class1"`)
	b.photograph("form-problem")
	b.fill("[name=class1]", "5000")
	b.click("#to-draft")
	b.sees("#diff", "Looser")
	b.photograph("form-review")

	b.click("[name=class2]")
	b.press("9")
	b.until(`!document.querySelector("#file").checkVisibility()`)
	b.press("\b")
	b.click("#file")
	b.sees("#warning", "Looser: Finance may pay 5,000 USD a day with no signature")
	b.click("#signing [data-close]")
	filed := f.Proposal(b.propose("wallet"))
	require.Equal(t, []string{"treasurer"}, filed.Approvals)
	require.Equal(t, "Fewer <interruptions>", filed.Rationale)
	require.Equal(t, "100.00", f.View().Policy.Payments.Limits["USD"][0].String(), "one vote of two changes nothing")
	f.Approve(filed.ID)
	require.Equal(t, "5000.00", f.View().Policy.Payments.Limits["USD"][0].String())
}

func TestEachFormDoesWhatItSays(t *testing.T) {
	f := start(t, apptest.Options{Policy: "tools: {\"files__*\": {seats: [delivery], class: 2, facts: [path], raise: [{when: 'facts.path == \"/\"', class: 3}]}}"})
	f.pass("budget?name=Travel&amount=900&currency=eur&renews=quarter")
	travel, err := payments.BudgetNamed(f.View().Tx, "Travel")
	require.NoError(t, err)
	f.reads("company", "Travel", "of 900.00 this quarter")
	f.reads("forms/budget?id="+travel.ID+"&amount=400&review", "What changes", "900.00", "400.00", "400.00 EUR each quarter")

	f.pass("seat?name=Research&description=Reads+papers")
	require.Equal(t, "Reads papers", f.View().Policy.Seats["research"].Description)

	f.reads("forms/class?tool=files__write&class=0&review", "files__write", "Looser")
	covering, _ := f.View().Policy.RuleFor("files__write")
	shell := f.View().Policy.Tools["host__shell"]
	f.pass("class?tool=files__write&class=0")
	f.pass("class?tool=host__shell&class=1")
	covering.Class, shell.Class = 0, 1
	require.Equal(t, []policy.Rule{covering, shell}, []policy.Rule{f.View().Policy.Tools["files__write"], f.View().Policy.Tools["host__shell"]})

	f.pass("quorum?class2=2")
	require.Equal(t, policy.Quorums{Class1: "1", Class2: "2", Class3: policy.Majority, Class4: policy.TwoThirds}, f.View().Policy.Board.Quorum)

	for form, problem := range map[string]string{
		"budget?name=Tools&amount=12,5":                    "Write an amount",
		"budget?name=Tools&amount=-1":                      "zero or more",
		"budget?name=&amount=1":                            "Fill this in",
		"budget?name=a%00b&amount=1":                       "do not print",
		"budget?name=Tools&amount=1&currency=%24":          "currency’s code",
		"budget?name=Travel&amount=1&currency=USD":         "is in EUR",
		"budget?amount=1&name=" + strings.Repeat("é", 101): "at most 100 characters",
		"limit?currency=USD":                               "already says this",
		"quorum?class4=9":                                  "Pick one",
		"class?tool=isue_create&class=1":                   "issue_create",
		"class?tool=policy_update&class=1":                 "always Class 4",
		"seat?name=growth&description=Grows":               "already has a seat",
		"seat?name=%22%3E%3Cb%3E&description=Breaks":       "lowercase letters",
		"connect?seat=nobody&client=codex":                 "Pick one",
	} {
		page := f.page("forms/" + form + "&rationale=Kept&review")
		assert.Contains(t, html.UnescapeString(strings.Join(problems.FindAllString(page, -1), "")), problem, form)
		assert.NotContains(t, page, `id="file"`, form)
		assert.Contains(t, page, `value="Kept"`, form)
		if address, _ := url.Parse(form); address.Query().Has("amount") {
			assert.Contains(t, page, `value="`+address.Query().Get("amount")+`"`, form)
		}
	}
}

var problems = regexp.MustCompile(`class="callout bad".*?</p>`)

func TestACredentialIsShownOnceToTheMemberWhoAsked(t *testing.T) {
	f := start(t, apptest.Options{Policy: `tools: {"*": {seats: [all], class: 0}}`})
	collect := func(name, id string) (key string, err error) {
		shown, err := member.Order[struct {
			Key string `json:"key"`
		}](t.Context(), f.Member(name), f.Console.CollectOrder(), id, govern.NoInput{})
		return shown.Key, err
	}
	refused := func(code govern.Code, name, id string) {
		t.Helper()
		_, err := collect(name, id)
		apptest.RequireRefusal(t, code, err)
	}
	f.Refused(govern.Forbidden, "growth", policy.ConnectTool, args{"seat": "finance", "name": "mine"})

	f.act("forms/connect?seat=finance&client=json&review", "file")
	asked := f.Proposal(f.newestPending())
	require.Equal(t, 3, asked.Class)
	require.NoError(t, f.Vote("treasurer", asked, authority.Approve).Err())
	refused(govern.NotFound, "chair", asked.ID)
	f.Approve(asked.ID)
	f.reads("", "The credential", "finance", "is ready")
	refused(govern.Forbidden, "treasurer", asked.ID)
	key, err := collect("chair", asked.ID)
	require.NoError(t, err)
	refused(govern.Conflict, "chair", asked.ID)
	require.NotContains(t, f.page(""), "is ready")
	f.reads("agents", "Connected agents", "finance, never used")

	grant, err := f.Tokens.Exchange(t.Context(), f.Engine, key)
	require.NoError(t, err)
	require.Equal(t, "finance", grant.Seat)
	found, err := ledger.Search(t.Context(), f.Pool, ledger.Filter{Limit: 1000})
	require.NoError(t, err)
	for _, stored := range found.Records {
		require.False(t, bytes.Contains(stored.Record, []byte(key)))
	}
	for _, id := range []string{asked.ID, tokens.ConnectionID(asked.ID), tokens.Credentials.NamedID(key)} {
		item, err := f.View().Stored(id)
		require.NoError(t, err)
		require.NotEmpty(t, item)
		require.NotContains(t, string(item), key)
	}

	late := f.pass("connect?seat=growth&client=json")
	f.Advance(4 * 24 * time.Hour)
	f.session = ""
	refused(govern.Conflict, "chair", late)
	f.reads("items/"+late, "not collected in time")
	f.reads("", "What to do next", "Set a budget")
	f.Advance(4 * 24 * time.Hour)
	f.session = ""
	require.NotContains(t, f.page(""), "What to do next", "a company may never need a budget")
}

func TestAWeeksConnectionsAndBooksHaveTheirPlace(t *testing.T) {
	w := startWeek(t)
	w.reads("agents", "growth-laptop", "growth, last used", "Upstream servers", "files", "Tools: 1", "Connected")
	w.reads("company", "Latest income", "1,900.00 USD from", "The sentinel’s memos", "Untrusted:", "yearly plan")
	w.reads(w.pages["memo"], "Untrusted.", "Three posts ask for one.")
	for _, name := range []string{"payment", "proposal", "objected", "rejected"} {
		path := strings.Replace(w.pages[name], "items/", "proofs/", 1)
		require.Contains(t, w.page(w.pages[name]), `href="`+console.Path+path+`"`)
		require.NotEmpty(t, w.page(path))
	}
	require.Contains(t, w.page("ledger"), `formaction="/console/reports/approvals"`)
	today := w.Writer.Now().UTC().Format(time.DateOnly)
	require.Contains(t, w.page("reports/approvals?since=&until="+today), "Example Advertising")
}

func TestOneSignatureClearsWhatARunawayLeft(t *testing.T) {
	f := start(t, apptest.Options{Policy: "quotas: {open_items: 2}"})
	f.id("growth", "issue_create", args{"title": "From last week"})
	f.Advance(7 * 24 * time.Hour)
	f.id("growth", "issue_create", args{"title": "From the loop"})
	f.Refused(govern.RateLimited, "growth", "issue_create", args{"title": "One too many"})
	ended, end := context.WithCancel(t.Context())
	end()
	require.NoError(t, f.Engine.Run(ended)) // it raises its alarms as it stops
	f.reads("", "growth has used up its quota")
	f.reads("agents", "open_items, which is 2", "200 calls a second", "2 open items")
	f.act("agents", "clear-growth")
	portal, err := attest.Portals.Get(f.View().Tx, attest.PortalID(authority.Seat("growth")))
	require.NoError(t, err)
	require.Equal(t, authority.CauseRevoked, portal.Cause)
	require.True(t, portal.Cleanup.All)
	require.WithinDuration(t, f.Writer.Now().Add(-24*time.Hour), portal.Cleanup.Since, time.Hour)
}
