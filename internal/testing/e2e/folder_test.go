package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

func (p program) with(env ...string) program {
	p.Env = slices.Concat(p.Env, env)
	return p
}

func TestAProjectsOwnDotenv(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	token := c.run("token", "--seat", "growth")
	relays := func() {
		relay, err := drive.Stdio(patient(t), c.with("BYLAW_SEAT_TOKEN="+token).Command(patient(t), "stdio"))
		require.NoError(t, err)
		require.NoError(t, relay.Do(patient(t), "get_context", args{}, new(args)))
		require.NoError(t, relay.Close())
	}
	works := func() {
		relays()
		c.run("call", "get_context", "--seat", "growth")
		c.run("connect", "--seat", "growth")
		c.run("board", "list")
	}
	dotenv := filepath.Join(c.Dir, ".env")
	require.NoError(t, os.Mkdir(dotenv, 0o700))
	works()
	require.NoError(t, os.Remove(dotenv))
	for _, text := range []string{"my-var=1\n", "LOG_LEVEL=trace\n"} {
		c.write(".env", text)
		works()
	}

	c.write(".env", "BYLAW_URL=not a URL\n")
	relays()
	require.Contains(t, c.fails(1, "call", "get_context", "--seat", "growth"), "BYLAW_URL must be a URL")

	c.write(".env", "my-var=1\nDATABASE_URL=postgres:///shop\n")
	c.run("call", "get_context", "--seat", "growth")
	require.Contains(t, c.fails(1, "status"), "is not NAME=value", "a setting that may be meant for bylaw is never dropped")
	require.NoError(t, os.Remove(dotenv))
}

// takePort has a server that no request may reach listen where a company did.
func takePort(t *testing.T, address string) (hostPort string, stop func()) {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", parsed.Host)
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s %s reached whoever holds the port now", r.Method, r.URL)
	})}}
	server.Start()
	return parsed.Host, server.Close
}

func TestAStoppedCompanysCommandsReachNoOther(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	token, pause := c.run("token", "--seat", "growth"), []string{"board", "pause", "--key-file", c.board[0].KeyFile}
	for _, end := range []func(){c.kill, func() { c.start(); c.stop() }} {
		end()
		bridge, freeBridge := takePort(t, c.BridgeURL)
		mcp, freeMCP := takePort(t, c.MCPURL)
		configured := c.with("BRIDGE_ADDR="+bridge, "MCP_ADDR="+mcp, "BYLAW_SEAT_TOKEN="+token)
		for _, command := range [][]string{pause, {"board", "list"}, {"call", "get_context"}, {"call", "get_context", "--seat", "growth"}, {"stdio"}} {
			require.Contains(t, configured.fails(1, command...), "bylaw is not running on "+c.Data())
		}
		require.Contains(t, c.with("BRIDGE_PUBLIC_URL="+c.BridgeURL).fails(1, pause...), "is not running")
		freeBridge()
		freeMCP()
	}
	require.Contains(t, c.run("connect", "--seat", "growth"), c.MCPURL, "the address that it will have again")

	// A cluster is known by its database.
	own, other := apptest.New(t, apptest.Options{}), apptest.New(t, apptest.Options{})
	operator := newProgram(t, "DATABASE_URL="+own.DatabaseURL, "BYLAW_SEAT_TOKEN="+own.Token("growth"))
	at := func(company *apptest.Company) program {
		mcp, err := url.Parse(company.MCPURL())
		require.NoError(t, err)
		return operator.with("BRIDGE_PUBLIC_URL="+company.BridgeURL(), "MCP_ADDR="+mcp.Host)
	}
	require.Contains(t, at(other).fails(1, pause...), "serves another company")
	require.Contains(t, at(other).fails(1, "call", "get_context"), "serves another company")
	at(own).run("call", "get_context")
}
