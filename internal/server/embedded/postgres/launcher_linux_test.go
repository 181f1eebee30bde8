package postgres_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestCrashedServerIsReportedAndRecovers(t *testing.T) {
	testenv.Slow(t)
	testenv.NeedPostgres(t)
	t.Setenv("BRIDGE_SHARED_SECRET", "for the parent alone")
	dir := t.TempDir()
	server, err := postgres.Start(t.Context(), postgres.Config{Dir: dir})
	require.NoError(t, err)
	query(t, server.URL("postgres"), "CREATE TABLE kept AS SELECT 'committed' AS word")
	seen := query(t, server.URL("postgres"), "CREATE TEMP TABLE env (line text); COPY env FROM PROGRAM 'env'; SELECT string_agg(line, ' ') FROM env")
	require.Contains(t, seen, "TZ=UTC")
	require.NotContains(t, seen, "for the parent alone")

	pidFile, err := os.ReadFile(filepath.Join(dir, "cluster", "data", "postmaster.pid"))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(pidFile))[0])
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	<-server.Done()
	require.ErrorContains(t, server.Stop(), "killed")

	require.Equal(t, "committed", query(t, start(t, dir).URL("postgres"), "SELECT word FROM kept"))
}

func TestRootWithoutUserNamespaces(t *testing.T) {
	testenv.Slow(t)
	if os.Geteuid() != 0 {
		t.Skip("this test needs root")
	}
	parent := t.TempDir()
	require.NoError(t, os.Chmod(parent, 0o700))
	dir := filepath.Join(parent, "postgres")

	*postgres.UseNamespace = false
	t.Cleanup(func() { *postgres.UseNamespace = true })
	server := start(t, dir)
	query(t, server.URL("postgres"), "CREATE TABLE kept AS SELECT 'committed' AS word")
	info, err := os.Stat(filepath.Join(dir, "cluster", "data", "PG_VERSION"))
	require.NoError(t, err)
	require.NotZero(t, info.Sys().(*syscall.Stat_t).Uid)
	require.NoError(t, server.Stop())

	*postgres.UseNamespace = true
	require.Equal(t, "committed", query(t, start(t, dir).URL("postgres"), "SELECT word FROM kept"))
}
