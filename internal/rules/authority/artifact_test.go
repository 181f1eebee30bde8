package authority_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestAnArtifactOfTheReferenceServerVerifies(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testenv.Vectors(t, "aga"), "artifact.json"))
	require.NoError(t, err)
	var stated authority.Artifact
	require.NoError(t, json.Unmarshal(text, &stated))
	issuer, err := hex.DecodeString(stated.Issuer)
	require.NoError(t, err)

	artifact, _, err := authority.OpenArtifact(text, issuer)
	require.NoError(t, err)
	require.Equal(t, stated.SealedHash, artifact.Seal())
	_, _, err = authority.OpenArtifact(bytes.Replace(text, []byte("3600"), []byte("3601"), 1), issuer)
	require.ErrorContains(t, err, "signature does not match")
}

func TestProgressAgreesWithSearchingTheWholeHistory(t *testing.T) {
	const window = 10 * time.Second
	tool := rapid.SampledFrom([]string{"a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		sequence := rapid.SliceOfN(tool, 1, 4).Draw(t, "sequence")
		var progress authority.Progress
		var tools []string
		var times []time.Time
		now := time.Unix(1e9, 0)
		for range 30 {
			now = now.Add(time.Duration(rapid.IntRange(0, 5).Draw(t, "gap")) * time.Second)
			tools, times = append(tools, tool.Draw(t, "call")), append(times, now)
			last, found := len(tools)-1, 0
			for i := range last {
				if now.Sub(times[i]) < window && found < len(sequence)-1 && tools[i] == sequence[found] {
					found++
				}
			}
			var completes bool
			progress, completes = progress.Advance(sequence, tools[last], now, window)
			require.Equal(t, found == len(sequence)-1 && tools[last] == sequence[found], completes)
		}
	})
}
