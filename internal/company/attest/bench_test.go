package attest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

// BenchmarkBundle is for profiling. cmd/bylaw-bench has the figures.
func BenchmarkBundle(b *testing.B) {
	f := fixture{apptest.New(b, apptest.Options{})}
	a := f.attested("growth")
	for range 1000 {
		a.measure("v1")
	}
	client, err := drive.HTTP(f.MCPURL(), a.token)
	require.NoError(b, err)
	defer client.Close()
	for b.Loop() {
		require.NoError(b, client.Do(b.Context(), "generate_evidence_bundle", args{}, nil))
	}
}
