package postgres_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

const parentDirVariable = "POSTGRES_TEST_PARENT_DIR"

// TestMain can also act as a parent process, which starts a server, prints its URL and waits to be killed.
func TestMain(m *testing.M) {
	dir := os.Getenv(parentDirVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	server, err := postgres.Start(context.Background(), postgres.Config{Dir: dir})
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(server.URL("postgres"))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func startParent(t *testing.T, dir string) (parent *exec.Cmd, output *bufio.Reader) {
	t.Helper()
	testenv.NeedPostgres(t)
	parent = exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), parentDirVariable+"="+dir)
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	stdout, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	return parent, bufio.NewReader(stdout)
}

func kill(t *testing.T, parent *exec.Cmd) {
	t.Helper()
	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
}

func start(t *testing.T, dir string) *postgres.Server {
	t.Helper()
	testenv.NeedPostgres(t)
	server, err := postgres.Start(t.Context(), postgres.Config{Dir: dir})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server
}

func query(t *testing.T, databaseURL, sql string) (value string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	require.NoError(t, err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		value = string(rows[0][0])
	}
	return value
}

func TestServerIsDurableAndPrivate(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a folder's name", "postgres")
	server := start(t, dir)
	for range 2 {
		require.NoError(t, server.EnsureDatabase(t.Context(), `Odd "name"`))
	}
	database := server.URL(`Odd "name"`)
	for setting, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "data_checksums": "on",
		"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "server_encoding": "UTF8",
	} {
		require.Equal(t, want, query(t, database, "SHOW "+setting), setting)
	}

	info, err := os.Stat(filepath.Join(dir, "cluster", "password"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	guess, err := url.Parse(database)
	require.NoError(t, err)
	guess.User = url.UserPassword("bylaw", "bylaw")
	_, err = pgx.Connect(t.Context(), guess.String())
	require.ErrorContains(t, err, "password authentication failed")

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = postgres.Start(ctx, postgres.Config{Dir: dir})
	require.ErrorIs(t, err, context.DeadlineExceeded, "a second server must wait for the folder")

	require.NoError(t, server.Stop())
	<-server.Done()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cluster", "password"), []byte("other"), 0o600))
	_, err = postgres.Start(t.Context(), postgres.Config{Dir: dir})
	require.ErrorContains(t, err, "refuses the password in "+dir)
}

func TestKilledParentLeavesNoServerAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	parent, output := startParent(t, dir)
	line, err := output.ReadString('\n')
	require.NoError(t, err)
	before := strings.TrimSpace(line)
	query(t, before, "CREATE TABLE kept AS SELECT 'committed' AS word")
	kill(t, parent)

	// Start cannot take the folder's lock until every process of the first server is gone.
	after := start(t, dir).URL("postgres")
	require.Equal(t, "committed", query(t, after, "SELECT word FROM kept"))
	if before != after {
		old, err := url.Parse(before)
		require.NoError(t, err)
		_, err = net.Dial("tcp", old.Host)
		require.Error(t, err)
	}
}

func TestKillDuringFirstStart(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	dir := t.TempDir()
	parent, _ := startParent(t, dir)
	require.Eventually(t, func() bool {
		halfMade, _ := filepath.Glob(filepath.Join(dir, "cluster", "data*", "PG_VERSION"))
		return len(halfMade) > 0
	}, time.Minute, time.Millisecond)
	kill(t, parent)
	require.Equal(t, "1", query(t, start(t, dir).URL("postgres"), "SELECT 1"))
}

func TestDamagedFolderIsReportedAndKept(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	relic := filepath.Join(dir, "cluster", "data", "base")
	require.NoError(t, os.MkdirAll(relic, 0o700))
	_, err := postgres.Start(t.Context(), postgres.Config{Dir: dir})
	require.ErrorContains(t, err, "the data folder is damaged")
	require.DirExists(t, relic)

	require.NoError(t, os.WriteFile(filepath.Join(relic, "..", "PG_VERSION"), []byte("99\n"), 0o600))
	_, err = postgres.Start(t.Context(), postgres.Config{Dir: dir})
	require.ErrorContains(t, err, "only PostgreSQL 99 can read this data folder")
}
