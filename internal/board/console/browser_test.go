package console_test

import (
	"context"
	"crypto/ecdsa"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

const patience = time.Minute

// browser is one person's Chromium, with a device that can hold passkeys.
type browser struct {
	*fixture
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// browser fails the test if a script throws, or a page breaks its content security policy.
func (f *fixture) browser(more ...chromedp.ExecAllocatorOption) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(f.T, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"), chromedp.WindowSize(1280, 860))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	ctx, stop := chromedp.NewContext(allocator)
	b := &browser{fixture: f, ctx: ctx}
	f.T.Cleanup(func() {
		stop()
		stopAllocator()
		b.mu.Lock()
		defer b.mu.Unlock()
		require.Empty(f.T, b.complaints)
	})
	require.NoError(f.T, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if b.mu.Lock(); err == nil && (message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy")) {
				b.complaints = append(b.complaints, fmt.Sprint(message.URL, ":", message.Line, " ", message.Text))
			}
			b.mu.Unlock()
		}
	}()
	command(b, webauthn.Enable, webauthn.EnableParams{})
	command(b, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
		HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}})
	return b
}

func command[Params, Result any](b *browser, name cdp.Command[Params, Result], params Params) {
	b.T.Helper()
	_, err := chromedp.Call(b.ctx, name, params)
	require.NoError(b.T, err)
}

func run[Result any](b *browser, action chromedp.Action[Result]) Result {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.T, err)
	return result
}

func evaluate[Result any](b *browser, format string, values ...any) Result {
	b.T.Helper()
	return run(b, chromedp.Evaluate[Result](fmt.Sprintf(format, values...), chromedp.EvalAwaitPromise))
}

// withWallet gives the browser an EIP-1193 wallet, which signs with go-ethereum's code and not bylaw's.
func (b *browser) withWallet(key *ecdsa.PrivateKey) *browser {
	address := strings.ToLower(authority.Address(key))
	run(b, chromedp.ExposeFunc("personalSign", func(_ context.Context, params []string) (string, error) {
		message, err := hexutil.Decode(params[0])
		if err != nil || params[1] != address {
			return "", fmt.Errorf("bad parameters %q", params)
		}
		signature, err := crypto.Sign(accounts.TextHash(message), key)
		signature[64] += 27
		return hexutil.Encode(signature), err
	}))
	command(b, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: fmt.Sprintf(`window.ethereum = {
		request: async ({ method, params }) => ({ eth_requestAccounts: () => [%q], personal_sign: () => personalSign(...params) })[method](),
	}`, address)})
	return b
}

// signedIn returns the browser of a member who has a wallet, at a page.
func (f *fixture) signedIn(name, path string) *browser {
	b := f.browser().withWallet(f.Wallets[name])
	b.open(f.url + path)
	b.enter("#ways [value=wallet]")
	return b
}

func (b *browser) open(url string) {
	b.T.Helper()
	run(b, chromedp.Navigate(url))
}

// until waits for an expression to hold, across page loads.
func (b *browser) until(format string, values ...any) {
	b.T.Helper()
	expression := fmt.Sprintf("document.readyState == 'complete' && Boolean("+format+")", values...)
	for giveUp := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression)); holds {
			return
		} else if time.Now().After(giveUp) {
			require.FailNow(b.T, "waited in vain", "%s\n%s", expression, b.text("body"))
		}
	}
}

func (b *browser) sees(selector, text string) {
	b.T.Helper()
	b.until(`document.querySelector(%q)?.checkVisibility() && document.querySelector(%[1]q).innerText.includes(%q)`, selector, text)
}

func (b *browser) text(selector string) string {
	b.T.Helper()
	return evaluate[string](b, `document.querySelector(%q).innerText`, selector)
}

func (b *browser) click(selector string) {
	b.T.Helper()
	b.until(`document.querySelector(%q)?.checkVisibility() && !document.querySelector("[aria-busy=true]")`, selector)
	run(b, chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) fill(selector, text string) {
	b.T.Helper()
	evaluate[string](b, `document.querySelector(%q).value = %q`, selector, text)
}

// enter clicks a button that signs in.
func (b *browser) enter(selector string) {
	b.T.Helper()
	b.click(selector)
	b.until(`document.body.className == "app"`)
}

// sign presses an action's button, and signs in the given way.
func (b *browser) sign(button, way string) {
	b.T.Helper()
	b.click(button)
	b.confirm(way)
}

func (b *browser) confirm(way string) {
	b.T.Helper()
	b.click("#ways [value=" + way + "]")
	b.until(`!document.querySelector("#signing").open && !document.querySelector("[aria-busy=true]")`)
}

// press types keys, such as "\t" and "\r".
func (b *browser) press(keys string) { run(b, chromedp.KeyEvent(keys)) }

func (b *browser) tabTo(selector string) {
	b.T.Helper()
	for range 40 {
		if evaluate[bool](b, `document.activeElement.matches(%q)`, selector) {
			return
		}
		b.press("\t")
	}
	require.FailNow(b.T, "the keyboard cannot reach "+selector)
}

func (b *browser) emulate(width int64, scheme string) {
	run(b, chromedp.EmulateViewport(width, 800))
	command(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
}

var screenshots = flag.String("screenshots", "", "save pictures of the pages in this folder")

// photograph saves the page, if -screenshots names a folder.
func (b *browser) photograph(name ...string) {
	if dir := *screenshots; dir != "" {
		require.NoError(b.T, os.MkdirAll(dir, 0o700))
		size := evaluate[[]int64](b, `[innerWidth, innerHeight, document.documentElement.scrollHeight]`)
		run(b, chromedp.EmulateViewport(size[0], min(slices.Max(size[1:]), 2400)))
		require.NoError(b.T, os.WriteFile(filepath.Join(dir, strings.Join(name, "-")+".png"), run(b, chromedp.CaptureScreenshot()), 0o600))
		run(b, chromedp.EmulateViewport(size[0], size[1]))
	}
}
