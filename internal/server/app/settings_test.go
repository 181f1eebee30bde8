package app_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func load(t *testing.T, dotenv string, environ ...string) (app.Settings, error) {
	path := filepath.Join(t.TempDir(), ".env")
	require.NoError(t, os.WriteFile(path, []byte(dotenv), 0o600))
	return app.LoadSettings(path, environ)
}

func TestADotenvFileAsWindowsSavesIt(t *testing.T) {
	settings, err := load(t, "\ufeffBRIDGE_PORT=4000\r\n\r\n# a note\r\nexport MCP_ADDR=\":4001\"\r\nANCHOR_EVERY=1h\r\n", "ANCHOR_EVERY=2h")
	require.NoError(t, err)
	require.Equal(t, app.Settings{"BRIDGE_PORT": "4000", "MCP_ADDR": ":4001", "ANCHOR_EVERY": "2h"}, settings)
}

func TestABadDotenvFileIsNotQuoted(t *testing.T) {
	_, err := load(t, "BRIDGE_SHARED_SECRET=\"hunter2\n")
	require.ErrorContains(t, err, "quote that is not closed")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestALedgerIsNeverContinuedWithAnotherKey(t *testing.T) {
	t.Parallel()
	config := apptest.New(t, apptest.Options{}).Config
	config.DataDir = t.TempDir()
	_, err := app.Open(t.Context(), config)
	require.ErrorContains(t, err, "the ledger key is neither at")

	config.DataDir = apptest.New(t, apptest.Options{}).DataDir
	_, err = app.Open(t.Context(), config)
	require.ErrorContains(t, err, "ledger key")
}
