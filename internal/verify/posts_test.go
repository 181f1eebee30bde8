package verify_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestForgedPostsAreCaught(t *testing.T) {
	for want, moves := range map[string][]string{
		"":                              {"call", "sending", "pause", "delivered"},
		"the company was paused":        {"call", "pause", "sending"},
		"no call of forum_post made it": {"sending"},
		"it was delivered already":      {"call", "sending", "delivered", "sending"},
		"no attempt at it had begun":    {"call", "delivered"},
		"has no outcome":                {"call", "sending", "sending"},
		"no member signed to drop":      {"call", "sending", "failed", "dropped"},
		"no member signed to requeue":   {"call", "sending", "failed", "pending"},
	} {
		c := verifytest.Found("chair")
		for _, move := range moves {
			record := verifytest.Step(authority.System("outbox"), move)
			switch move {
			case "call":
				c.Write(verifytest.Call("growth", "forum_post", 1), authority.Post{ID: "p", State: lifecycle.MessagePending})
			case "pause":
				record.ActionType, record.ActionDetail.Event = records.TypeLifecycle, authority.ActionPause
				c.Write(record)
			default:
				c.Write(record, authority.Post{ID: "p", State: lifecycle.MessageState(move)})
			}
		}
		report, err := verify.Ledger(t.Context(), bytes.NewReader(c.Export), c.Pins, verify.Options{})
		require.NoError(t, err)
		require.Equal(t, want == "", report.Valid, report.String())
		require.Contains(t, report.String(), want)
	}
}
