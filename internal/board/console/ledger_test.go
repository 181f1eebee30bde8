package console_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestTheLedgerShowsThePersonTheArgumentsAndTheReason(t *testing.T) {
	f := start(t, apptest.Options{})
	alice := f.TokenOf("delivery", "alice")
	refused := f.TryWith(alice, "host__shell", args{"command": "rm .mcp.json --token private-word '<b>'", "cwd": "/srv/app"})
	for range 2 {
		require.NoError(t, f.TryWith(alice, "issue_create", args{"title": "a", "idempotency_key": "k"}).Err())
	}
	f.reads("ledger?who=alice", "(alice)", "Replay", "rm .mcp.json --token [masked]", "it changes the config of the hook")
	f.reads(fmt.Sprint("ledger/", refused.AuditID), "Credential", "Reason given", "Secrets are masked")
	require.NotContains(t, f.page("ledger?who=alice"), "private-word")
	require.NotContains(t, f.page("ledger?who=alice"), "<b>&#39;")
	f.reads("ledger?who=bob", "No record matches")
}
