package mcp_test

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

// BenchmarkIssueCreate is for profiling the path of a call; cmd/bylaw-bench gives the figures.
func BenchmarkIssueCreate(b *testing.B) {
	c := apptest.New(b, apptest.Options{})
	url, token := c.MCPURL(), c.Token("growth")
	b.SetParallelism(32)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(calls *testing.PB) {
		agent, err := drive.HTTP(url, token)
		require.NoError(b, err)
		defer agent.Close()
		for calls.Next() {
			require.NoError(b, agent.Do(b.Context(), "issue_create", drive.Args{"title": "The export is late", "idempotency_key": rand.Text()}, nil))
		}
	})
}
