package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestAChairWithOnlyAPasskey(t *testing.T) {
	f := start(t, apptest.Options{Unclaimed: true})
	code, err := f.Board.NewClaimCode(t.Context())
	require.NoError(t, err)
	b := f.browser()

	b.open(console.ClaimLink(f.bridge+console.Path, code))
	b.sees("#recovery-key", "0x")
	require.Equal(t, f.url+"claim", evaluate[string](b, "location.href"), "on localhost, and without the code")
	recoveryKey := b.text("#recovery-key")
	b.photograph("claim")
	b.click("#saved")
	b.enter("#ways [value=passkey]")
	b.sees("#mine", "Nothing waits for you")

	proposal := f.proposePlan()
	b.sees("#mine", "Replace the company’s vision and plan") // with no reload
	b.click("#item-" + proposal.ID)
	b.sign("#approve", "passkey")
	b.sees(".story", "signed to approve with a passkey")
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(proposal.ID).State)

	b.sign("#pause", "passkey")
	b.sees("#pause-note", "The company was paused")
	require.True(t, f.View().Company.Paused)
	b.sign("#pause", "passkey")
	require.False(t, f.View().Company.Paused)
	require.Contains(t, f.Verify().String(), "1 approved action: a quorum of the board's signatures")

	b.click(".me [data-sign-out]")
	b.sees("h1", "Sign in")
	b.photograph("signin")
	b.open(f.url + "items/" + proposal.ID)
	b.enter("#ways [value=passkey]")
	b.sees("h1", "vision and plan")

	newPhone := f.browser()
	newPhone.open(f.url + "recover")
	newPhone.sees("#recovery-key", "0x")
	newPhone.fill("[name=code]", recoveryKey)
	newPhone.click("#saved")
	newPhone.enter("#ways [value=passkey]")
	b.sees("h1", "Sign in") // the lost key's session has ended
	b.click("#ways [value=passkey]")
	b.sees("#problem", "No member of the board holds this passkey")
}

func TestAMemberWithAWallet(t *testing.T) {
	f := start(t, apptest.Options{})
	wanted, unwanted, payment := f.proposePlan(), f.proposePlan(), f.paymentInWindow("Example Hosting")
	b := f.signedIn("treasurer", "items/"+wanted.ID)

	b.sign("#approve", "wallet")
	b.sees(".decision", "1 of 2")
	require.Equal(t, []string{"treasurer"}, f.Proposal(wanted.ID).Approvals)
	require.False(t, evaluate[bool](b, `Boolean(document.querySelector("#approve, #reject"))`))

	b.open(f.url + "items/" + unwanted.ID)
	b.sign("#reject", "wallet")
	require.Equal(t, []string{"treasurer"}, f.Proposal(unwanted.ID).Rejections)
	require.NoError(t, f.Vote("chair", unwanted, authority.Reject).Err())
	b.sees(".head", "Rejected")

	b.click("#to-inbox")
	b.sees("#others", "vision and plan")
	b.click("#mine #item-" + payment)
	b.click("#object")
	b.fill("#field input", `Wrong "café" <account>`)
	b.confirm("wallet")
	b.sees(".decision", `Wrong "café" <account>`)
	require.Equal(t, lifecycle.PaymentObjected, f.paymentState(payment))

	b.sign("#pause", "wallet")
	require.True(t, f.View().Company.Paused)

	b.click("#to-agents")
	b.sign("#revoke-growth", "wallet")
	b.sees("#seat-growth", "Terminated")
}

func TestAnInvitationSeatsAMemberOnlyByAVote(t *testing.T) {
	f := start(t, apptest.Options{})
	chair := f.signedIn("chair", "board")
	chair.click("#invite")
	chair.fill("#field input", "advisor")
	chair.confirm("wallet")
	link := chair.text("#link")

	guest := f.browser()
	guest.open(link)
	guest.click("#ways [value=passkey]")
	guest.sees("#joined", "Your key is with the board")
	fingerprint := guest.text("#fingerprint")
	guest.open(f.url)
	guest.click("#ways [value=passkey]")
	guest.sees("#problem", "No member of the board holds this passkey")

	chair.open(f.url)
	chair.sees("#mine", "Seat advisor on the board")
	chair.click("#mine a")
	chair.sees(".reading .callout", fingerprint)
	chair.sign("#approve", "wallet")
	id := strings.TrimPrefix(evaluate[string](chair, "location.href"), f.url+"items/")
	require.NoError(t, f.Vote("treasurer", f.Proposal(id), authority.Approve).Err())
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(id).State)
	guest.enter("#ways [value=passkey]")

	chair.open(link)
	chair.sees("#problem", "has been used")

	guest.click("#to-board")
	guest.sign("#remove-secretary", "passkey")
	guest.click("#to-inbox")
	guest.sees("#mine", "Remove secretary from the board")
}

func TestLinksSignIn(t *testing.T) {
	f := start(t, apptest.Options{}, func(c *apptest.Company) { c.Console.Practice = console.NewPractice(c.Wallets) })
	proposal := f.proposePlan()
	login, err := f.Member("secretary").SignLogin(t.Context())
	require.NoError(t, err)
	link, err := console.LoginLink(f.url, login)
	require.NoError(t, err)

	b := f.browser()
	b.open(link)
	b.sees(".me", "secretary")
	b.click("#item-" + proposal.ID)
	b.click("#approve")
	b.sees("#terminal", "bylaw board vote "+proposal.ID+" approve")
	b.open(link)
	b.sees("#problem", "link has been used")

	b.open(f.url)
	b.open(f.Console.Practice.Link(f.url, "chair"))
	b.sees(".me", "chair")
	b.click("#item-" + proposal.ID)
	b.sign("#approve", "practice")
	require.Equal(t, []string{"chair"}, f.Proposal(proposal.ID).Approvals)

	response, _ := f.request(http.MethodPost, f.url+"practice", `{"secret":"guess","name":"chair","message":"m"}`, "Cookie", f.cookie())
	require.Equal(t, http.StatusForbidden, response.StatusCode)
}

func TestAnotherSitesPageCanDoNothing(t *testing.T) {
	f := start(t, apptest.Options{})
	b := f.signedIn("chair", "")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<!doctype html><a href="` + f.url + `">The inbox</a>`))
	}))
	defer other.Close()
	proposal := f.proposePlan()
	vote := apptest.SignedVote(t, f.Wallets["chair"], proposal, authority.Approve)

	// The second is another port of localhost, which the browser counts as the same site.
	for _, site := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		b.open(site)
		require.Equal(t, "refused", evaluate[string](b, `fetch(%q, {credentials: "include"}).then((r) => r.text(), () => "refused")`, f.url))
		for _, path := range []string{"../votes", "signout"} {
			evaluate[bool](b, `fetch(%q, {method: "POST", mode: "no-cors", credentials: "include", body: %q}).then(() => true, () => true)`, f.url+path, vote)
		}
		require.Empty(t, f.Proposal(proposal.ID).Approvals)
		b.click("a")
		b.sees("#mine", "vision and plan") // still signed in, and a link works
	}
}
