package upstream_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/apptest"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/upstream"
)

// addBrowser gives a server a page for each session: open goes to one, and page and held name it.
func addBrowser(tools *server.MCPServer) {
	var pages sync.Map
	add := func(name string, run func(session string, r protocol.CallToolRequest) string) {
		tools.AddTool(protocol.NewTool(name), func(ctx context.Context, r protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			return protocol.NewToolResultText(run(server.ClientSessionFromContext(ctx).SessionID(), r)), nil
		})
	}
	page := func(session string, r protocol.CallToolRequest) string {
		// With a gate, it makes that file and waits until it is removed.
		if gate := r.GetString("gate", ""); gate != "" {
			for err := os.WriteFile(gate, nil, 0o600); err == nil; _, err = os.Stat(gate) {
				time.Sleep(moment)
			}
		}
		page, _ := pages.LoadOrStore(session, "blank")
		return fmt.Sprint("on ", page)
	}
	add("open", func(session string, r protocol.CallToolRequest) string {
		pages.Store(session, r.GetString("page", ""))
		return fmt.Sprint(os.Getpid())
	})
	add("page", page)
	add("held", page)
}

func browserOverHTTP(t *testing.T) upstream.Config {
	tools := server.NewMCPServer("browser", "1")
	addBrowser(tools)
	listening := httptest.NewServer(server.NewStreamableHTTPServer(tools, server.WithStateful(true)))
	t.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
	return upstream.Config{Name: "shop", URL: listening.URL + "/mcp"}
}

// says returns the first text of a call that must succeed.
func (c *company) says(token, tool string, arguments args) string {
	c.T.Helper()
	return apptest.ResultOf[struct {
		Content []protocol.TextContent `json:"content"`
	}](c.T, c.TryWith(token, tool, arguments)).Content[0].Text
}

// visit opens a page, and returns the id of the server's process.
func (c *company) visit(token, page string) string {
	c.T.Helper()
	return c.says(token, "shop__open", args{"page": page})
}

func (c *company) subAgent() string {
	return apptest.Call[struct {
		Token string `json:"token"`
	}](c.Company, "growth", "delegate_to_subagent", args{
		"delegation_purpose": "p", "requested_ttl_seconds": 600, "tools": []string{"shop__open", "shop__page"},
	}).Token
}

func TestALargeAnswerFailsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	for seat, shared := range map[string]bool{"growth": false, "finance": true} {
		config := stdioServer(t, nil)
		config.Shared = shared
		c := open(t, openPolicy, config)
		c.visit(c.Token("growth"), "its page")
		gate := filepath.Join(t.TempDir(), "gate")
		id, ended := c.approved(args{"gate": gate}), make(chan error)
		go func() { _, err := c.execute(id); ended <- err }()
		require.Eventually(t, func() bool { _, err := os.Stat(gate); return err == nil }, patience, moment)

		require.Contains(t, c.Try(seat, "shop__flood", nil).Failure.Message, "larger than 16 MiB")
		require.NoError(t, os.Remove(gate))
		require.NoError(t, <-ended)
		require.Equal(t, board.Executed, c.Proposal(id).State)
		require.Equal(t, "on its page", c.says(c.Token(seat), "shop__page", nil))
	}
}
