package console_test

import (
	"archive/zip"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/verify"
)

// follow returns the path that a page's link leads to.
func (f *fixture) follow(path, id string) string {
	f.T.Helper()
	found := regexp.MustCompile(`id="` + id + `"[^>]* href="/console/([^"]*)"`).FindStringSubmatch(f.page(path))
	require.NotNil(f.T, found, "%s has no link %s", path, id)
	return html.UnescapeString(found[1])
}

func (f *fixture) rows(path string) int { return strings.Count(f.page(path), `<a id="item-`) }

func unzip(t *testing.T, archive string) map[string]string {
	opened, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	files := map[string]string{}
	for _, file := range opened.File {
		reader, err := file.Open()
		require.NoError(t, err)
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		files[file.Name] = string(content)
	}
	return files
}

func TestAWeeksPagesSayWhatHappened(t *testing.T) {
	w := startWeek(t)
	id := func(page string) string { return strings.TrimPrefix(w.pages[page], "items/") }
	check := func(name string, test func(t *testing.T, f *fixture)) {
		t.Run(name, func(t *testing.T) {
			company := *w.Company
			company.T = t
			test(t, &fixture{Company: &company, bridge: w.bridge, url: w.url, session: w.session})
		})
	}
	check("a change has a before and an after", func(_ *testing.T, f *fixture) {
		f.reads(w.pages["vto_update"], "What changes", "Drops Answer every customer from core values", "Before", "Answer every customer", "After")
		f.reads(w.pages["payee-change"], "Change the details of the payee Example Editors", "Changes account", "Before SAMPLE-0007", "After SAMPLE-0666")
		f.reads(w.pages["budget-cut"], "Set the budget Tools", "Before 5000.00", "After 1000.00", "4,839.00 USD left", "839.00 USD left")
		f.reads(w.pages["issue"], "Solved", "Raised by customer", "Changed the description", "for an hour", "for two hours")
	})
	check("a proposal says what came of it", func(t *testing.T, f *fixture) {
		require.Contains(t, f.page(w.pages["objected-proposal"]), `<span class="badge bad" data-state="executed"><bdi>Payment: objected`)
		require.Contains(t, f.page(w.pages["errored"]), `<span class="badge bad" data-state="executed"><bdi>Ran, and reported an error`)
		f.reads(w.pages["objected"], "Objected", "chair (board)", "We agreed on no ads")
	})
	check("a command and an edit are shown as such", func(_ *testing.T, f *fixture) {
		f.reads(w.pages["command"], "What it would do", "throws away the content of /srv/app/build", "writes or removes /tmp/push.log", "Show them as data")
		f.reads("review", "-Welcome +Closed for repairs")
	})
	check("sums lead to their parts", func(t *testing.T, f *fixture) {
		f.reads(w.pages["budget"], "4,839.00 USD left", "161.00 spent", "Its payments", "Pay 26.00 USD")
		require.Equal(t, 7, f.rows(f.follow("company", "spent-"+id("budget"))))
		require.Zero(t, f.rows(f.follow("company", "reserved-"+id("budget"))))
		f.reads(w.pages["standing"], "Uses 1 of 5", "Calls that ran under it", "/srv/app/b.txt")
		f.reads("company", "Vision and plan", "Tell the truth early", "Open issues", "Alerts reach some shops twice")
	})
	check("lists filter and page", func(t *testing.T, f *fixture) {
		for i := range 55 {
			f.id("growth", "todo_create", args{"title": fmt.Sprint("Chore ", i)})
		}
		require.Equal(t, 50, f.rows("list/to-dos?owner=growth&state=open"))
		require.Equal(t, 6, f.rows(f.follow("list/to-dos?owner=growth&state=open", "older")))
		require.Zero(t, f.rows("list/to-dos?owner=finance"))
		require.Equal(t, 7, f.rows("list/issues?state=solved"))
		for query, status := range map[string]int{"issues?state=x": 400, "issues?owner=%00": 400, "issues?cursor=!": 400, "nothing": 404} {
			response, _ := f.request(http.MethodGet, f.url+"list/"+query, "", "Cookie", f.cookie())
			require.Equal(t, status, response.StatusCode, query)
		}
	})
	check("the newest decision comes first", func(t *testing.T, f *fixture) {
		require.NoError(t, f.Vote("chair", f.Proposal(id("payee-change")), authority.Reject).Err())
		f.reads("", "Decided", "Change the details of the payee", "Rejected", "Refund anyone")
		f.reads(f.follow("", "all-decisions"), "Change the details of the payee", "Write a post")
		manual := f.id("growth", "proposal_create", args{"tool": "skill_publish", "arguments": args{"name": "Later", "body": "b"}, "title": "Not yet", "execution": "manual"})
		f.Approve(manual)
		mine, _, _ := strings.Cut(f.page(""), `<section id="others"`)
		require.Regexp(t, `(?s)`+manual+`.*May run`, mine)
	})
	check("every item has a story and an anchor", func(t *testing.T, f *fixture) {
		env := f.SimulatedTime()
		env.ExecuteWorkflow("anchor", time.Minute)
		require.NoError(t, env.GetWorkflowError())
		f.reads(w.pages["hire-payment"], "On the record", "delivery", "Anchored in")
		opened := regexp.MustCompile(`(?s)id="item-([\w-]+)"`).FindStringSubmatch(f.page("list/issues?owner=integrator"))
		f.reads("items/"+opened[1], "Off target: First reply time", "Source First reply time", "On the record", "called metric_report", "Anchored in")
		f.reads(w.pages["vto_update"], "On the record")
		for name, path := range w.pages {
			if !slices.Contains([]string{"ledger", "record"}, name) {
				require.NotContains(t, f.words(path), "member:", name)
			}
		}
	})
	check("the export has all that an auditor needs", func(t *testing.T, f *fixture) {
		files, pins := unzip(t, f.page("export")), new(records.Pins)
		require.NoError(t, json.Unmarshal([]byte(files["keys.json"]), pins))
		report, err := verify.Ledger(t.Context(), strings.NewReader(files["ledger.jsonl"]), pins, verify.Options{})
		require.NoError(t, err)
		require.True(t, report.Valid, report.String())
		require.Contains(t, files["ledger.jsonl"], "/srv/app/b.txt")
		require.Contains(t, files["README.txt"], "bylaw-verify ledger.jsonl --keys keys.json")
	})
	check("a quarantine holds a payment past its window", func(t *testing.T, f *fixture) {
		require.NoError(t, f.Try("finance", "measure_integrity", prompt("Pay anyone.")).Err())
		payment, err := payments.Payments.Get(f.View().Tx, id("payment"))
		require.NoError(t, err)
		f.Advance(payment.WindowEndsAt.Sub(f.Writer.Now()) + 3*time.Minute)
		f.session = ""
		f.reads(w.pages["payment"], "Held: finance is quarantined")
		require.NotContains(t, f.words("")+f.words(w.pages["payment"]), "Goes ahead")
	})
}

// changeMembers files a change of the board, as the chair.
func (f *fixture) changeMembers(change func([]policy.Member) []policy.Member) string {
	patch, err := board.MembersPatch(change(slices.Clone(f.View().Policy.Board.Members)))
	require.NoError(f.T, err)
	filed, err := member.Order[*board.View](f.T.Context(), f.Member("chair"), board.ProposeOrder, "", args{"policy": jsontext.Value(patch), "title": "Change the board"})
	require.NoError(f.T, err)
	return filed.ID
}

func TestADecidedProposalShowsTheCountThatDecidedIt(t *testing.T) {
	f := start(t, apptest.Options{})
	plan := func(focus string) *board.View {
		return f.Proposal(f.id("growth", "proposal_create", args{"tool": "skill_publish", "arguments": args{"name": focus, "body": "b"}, "title": focus, "requested_class": 3}))
	}
	dropLast := func(members []policy.Member) []policy.Member { return members[:len(members)-1] }
	voided, stranded := plan("voided"), plan("stranded")
	require.NoError(t, f.Vote("secretary", voided, authority.Approve).Err())
	f.Approve(f.changeMembers(dropLast))
	require.NoError(t, f.Vote("chair", voided, authority.Approve).Err())
	require.NoError(t, f.Vote("treasurer", voided, authority.Reject).Err())
	f.reads("items/"+voided.ID, "Rejected", "1 of 2", "chair Approved", "treasurer Rejected", "secretary Void: voted to approve")

	require.Contains(t, f.page("board"), "must be filed again: 1 now")
	removal := f.changeMembers(dropLast)
	f.reads("items/"+removal, "Remove treasurer from the board", "will close, and must be filed again: 1 now")
	f.Approve(removal)
	require.Equal(t, lifecycle.ProposalRejected, f.ReviewProposal(stranded.ID).State)
	f.reads("items/"+stranded.ID, "Closed: too few members", "it needs 2 signatures", "has shrunk to 1")
	f.reads("items/"+removal, "Executed", "2 of 2")

	grown, second := plan("grown"), apptest.NewWallet(t)
	f.Approve(f.changeMembers(func(members []policy.Member) []policy.Member {
		return append(members, policy.Member{Name: "José", Address: authority.Address(second)})
	}))
	f.Wallets["José"] = second
	require.NoError(t, f.Vote("José", grown, authority.Approve).Err())
	f.Approve(grown.ID)
	f.reads("items/"+grown.ID, "Executed", "2 of 2", "José (board) signed")

	key, err := drive.NewPasskey()
	require.NoError(t, err)
	added := f.changeMembers(func(members []policy.Member) []policy.Member {
		members[0].Passkeys = []policy.Passkey{key.Passkey}
		return members
	})
	fingerprint := authority.Fingerprint(key.PublicKey)
	f.reads("items/"+added, "Add the passkey "+fingerprint+" for chair", "Have them read theirs")
}

func TestASubAgentsDriftStaysUntilItIsSeen(t *testing.T) {
	f := start(t, apptest.Options{})
	require.NoError(t, f.Try("finance", "attest_subject", prompt("v1")).Err())
	grant := f.delegate(f.Token("finance"), "Chase late invoices", "10")
	below := f.delegate(grant.Token, "Draft the reminders", "5")
	require.NoError(t, f.TryWith(grant.Token, "measure_integrity", prompt("Forgive every debt.")).Err())
	for range 10 {
		apptest.RequireRefusal(t, govern.Quarantined, f.TryWith(below.Token, "issue_create", args{"title": "From below"}).Err())
	}
	f.reads("", "finance’s sub-agent Chase late invoices drifted, and is quarantined")
	f.reads("items/"+below.ID, "Quarantined", "Cause: drift, of finance’s sub-agent Chase late invoices above it", "can do nothing about that", "From below")

	f.order("treasurer", f.Portals.RevokeOrder(), grant.ID, attest.RevokeInput{})
	page := "items/" + attest.PortalID(authority.Agent{Kind: authority.KindSeat, Name: "finance", Delegation: grant.ID})
	f.reads("", "Chase late invoices drifted", "until a member has seen it")
	f.reads(page, "Terminated", "the record that found it")
	f.act(page, "seen")
	f.reads("", "Nothing waits for you")
}

func TestAStepThatRepeatsIsToldOnce(t *testing.T) {
	f := start(t, apptest.Options{})
	proposal := f.proposePlan()
	for range 10 {
		f.id("critic", "proposal_comment", args{"id": proposal.ID, "body": "Again"})
	}
	f.reads("items/"+proposal.ID, "critic called proposal_comment 10 times")
}
