package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// startReading starts a command, and returns a function that waits for the next line from its pipe.
func startReading(t *testing.T, cmd *exec.Cmd, pipe func() (io.ReadCloser, error)) func() string {
	output, err := pipe()
	require.NoError(t, err)
	if cmd.Stderr == nil {
		cmd.Stderr = t.Output()
	}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // its context has ended by then
	lines := bufio.NewScanner(output)
	return func() string {
		t.Helper()
		defer context.AfterFunc(patient(t), func() { _ = output.Close() })()
		require.True(t, lines.Scan(), "%v printed no more", cmd.Args)
		return strings.TrimSpace(lines.Text())
	}
}

func TestTheOfficialClientAndServerBothUseOAuth(t *testing.T) {
	t.Parallel()
	tracker := testenv.NodeScript(t, "testdata/oauth-server.mjs")
	config := upstreamsFile(t, args{"tracker": args{"url": startReading(t, tracker, tracker.StdoutPipe)()}})
	c := up(t, setup{policy: `tools: {tracker__whoami: {seats: [delivery], class: 0}}`, args: []string{"--upstreams", config}})
	c.awaitStatus("bylaw upstreams login tracker")
	require.Contains(t, c.fails(1, "upstreams", config), "bylaw upstreams login tracker")

	login := c.Command(patient(t), "upstreams", "login", "tracker")
	var address string
	for next := startReading(t, login, login.StderrPipe); !strings.HasPrefix(address, "http://127.0.0.1:"); {
		address = next()
	}
	page, err := http.Get(address)
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	require.NoError(t, login.Wait())
	c.awaitStatus("tracker is connected")
	require.Contains(t, c.run("upstreams", config), "tracker__whoami")

	client := testenv.NodeScript(t, "testdata/oauth-client.mjs", strings.TrimSuffix(c.MCPURL, "/mcp")+"/oauth/mcp")
	goOn, err := client.StdinPipe()
	require.NoError(t, err)
	next := startReading(t, client, client.StdoutPipe)
	proposalID := next()
	require.Contains(t, c.run("board", "show", proposalID), "Give the seat delivery to a client at https://chat.example")
	c.approve(proposalID)
	require.Equal(t, "restart", next())
	c.run("keys", "rotate")
	c.stop()
	c.start()
	c.awaitStatus("tracker is connected")
	fmt.Fprintln(goOn)
	require.NoError(t, client.Wait())

	require.Regexp(t, `oauth-chat\.example-\S+ +delivery +active`, c.run("token", "list"))
	tokens, _ := exec.Command("grep", "-rlaE", "private-[0-9a-f]{8}-", c.Data(), filepath.Join(c.Dir, "up.log")).Output()
	require.Empty(t, string(tokens))
	c.run("upstreams", "logout", "tracker")
	require.Contains(t, c.seat("delivery").try("tracker__whoami", nil).Error.Reason, "needs a login")
}
