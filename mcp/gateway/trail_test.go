package gateway_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/trail"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func TestArgumentsAreKeptMaskedAndSentExact(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy+"\nupstreams: {keep_text: 24h}\ntrail: {keep_arguments: 30d}", s.config())
	s.on("tools/call", reply(`"result":{"content":[{"type":"text","text":"private-answer"}]}`))
	for _, arguments := range []string{`{"path":"/a/private-path"}`, `{"password":"private-word"}`, `{"a":"` + strings.Repeat("x", 1<<20) + `","path":"/b"}`} {
		require.NoError(t, c.call("shop__plain", arguments).Err())
		require.Equal(t, arguments, string(s.calls()[len(s.calls())-1].Params.Arguments))
	}
	page, err := trail.Read(t.Context(), c.Pool, trail.Query{Tool: "shop__plain"})
	require.NoError(t, err)
	require.Len(t, page.Entries, 3, "one for each call")
	plain, masked, cut := page.Entries[0], page.Entries[1], page.Entries[2]
	require.JSONEq(t, `{"path":"/a/private-path"}`, string(plain.Arguments))
	require.JSONEq(t, `{"password":"[masked]"}`, string(masked.Arguments))
	require.Regexp(t, `^{"a":"(x{1000}x*)\[cut\]","path":"/b"}$`, string(cut.Arguments))
	require.Equal(t, []bool{false, false, true, false, false, true}, []bool{plain.Masked, plain.Cut, masked.Masked, masked.Cut, cut.Masked, cut.Cut})
	require.False(t, c.holds("private-word"))
	var export strings.Builder
	require.NoError(t, ledger.Export(t.Context(), c.Pool, &export, true))
	require.NotContains(t, export.String(), "private-path")

	signed := c.approved(args{"password": "private-order"})
	c.executes(signed, lifecycle.ProposalExecuted)
	after := func(wait time.Duration) {
		c.Advance(wait)
		require.NoError(t, c.Board.RemoveOldText(t.Context()))
		require.NoError(t, c.Engine.PurgeTrail(t.Context()))
		_, err := c.Engine.Store().Purge(t.Context())
		require.NoError(t, err)
	}
	after(29 * 24 * time.Hour)
	_, _, err = c.Proposal(signed).CheckedTerms()
	require.NoError(t, err, "what members signed still matches its digest")
	require.True(t, c.holds("private-path"))
	require.False(t, c.holds("private-answer"))

	after(2 * 24 * time.Hour)
	require.False(t, c.holds("private-path") || c.holds("private-order"))
}
