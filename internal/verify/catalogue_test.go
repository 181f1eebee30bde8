package verify_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/internal/verify"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheVerifierKnowsWhichToolsWorkInAPause(t *testing.T) {
	c := apptest.New(t, apptest.Options{})
	for _, tool := range c.Engine.Tools() {
		require.Equal(t, tool.WhilePaused, slices.Contains(verify.ToolsWhilePaused, tool.Name), tool.Name)
	}
	c.SetPaused(true)
	require.NoError(t, c.Try("growth", "issue_create", apptest.Args{"title": "Why the pause?"}).Err())
	require.Error(t, c.Try("integrator", "vto_update", apptest.Args{"vto": apptest.Args{"focus": "none"}}).Err())
	c.SetPaused(false)
	require.Contains(t, c.Verify().String(), "1 pause")
}
