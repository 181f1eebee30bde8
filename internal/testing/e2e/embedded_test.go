package e2e

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/embedded"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func startTemporal(t *testing.T, databaseURL string) *embedded.Temporal {
	t.Helper()
	server, err := embedded.StartTemporal(t.Context(), embedded.TemporalConfig{DatabaseURL: databaseURL, Addr: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server
}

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
	adminURL := testenv.Database(t)
	admin := connect(t, adminURL)
	limited, err := url.Parse(adminURL)
	require.NoError(t, err)
	role := "owner_of_" + admin.Config().Database
	_, err = admin.Exec(t.Context(), "CREATE ROLE "+role+" LOGIN PASSWORD 'p@ss w/rd'; ALTER DATABASE "+admin.Config().Database+" OWNER TO "+role)
	require.NoError(t, err)
	limited.User = url.UserPassword(role, "p@ss w/rd")
	limited.RawQuery += "&pool_max_conns=7"
	config := embedded.TemporalConfig{DatabaseURL: limited.String(), Addr: "127.0.0.1:0"}

	// An upgrade that fails midway must leave nothing behind.
	_, err = admin.Exec(t.Context(), `
		CREATE FUNCTION fail() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''disk full''; END';
		CREATE EVENT TRIGGER fail ON ddl_command_start WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION fail()`)
	require.NoError(t, err)
	_, err = embedded.StartTemporal(t.Context(), config)
	require.ErrorContains(t, err, "disk full")
	var halfApplied bool
	require.NoError(t, admin.QueryRow(t.Context(), `SELECT to_regclass('temporal.executions') IS NOT NULL`).Scan(&halfApplied))
	require.False(t, halfApplied)
	_, err = admin.Exec(t.Context(), `DROP EVENT TRIGGER fail`)
	require.NoError(t, err)

	server := startTemporal(t, config.DatabaseURL)
	var strays int
	require.NoError(t, admin.QueryRow(t.Context(), `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`).Scan(&strays))
	require.Zero(t, strays)
	_, err = embedded.StartTemporal(t.Context(), config)
	require.ErrorContains(t, err, "another bylaw is running its Temporal server on this database")

	ui, err := embedded.StartUI(embedded.UIConfig{TemporalAddr: server.Addr, Namespace: "temporal-system", Addr: "127.0.0.1:0"})
	require.NoError(t, err)
	defer ui.Stop()
	status := func(method, path string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, ui.URL+"/api/v1/namespaces/temporal-system"+path, strings.NewReader("{}"))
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

func TestTemporalAndItsUINameABadAddress(t *testing.T) {
	t.Parallel()
	taken, port := takenPort(t)
	for addr, complaint := range map[string]string{
		taken:       "cannot listen on port " + port,
		"0.0.0.0:0": "stays on loopback",
		":0":        "stays on loopback",
		"7233":      "missing port",
	} {
		_, err := embedded.StartTemporal(t.Context(), embedded.TemporalConfig{Addr: addr})
		require.Regexp(t, "^Temporal .*"+complaint, err)
		_, err = embedded.StartUI(embedded.UIConfig{Addr: addr})
		require.Regexp(t, "^the Temporal UI .*"+complaint, err)
	}
}
