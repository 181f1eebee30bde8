package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// holdPrompts keeps each prompt of the wallet or the passkey open until the test
// confirms it, as on a device that cannot be told to close one. It also notes what the page posts.
func (b *browser) holdPrompts() {
	evaluate[bool](b, `(() => {
		window.prompts = [], window.posted = [];
		const hold = (sign) => new Promise((resolve) => prompts.push(async () => resolve(await sign())));
		const { fetch } = window, get = navigator.credentials.get.bind(navigator.credentials), request = window.ethereum?.request;
		window.fetch = (path, options) => (posted.push(path), fetch(path, options));
		navigator.credentials.get = ({ publicKey, signal }) => (window.passkeySignal = signal, hold(() => get({ publicKey })));
		if (request) ethereum.request = (call) => (call.method == "personal_sign" ? hold(() => request(call)) : request(call));
		return true;
	})()`)
}

// prompt presses a way to sign, and waits until so many prompts have been opened.
func (b *browser) prompt(way string, prompts int) {
	b.T.Helper()
	b.click("#ways [value=" + way + "]")
	b.until(`prompts.length == %d`, prompts)
}

// confirmPrompt returns once the page has had its turn to send the signature.
func (b *browser) confirmPrompt(number int) {
	evaluate[bool](b, `prompts[%d]().then(() => new Promise((done) => setTimeout(done, 0, true)))`, number-1)
}

// claimBy starts a company, and has its chair claim the board in a browser by "wallet" or "passkey".
func claimBy(t *testing.T, way string) (*fixture, *browser) {
	f := start(t, apptest.Options{Unclaimed: true})
	code, err := f.Board.NewClaimCode(t.Context())
	require.NoError(t, err)
	b := f.browser().withWallet(f.Wallets["chair"])
	b.open(console.ClaimLink(f.url, code))
	b.sees("#recovery-key", "0x")
	b.click("#saved")
	b.enter("#ways [value=" + way + "]")
	return f, b
}

func TestCancelCancelsASignature(t *testing.T) {
	for _, way := range []string{"wallet", "passkey"} {
		t.Run(way, func(t *testing.T) {
			f, b := claimBy(t, way)
			proposal := f.proposePlan()
			b.open(f.url + "items/" + proposal.ID)
			b.holdPrompts()

			b.click("#approve")
			b.prompt(way, 1)
			evaluate[bool](b, `document.querySelector("[data-close]").click(), document.querySelector("#reject").click(), true`)
			b.confirmPrompt(1)
			require.NotContains(t, evaluate[[]string](b, "posted"), "/votes")
			require.True(t, way == "wallet" || evaluate[bool](b, "passkeySignal.aborted"), "the browser is told to close its prompt")
			b.sees("#question", "Reject this?")

			b.prompt(way, 2)
			b.press("\x1b") // Escape, and the prompt is left open
			b.click("#pause")
			b.prompt(way, 3)
			b.confirmPrompt(3)
			b.sees("#pause-note", "The company was paused")
			b.confirmPrompt(2)
			require.NotContains(t, evaluate[[]string](b, "posted"), "/votes")
			require.Empty(t, f.Proposal(proposal.ID).Approvals)
		})
	}
}
