package gateway_test

import (
	"context"
	"io"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	relay "github.com/bylaw/bylaw/mcp/client"
)

const (
	olderRevision = "2025-11-25"
	newerRevision = "2026-07-28"
)

// way is how a client reaches bylaw.
type way struct {
	revision string
	stdio    bool
}

func inEveryWay(t *testing.T, test func(*testing.T, way)) {
	t.Parallel()
	for name, w := range map[string]way{
		"older": {olderRevision, false}, "newer": {newerRevision, false}, "older stdio": {olderRevision, true}, "newer stdio": {newerRevision, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, w)
		})
	}
}

// agent is mcp-go's client, which notes the notifications that it gets.
type agent struct {
	*client.Client
	t *testing.T

	mu    sync.Mutex
	heard map[string]bool
}

func (c *company) connect(t *testing.T, w way, options ...client.ClientOption) *agent {
	var link transport.Interface
	if w.stdio {
		remote, err := relay.NewRemote(c.MCPURL(), "", c.Token("growth"))
		require.NoError(t, err)
		fromClient, toRelay := io.Pipe()
		fromRelay, toClient := io.Pipe()
		var relaying sync.WaitGroup
		relaying.Go(func() { _, _ = remote.Relay(t.Context(), fromClient, toClient), toClient.Close() })
		t.Cleanup(func() { _ = toRelay.Close(); _, _ = io.Copy(io.Discard, fromRelay); relaying.Wait() })
		link = transport.NewIO(fromRelay, toRelay, nil)
	} else {
		settings := []transport.StreamableHTTPCOption{transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + c.Token("growth")})}
		if w.revision == olderRevision {
			settings = append(settings, transport.WithContinuousListening()) //nolint:staticcheck // it is how that revision hears of changes
		}
		var err error
		link, err = transport.NewStreamableHTTP(c.MCPURL(), settings...)
		require.NoError(t, err)
	}
	a := &agent{Client: client.NewClient(link, options...), t: t, heard: map[string]bool{}}
	t.Cleanup(func() { _ = a.Close() })
	a.OnNotification(func(n protocol.JSONRPCNotification) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.heard[n.Method] = true
	})
	require.NoError(t, a.Start(t.Context()))
	agreed, err := a.Initialize(t.Context(), protocol.InitializeRequest{Params: protocol.InitializeParams{
		ProtocolVersion: w.revision, ClientInfo: protocol.Implementation{Name: "test", Version: "1"},
	}})
	require.NoError(t, err)
	require.Equal(t, w.revision, agreed.ProtocolVersion)
	return a
}

// hasHeard reports whether a notification has come since it last did.
func (a *agent) hasHeard(method string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer delete(a.heard, method)
	return a.heard[method]
}

func (a *agent) hears(method string) {
	a.t.Helper()
	require.Eventually(a.t, func() bool { return a.hasHeard(method) }, patience, moment, method)
}

func (a *agent) text(tool string) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), protocol.CallToolRequest{Params: protocol.CallToolParams{Name: tool}})
	require.NoError(a.t, err)
	return protocol.GetTextFromContent(result.Content[0])
}

// user answers each elicitation with what the function returns.
type user func(protocol.ElicitationParams) string

func (u user) Elicit(_ context.Context, request protocol.ElicitationRequest) (*protocol.ElicitationResult, error) {
	return &protocol.ElicitationResult{ElicitationResponse: protocol.ElicitationResponse{
		Action: protocol.ElicitationResponseActionAccept, Content: args{"size": u(request.Params)},
	}}, nil
}
