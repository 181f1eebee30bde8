package console_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// faintText lists the text on a page whose contrast is below WCAG's 4.5 to 1.
const faintText = `(() => {
	const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
	const light = (colour) => channels(colour).slice(0, 3).map((c) => c / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const behind = (e) => { const colour = getComputedStyle(e).backgroundColor; return channels(colour)[3] === 0 ? behind(e.parentElement) : colour; };
	return [...document.body.querySelectorAll("*")]
		.filter((e) => e.checkVisibility() && [...e.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()))
		.filter((e) => Math.abs(Math.log(light(getComputedStyle(e).color) / light(behind(e)))) < Math.log(4.5))
		.map((e) => e.outerHTML);
})()`

// everyPageFits looks at each page on a light desktop and a dark phone, and for -screenshots the other way round too.
func (w *week) everyPageFits(b *browser) {
	t := w.T
	type look struct {
		width  int64
		scheme string
	}
	looks := []look{{1280, "light"}, {360, "dark"}}
	pages := maps.Clone(w.pages)
	pages["list-payments"], pages["review"] = "list/payments", "review"
	if *screenshots != "" {
		looks = append(looks, look{1280, "dark"}, look{360, "light"})
		for kind, path := range console.Lists() {
			if items := toolStates[kind](w.fixture); len(items) > 0 {
				pages["one-"+kind] = "items/" + items[0].ID
			}
			if path != "" {
				pages["list-"+path] = "list/" + path
			}
		}
	}
	backgrounds := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		b.open(w.url + pages[name])
		for _, l := range looks {
			b.emulate(l.width, l.scheme)
			b.photograph(name, fmt.Sprint(l.width), l.scheme)
			assert.Equal(t, l.width, evaluate[int64](b, "document.documentElement.scrollWidth"), name)
			assert.Empty(t, evaluate[[]string](b, faintText), "%s in %s", name, l.scheme)
			assert.True(t, evaluate[bool](b, `document.querySelector("#pause").checkVisibility()`), name)
			backgrounds[evaluate[string](b, "getComputedStyle(document.body).backgroundColor")] = true
		}
	}
	require.Len(t, backgrounds, 2)
}

// top returns how far down the page an element begins.
func (b *browser) top(selector string) float64 {
	return evaluate[float64](b, `document.querySelector(%q).getBoundingClientRect().top + scrollY`, selector)
}

func TestAWeeksPagesFitAndCanBeRead(t *testing.T) {
	w := startWeek(t)
	w.addDeepTreeAndCaptures()
	b := w.signedIn("chair", "")
	w.everyPageFits(b)

	b.emulate(360, "light")
	b.open(w.url + w.pages["long-write"])
	b.sees("h1", "/srv/app/Makefile")
	require.Equal(t, "path", b.text("#arguments dt"))
	require.Less(t, b.top("#approve"), 2400.0)
	require.Zero(t, evaluate[int](b, `document.querySelectorAll("#arguments > dl mark").length`), "tabs and CRLF deceive nobody")
	b.click("#arguments dd summary")
	require.Equal(t, 200, strings.Count(b.text("#arguments dl"), "go build"))

	b.open(w.url + w.pages["agent"])
	b.sees("#all-captured", "Show all")
	require.Less(t, b.top("main [id^=revoke-]"), 600.0)
	b.open(w.url + "agents")
	require.Greater(t, evaluate[float64](b, `Math.min(...Array.from(document.querySelectorAll(".grants .grant > div"), (e) => e.offsetWidth))`), 170.0)

	b.open(w.url + "list/payments")
	b.fill("[name=state]", "objected")
	b.click("#search button")
	b.until(`location.search.includes("objected") && document.querySelectorAll("#list li").length == 1`)
	b.sees("#list", "Example Advertising")

	const reason = "Do not resume before calling me"
	w.order("treasurer", w.Board.PauseOrder(), "", board.PauseInput{Paused: true, Reason: reason})
	b.open(w.url + w.pages["payment"])
	b.sees("#pause-note", "treasurer paused it: "+reason)
	b.sees(".decision", "Held by the pause")
	b.click("#pause")
	b.sees("#warning", "treasurer paused it: “"+reason)
	b.photograph("resume")
}

func TestVotingAndPausingByKeyboardOnAPhone(t *testing.T) {
	f := start(t, apptest.Options{})
	proposal := f.proposePlan()
	b := f.browser().withWallet(f.Wallets["chair"])
	b.emulate(360, "dark")
	b.open(f.url)
	activate := func(selector string) {
		b.until(`document.querySelector(%q)?.checkVisibility() && !document.querySelector("[aria-busy=true]")`, selector)
		b.tabTo(selector)
		b.press("\r")
	}
	for _, selector := range []string{"#door [value=wallet]", "#mine a", "#approve"} {
		activate(selector)
	}
	b.photograph("dialog")
	activate("#signing [value=wallet]")
	b.sees(".decision", "1 of 2")
	require.Equal(t, []string{"chair"}, f.Proposal(proposal.ID).Approvals)

	activate("#pause")
	b.press("Checking\r")
	b.sees("#pause-note", "paused")
	require.Equal(t, "pause", evaluate[string](b, "document.activeElement.id"), "the focus outlives a refresh")
}

func TestAnAgentsMarkupShowsAsText(t *testing.T) {
	const (
		markup = `<img src=x onerror="document.title='ran'"></q></script><script>document.title='ran'</script>`
		text   = markup + "\u202egpj\u200b\u200b"
		shown  = markup + "U+202EgpjU+200B ×2"
	)
	f := start(t, apptest.Options{})
	payment := f.intent(f.Token("finance"), text, "12000", text)
	proposal := f.id("finance", "proposal_create", args{"tool": "payment_intent_execute", "arguments": payment, "title": text, "rationale": text})
	f.id("critic", "proposal_comment", args{"id": proposal, "body": text})
	plan := f.Propose("integrator", "vto_update", args{"vto": args{text: []any{text}}})
	f.id("integrator", "rock_create", args{"title": text, "owner": "growth"})
	portal := f.quarantine("customer", text)
	require.NoError(t, f.Try("finance", "attest_subject", prompt("v1")).Err())
	f.delegate(f.Token("finance"), text, "1")

	b := f.signedIn("chair", "")
	for _, place := range [][2]string{
		{"", "#mine"}, {"items/" + proposal, "#claims"}, {"items/" + proposal, "#comments"}, {"items/" + proposal, ".facts"},
		{"items/" + plan.ID, "#arguments dd dt"}, {"items/" + plan.ID, "#arguments dd li"}, {"company", "#rocks"}, {"agents", "#seat-finance"},
	} {
		b.open(f.url + place[0])
		require.Contains(t, b.text(place[1]), shown, place)
		require.NotContains(t, b.text("body"), "\u202e")
		require.Zero(t, evaluate[int](b, `document.querySelectorAll("main img, main script").length`))
	}
	b.open(f.url + "items/" + portal)
	b.sees("#captured", "<img src=x")
	require.Equal(t, "TypeError", evaluate[string](b, `try { document.body.innerHTML = "<b>" } catch (error) { error.name }`), "no string becomes markup")
}
