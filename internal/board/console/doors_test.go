package console_test

import (
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// loseAnswers makes the page's requests to a path reach bylaw, or not, and then fail.
func (b *browser) loseAnswers(path string, sent bool) {
	evaluate[bool](b, `{ const real = fetch; window.fetch = async (url, ...rest) => {
		if (url != %q) return real(url, ...rest);
		if (%t) await real(url, ...rest);
		throw new TypeError("offline");
	} }; true`, path, sent)
}

func (b *browser) invite(name, way string) string {
	b.T.Helper()
	b.click("#invite")
	b.fill("#field input", name)
	b.confirm(way)
	b.sees("#invitation [data-copy]", "Copy the link")
	link := b.text("#link")
	evaluate[string](b, `document.querySelector("#invitation [data-copy]").textContent = "Copied"`)
	b.click("#invitation .quiet")
	return link
}

func TestTheDoorsBehindAnHTTPSProxy(t *testing.T) {
	proxy := httptest.NewUnstartedServer(nil)
	t.Cleanup(proxy.Close)
	_, port, err := net.SplitHostPort(proxy.Listener.Addr().String())
	require.NoError(t, err)
	public := "https://board.example:" + port
	f := start(t, apptest.Options{Unclaimed: true, Settings: apptest.Settings{"BRIDGE_PUBLIC_URL": public}})
	behind, err := url.Parse(f.bridge)
	require.NoError(t, err)
	proxy.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(behind); r.SetXForwarded() }}
	proxy.StartTLS()
	home := public + console.Path
	code, err := f.Board.NewClaimCode(t.Context())
	require.NoError(t, err)
	b := f.browser(chromedp.Flag("host-resolver-rules", "MAP board.example 127.0.0.1, MAP * ~NOTFOUND"), chromedp.IgnoreCertErrors).withWallet(apptest.NewWallet(t))
	countPasskeys := func() {
		evaluate[int](b, `{ const real = navigator.credentials.create.bind(navigator.credentials); navigator.credentials.create = (o) => (window.made++, real(o)) }; window.made = 0`)
	}

	b.open(console.ClaimLink(home, code))
	b.sees("#recovery-key", "0x")
	recoveryKey := b.text("#recovery-key")
	countPasskeys()
	b.click("#saved")
	b.fill("[name=name]", "ch\u0430ir")
	b.click("#ways [value=passkey]")
	b.sees("#problem", "A member's name keeps to one script")
	require.Zero(t, evaluate[int](b, "made"))
	b.fill("[name=name]", "Председатель")
	b.enter("#ways [value=passkey]")

	b.open(home + "recover")
	b.sees("#recovery-key", "0x")
	b.fill("[name=code]", recoveryKey)
	b.fill("[name=label]", "My new phone")
	b.click("#saved")
	b.enter("#ways [value=passkey]")
	b.sees(".me", "Председатель")
	b.open(home + "board")
	b.sees("#members", "My new phone")
	b.sees("#members", "Added "+f.Writer.Now().UTC().Format(time.DateOnly)[:4])

	b.invite("advisor", "passkey")
	link := b.invite("Jose\u0301", "passkey")
	b.open(link)
	b.sees("#invited", "José")
	b.loseAnswers("/console/join", true)
	b.click("#ways [value=wallet]")
	b.sees("#problem", "did not answer")
	b.open(home + "join")
	b.sees("#joined", "Your key is with the board")
	fingerprint := b.text("#fingerprint")
	evaluate[bool](b, "localStorage.clear(), true")
	b.open(home)
	b.open(link)
	b.sees("#problem", "has been used. Ask a member")
	require.False(t, evaluate[bool](b, `document.querySelector("#ways").checkVisibility()`), "no passkey can be made in vain")

	b.open(home)
	b.sees("#mine", "Seat José on the board")
	b.click("#mine a")
	b.sees(".reading .callout", fingerprint)
	b.sign("#approve", "passkey")
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(strings.TrimPrefix(evaluate[string](b, "location.href"), home+"items/")).State)

	b.loseAnswers("/console/signout", false)
	b.click(".me [data-sign-out]")
	b.sees("#toast", "You are still signed in")
	b.open(home)
	b.click(".me [data-sign-out]")
	b.until(`document.body.className == "door"`)
	b.enter("#ways [value=wallet]")
	b.sees(".me", "José")
	proposal := f.skillProposal("support")
	b.open(home + "items/" + proposal.ID)
	b.sign("#"+authority.Approve, "wallet")
	b.sees(".story", "José (board) signed to approve with a wallet")
}
