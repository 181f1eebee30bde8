package console_test

import (
	"context"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
)

func TestMembersSeeAProposalsSessionAndANewTool(t *testing.T) {
	f := start(t, apptest.Options{Policy: `tools: {browser__open: {seats: [all], class: 0, facts: [url]}}`})
	tools := server.NewMCPServer("browser", "1")
	offer := func(name string) {
		tools.AddTool(protocol.NewTool(name, protocol.WithString("url")), func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			return protocol.NewToolResultText("done"), nil
		})
	}
	offer("open")
	offer("click")
	listening := httptest.NewServer(server.NewStreamableHTTPServer(tools, server.WithStateful(true)))
	t.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
	proxy := gateway.New(f.Engine, []gateway.Config{{Name: "browser", URL: listening.URL + "/mcp"}}, patience, f.Log)
	f.Engine.RegisterSource(proxy)
	var running sync.WaitGroup
	running.Go(func() { _ = proxy.Run(t.Context()) })
	t.Cleanup(running.Wait)

	require.NoError(t, f.Try("growth", "browser__open", apptest.Args{"url": "/records/test"}).Err())
	page := "items/" + f.Propose("growth", "browser__click", apptest.Args{}).ID
	f.reads(page, "own session, which is kept for it", "has made no call on this server since")
	require.NoError(t, f.Try("growth", "browser__open", apptest.Args{"url": "/records/real"}).Err())
	f.reads(page, "since it asked: 1", "browser__open", "/records/real")

	var changed []*gateway.Pin
	require.Eventually(t, func() bool {
		offer("wipe")
		changed, _ = gateway.Changed(f.View())
		return len(changed) == 1
	}, patience, 50*time.Millisecond)
	f.reads("", "The tool browser__wipe is new")
	f.reads("items/"+changed[0].ID, "The server did not have this tool.", listening.URL)
	f.act("items/"+changed[0].ID, "accept")
	f.Refused(govern.Pending, "growth", "browser__wipe", nil)
}
