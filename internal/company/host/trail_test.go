package host_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/trail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

func TestACommandIsKeptMaskedAndOnlyForATime(t *testing.T) {
	a := newAgent(t, "")
	exported := func() string {
		var export strings.Builder
		require.NoError(t, ledger.Export(t.Context(), a.Pool, &export, true))
		return export.String()
	}
	require.Nil(t, a.ask("1", "ls plain-folder").Error)
	require.Nil(t, a.ask("2", "echo --password private-word").Error)
	require.Contains(t, a.refused(govern.Forbidden, "rm .mcp.json --token private-word").Reason, "private-word")

	var stored bool
	require.NoError(t, a.Pool.QueryRow(t.Context(), `select exists (select from (select ledger::text from ledger union all
		select kept::text from kept union all select items::text from items) stored (text) where text like '%private-word%')`).Scan(&stored))
	require.False(t, stored)
	page, err := trail.Read(t.Context(), a.Pool, trail.Query{Who: "laptop", Tool: shell.ToolShell})
	require.NoError(t, err)
	require.JSONEq(t, `{"command":"ls plain-folder","cwd":"/srv/app"}`, string(page.Entries[0].Brief()))
	require.JSONEq(t, `{"command":"echo --password [masked]","cwd":"/srv/app"}`, string(page.Entries[1].Brief()))
	require.Contains(t, page.Entries[2].Reason, `"rm .mcp.json --token [masked]": it changes the config`)
	require.Contains(t, exported(), "plain-folder")
	require.Contains(t, a.Verify().String(), "the class of 1 action that hooks asked about")

	a.Advance(181 * 24 * time.Hour)
	require.NoError(t, a.Engine.PurgeTrail(t.Context()))
	require.NotContains(t, exported(), "plain-folder")
	require.Contains(t, a.Verify().String(), "the class of 2 actions that hooks asked about")
}
