package e2e

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/rpc"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// takenPort returns a loopback address that is in use until the test ends.
func takenPort(t *testing.T) (addr, port string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func TestTemporalOnAnOutsideDatabase(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	adminURL := testenv.Database(t)
	admin := connect(t, adminURL)
	limited, err := url.Parse(adminURL)
	require.NoError(t, err)
	role := "owner_of_" + admin.Config().Database
	_, err = admin.Exec(t.Context(), "CREATE ROLE "+role+" LOGIN PASSWORD 'p@ss w/rd'; ALTER DATABASE "+admin.Config().Database+" OWNER TO "+role)
	require.NoError(t, err)
	limited.User = url.UserPassword(role, "p@ss w/rd")
	limited.RawQuery += "&pool_max_conns=7"
	database := "DATABASE_URL=" + limited.String()

	// An upgrade that fails midway must leave nothing behind.
	_, err = admin.Exec(t.Context(), `
		CREATE FUNCTION fail() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''disk full''; END';
		CREATE EVENT TRIGGER fail ON ddl_command_start WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION fail()`)
	require.NoError(t, err)
	require.Contains(t, newProgram(t, database).fails(1, "up", "--any-ports"), "disk full")
	var halfApplied bool
	require.NoError(t, admin.QueryRow(t.Context(), `SELECT to_regclass('temporal.executions') IS NOT NULL`).Scan(&halfApplied))
	require.False(t, halfApplied)
	_, err = admin.Exec(t.Context(), `DROP EVENT TRIGGER fail`)
	require.NoError(t, err)

	c := up(t, setup{env: []string{database}})
	var strays int
	require.NoError(t, admin.QueryRow(t.Context(), `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'
		AND tablename IN (SELECT tablename FROM pg_tables WHERE schemaname LIKE 'temporal%' UNION VALUES ('executions'), ('executions_visibility'))`).Scan(&strays))
	require.Zero(t, strays)
	require.Contains(t, newProgram(t, database).fails(1, "up", "--any-ports"), "another bylaw is running its Temporal server on this database")

	status := func(method, path string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, c.TemporalUIURL+"/api/v1/namespaces/default"+path, strings.NewReader("{}"))
		require.NoError(t, err)
		request.Header.Set("Sec-Fetch-Site", "same-origin")
		request.Header.Set("X-CSRF-Token", "token")
		request.Header.Set("Cookie", "_csrf=token")
		response, err := (&http.Client{Timeout: time.Minute}).Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
		return response.StatusCode
	}
	require.Equal(t, http.StatusOK, status(http.MethodGet, "/workflows"))
	require.Equal(t, http.StatusMethodNotAllowed, status(http.MethodPost, "/workflows/any/terminate"))
}

func TestThePracticeChainKeepsItsBlocks(t *testing.T) {
	t.Parallel()
	c := up(t, setup{args: []string{"--sandbox"}})
	type block struct{ Hash, Number string }
	read := func(number string) (found block) {
		endpoints, err := os.ReadFile(filepath.Join(c.Data(), "endpoints.json"))
		require.NoError(t, err)
		node, err := rpc.Dial(decode[struct {
			URL string `json:"practice_chain_url"`
		}](t, endpoints).URL)
		require.NoError(t, err)
		defer node.Close()
		require.NoError(t, node.CallContext(t.Context(), &found, "eth_getBlockByNumber", number, false))
		return found
	}
	var heads []block
	for range 2 {
		c.raiseIssue()
		c.run("anchor")
		head := read("latest")
		require.NotEqual(t, "0x0", head.Number)
		require.NotContains(t, heads, head)
		heads = append(heads, head)
		c.stop()

		// What a kill in the middle of a write leaves.
		blocks, err := os.OpenFile(filepath.Join(c.Data(), "sandbox", "chain", "blocks.rlp"), os.O_WRONLY|os.O_APPEND, 0)
		require.NoError(t, err)
		_, err = blocks.Write([]byte{0xf9, 0x03, 0x00, 0x01})
		require.NoError(t, errors.Join(err, blocks.Close()))
		c.start()
		for _, head := range heads {
			require.Equal(t, head, read(head.Number))
		}
	}
}
