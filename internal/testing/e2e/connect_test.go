package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/mcp/client"
)

func TestConnectNamesTheSmallBinaryWhenItLiesBeside(t *testing.T) {
	t.Parallel()
	c, dir := up(t, setup{}), t.TempDir()
	installed := c.program
	installed.Path = filepath.Join(dir, "bylaw")
	require.NoError(t, exec.Command("cp", c.Path, installed.Path).Run())
	require.Contains(t, installed.run("connect", "--seat", "growth"), `/bylaw"`)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "bylaw-agent"), nil, 0o700))
	require.Contains(t, installed.run("connect", "--seat", "growth"), `/bylaw-agent"`)
}

func TestConnectTakesAClientToGovernedServersAndBack(t *testing.T) {
	t.Parallel()
	tools := server.NewMCPServer("shop", "1")
	for _, tool := range []protocol.Tool{protocol.NewTool("list", protocol.WithReadOnlyHintAnnotation(true)), protocol.NewTool("buy")} {
		tools.AddTool(tool, func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			return protocol.NewToolResultText("done"), nil
		})
	}
	home := t.TempDir()
	c := up(t, setup{env: []string{"HOME=" + home, "CODEX_HOME=" + home}})
	path := filepath.Join(home, "config.toml")
	before := fmt.Sprintf("# mine\n[mcp_servers.shop]\nurl = %q\n\n[mcp_servers.broken]\ncommand = \"no-such-program\"\n", serveTools(t, tools)["url"])
	require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
	read := func() string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}

	connect := []string{"connect", "--seat", "growth", "--client", "codex", "--tools", "upstream", "--write"}
	printed := c.run(connect...)
	require.Contains(t, printed, "shop; tools: 2")
	require.Contains(t, printed, `broken: its command "no-such-program" is not on the PATH`)
	written := read()
	require.NotContains(t, written, "mcp_servers.shop")
	require.Contains(t, written, "mcp_servers.broken")
	require.Contains(t, written, c.MCPURL+"?toolsets=upstream&wait=3600")
	require.Contains(t, c.run(connect...), "nothing has changed")
	require.Equal(t, written, read())

	c.awaitStatus("shop is connected")
	require.Contains(t, c.run("upstreams", "--new"), "shop__buy: {seats: [all], class: 2}")
	c.approve(regexp.MustCompile(`board vote (\S+) approve`).FindStringSubmatch(printed)[1])
	eventually(t, func() error {
		return unless(!strings.Contains(c.run("upstreams", "--new"), "shop__"), "the rules are not in force")
	})
	key := regexp.MustCompile(`bylaw_key_\w+`).FindString(written)
	call := func() error {
		remote, err := client.NewRemote(c.MCPURL, key, "")
		require.NoError(t, err)
		result, err := remote.Call(t.Context(), "shop__list", []byte(`{}`))
		if err == nil {
			require.Contains(t, string(result.Content[0]), "done")
		}
		return err
	}
	require.NoError(t, call())

	c.run("connect", "--client", "codex", "--undo")
	require.Equal(t, before, read())
	require.ErrorContains(t, call(), "revoked")
}
