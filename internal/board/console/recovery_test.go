package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// tab opens another tab of the same browser.
func (b *browser) tab() *browser {
	ctx, stop := chromedp.NewContext(b.ctx)
	b.T.Cleanup(stop)
	require.NoError(b.T, chromedp.Do(ctx))
	return &browser{fixture: b.fixture, ctx: ctx}
}

// leave runs a script that loads a page, and waits until the present one has gone.
func (b *browser) leave(script, path string) {
	b.T.Helper()
	evaluate[bool](b, `window.left = true, addEventListener("pageshow", () => (window.left = false)), setTimeout(() => %s), true`, script)
	b.until(`!window.left && location.pathname == %q`, console.Path+path)
}

func (b *browser) shownRecoveryKey() string {
	b.T.Helper()
	b.sees("#recovery-key", "0x")
	return b.text("#recovery-key")
}

// requireRecovers requires that the key takes the board.
func (f *fixture) requireRecovers(recoveryKey string) {
	f.T.Helper()
	key, err := authority.ParseKey(recoveryKey)
	require.NoError(f.T, err)
	require.NoError(f.T, f.Member("chair").Recover(f.T.Context(), key, authority.Claim{
		Member: policy.Member{Name: "chair", Address: authority.Address(f.Wallets["chair"])}, RecoveryAddress: authority.Address(apptest.NewWallet(f.T)),
	}))
}

func TestTheRecoveryKeyThatWasSavedIsTheOneThatWorks(t *testing.T) {
	f := start(t, apptest.Options{Unclaimed: true})
	code, err := f.Board.NewClaimCode(t.Context())
	require.NoError(t, err)
	b := f.browser()

	var saved string
	for door, link := range []string{console.ClaimLink(f.url, code), f.url + "recover"} {
		path, earlier := []string{"claim", "recover"}[door], saved
		b.open(f.url + "signin")
		b.open(link)
		saved = b.shownRecoveryKey()
		require.NotEqual(t, earlier, saved, "a key that is in force is never shown again")
		b.click("#saved")

		b.leave("history.back()", "signin")
		b.leave("history.forward()", path)
		require.Equal(t, saved, b.shownRecoveryKey(), "after Back and Forward")
		b.leave("location.reload()", path)
		require.Equal(t, saved, b.shownRecoveryKey(), "after a reload")
		second := b.tab()
		second.open(link)
		require.Equal(t, saved, second.shownRecoveryKey(), "in a second tab")
		require.NoError(t, chromedp.Cancel(second.ctx))

		if path == "recover" {
			b.fill("[name=code]", authority.FormatKey(apptest.NewWallet(t)))
			b.click("#ways [value=passkey]")
			b.sees("#problem", "not this board's recovery key")
			b.leave("location.reload()", path)
			require.Equal(t, saved, b.shownRecoveryKey(), "after a refusal")
			b.fill("[name=code]", earlier)
		}
		b.enter("#ways [value=passkey]")
		require.NotContains(t, evaluate[string](b, `JSON.stringify([localStorage, sessionStorage])`), saved)
	}
	f.requireRecovers(saved)

	b.open(f.url + "recover")
	lost := b.shownRecoveryKey()
	b.click("#saved")
	evaluate[bool](b, `localStorage.clear(), true`)
	b.leave("location.reload()", "recover")
	require.NotEqual(t, lost, b.shownRecoveryKey())
	require.False(t, evaluate[bool](b, `document.querySelector("#saved").checked`), "the tick was for another key")
}

func TestASoleMemberMakesARecoveryKey(t *testing.T) {
	f := start(t, apptest.Options{})
	apptest.Pass[args](f.Company, "integrator", "policy_update", args{"policy": args{"board": args{"members": f.View().Policy.Board.Members[:1]}}})
	b := f.signedIn("chair", "board")
	b.sees("#recovery-state", "have no recovery key")
	b.click("#new-recovery-key")
	saved := b.shownRecoveryKey()
	b.click("[data-close]")
	b.sign("#pause", "wallet") // the box that is not ticked holds up nothing else
	b.click("#new-recovery-key")
	require.Equal(t, saved, b.shownRecoveryKey())
	b.photograph("recovery-key")
	b.click("#saved")
	b.confirm("wallet")
	b.sees("#recovery-state", "can replace them")
	require.NotContains(t, evaluate[string](b, `JSON.stringify(localStorage) + document.body.textContent`), saved)
	f.requireRecovers(saved)
}
