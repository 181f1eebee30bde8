package gateway_test

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/mcp/gateway"
)

const (
	patience = 30 * time.Second
	moment   = 10 * time.Millisecond
	// openPolicy lets every tool of the server "shop" run at once, but for shop__held.
	openPolicy = `tools: {"shop__*": {seats: [all], class: 0}, shop__held: {seats: [all], class: 2}}`
)

type args = apptest.Args

// TestMain doubles as a server on standard input and output.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "serve-stdio") {
		serveStdio()
		return
	}
	if slices.Contains(os.Args, "serve-asking") {
		serveAsking()
		return
	}
	testenv.Main(m)
}

func serveStdio() {
	tools := server.NewMCPServer("child", "1")
	add := func(name string, run func() string) {
		tools.AddTool(protocol.NewTool(name), func(_ context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			fmt.Fprintln(os.Stderr, request.GetArguments())
			return protocol.NewToolResultText(run()), nil
		})
	}
	add("environment", func() string { return strings.Join(os.Environ(), "\n") })
	add("pid", func() string { return fmt.Sprint(os.Getpid()) })
	add("crash", func() string { os.Exit(7); return "" })
	add("flood", func() string { return strings.Repeat("x", 17<<20) })
	add("spawn", func() string {
		grandchild := exec.Command("sleep", "600")
		if err := grandchild.Start(); err != nil {
			return err.Error()
		}
		return fmt.Sprint(grandchild.Process.Pid)
	})
	addBrowser(tools)
	description, _ := os.ReadFile(os.Getenv("DESCRIPTION")) // most tests set none
	(&shop{MCPServer: tools}).offer(protocol.NewTool("described", protocol.WithDescription(string(description))))
	fmt.Print("a banner that is not JSON\nand one with no newline")
	_ = server.ServeStdio(tools)
}

func stdioServer(t *testing.T, env map[string]string) gateway.Config {
	self, err := os.Executable()
	require.NoError(t, err)
	return gateway.Config{Name: "shop", Command: self, Args: []string{"serve-stdio"}, Env: env}
}

// shop is an mcp-go server over HTTP that notes all that it is sent.
type shop struct {
	*server.MCPServer
	URL string
	// intercept, if set, answers in the server's place when it returns true.
	intercept atomic.Pointer[func(http.ResponseWriter, request) bool]

	mu       sync.Mutex
	requests []request
	handler  http.Handler
}

type request struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Name      string         `json:"name"`
		Cursor    *string        `json:"cursor"`
		Arguments jsontext.Value `json:"arguments"`
		RequestID jsontext.Value `json:"requestId"`
	} `json:"params"`
	header http.Header
	body   string
	// done is closed when bylaw hangs up.
	done <-chan struct{}
}

// newShop serves the tools "plain" and "held", which answer "done".
func newShop(t *testing.T, options ...server.ServerOption) *shop {
	s := &shop{MCPServer: server.NewMCPServer("shop", "1", options...)}
	s.handler = server.NewStreamableHTTPServer(s.MCPServer)
	s.offer(protocol.NewTool("plain"))
	s.offer(protocol.NewTool("held"))
	listening := httptest.NewServer(s)
	t.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
	s.URL = listening.URL + "/mcp"
	return s
}

func (s *shop) offer(tool protocol.Tool) {
	s.AddTool(tool, func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		return protocol.NewToolResultText("done"), nil
	})
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	seen := request{header: r.Header, body: string(body), done: r.Context().Done()}
	_ = json.Unmarshal(body, &seen) // a GET has no body
	s.mu.Lock()
	s.requests = append(s.requests, seen)
	handler := s.handler
	s.mu.Unlock()
	if intercept := s.intercept.Load(); intercept == nil || !(*intercept)(w, seen) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, r)
	}
}

// on has answer take the server's place for a method, or for all if it is empty.
func (s *shop) on(method string, answer func(http.ResponseWriter, request)) {
	s.intercept.Store(new(func(w http.ResponseWriter, r request) bool {
		if method == "" || r.Method == method {
			answer(w, r)
		}
		return method == "" || r.Method == method
	}))
}

func (s *shop) mend() { s.intercept.Store(nil) }

// reply answers with a JSON-RPC member, such as `"result":{}`.
func reply(member string) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, r request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, r.ID, member)
	}
}

func status(code int) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, _ request) { http.Error(w, "the-servers-own-words", code) }
}

func hangUp(http.ResponseWriter, request) { panic(http.ErrAbortHandler) }

func (s *shop) received(method string) []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r request) bool { return r.Method != method })
}

func (s *shop) calls() []request { return s.received("tools/call") }

func (s *shop) config() gateway.Config { return gateway.Config{Name: "shop", URL: s.URL} }

// company is a test's company with a running gateway.
type company struct {
	*apptest.Company
	gateway *gateway.Gateway
	log     *lockedBuffer
	stop    func()
}

// open founds a company, whose ledger must verify in the end.
func open(t *testing.T, policy string, configs ...gateway.Config) *company {
	c := apptest.New(t, apptest.Options{Policy: policy})
	t.Cleanup(func() { c.Verify() })
	return run(c, patience, configs...)
}

func run(founded *apptest.Company, timeout time.Duration, configs ...gateway.Config) *company {
	return runWithin(founded, timeout, gateway.DefaultLimits, configs...)
}

func runWithin(founded *apptest.Company, timeout time.Duration, limits gateway.Limits, configs ...gateway.Config) *company {
	return runAs(founded, timeout, func(g *gateway.Gateway) { g.Limits = limits }, configs...)
}

func runAs(founded *apptest.Company, timeout time.Duration, adjust func(*gateway.Gateway), configs ...gateway.Config) *company {
	c := &company{Company: founded, log: &lockedBuffer{}}
	c.gateway = gateway.New(c.Engine, configs, timeout, slog.New(slog.NewTextHandler(c.log, nil)))
	c.gateway.Logins = founded.Gateway.Logins
	adjust(c.gateway)
	c.Engine.RegisterSource(c.gateway)
	ctx, cancel := context.WithCancel(c.T.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = c.gateway.Run(ctx) })
	running.Go(func() { _ = c.gateway.Logins.Run(ctx) })
	c.stop = func() { cancel(); running.Wait() }
	c.T.Cleanup(c.stop)
	return c
}

// restart stops the gateway, and opens the company as a new process would.
func (c *company) restart(configs ...gateway.Config) *company {
	c.stop()
	return run(c.Replica(), patience, configs...)
}

// call calls a tool as growth, with just these arguments.
func (c *company) call(tool, arguments string) govern.Answer {
	return c.Engine.Call(c.T.Context(), c.Token("growth"), c.Engine.Parse(tool, []byte(arguments)))
}

// text returns the first text of a call that must succeed.
func (c *company) text(tool string) string {
	c.T.Helper()
	return apptest.ResultOf[struct {
		Content []protocol.TextContent `json:"content"`
	}](c.T, c.call(tool, `{}`)).Content[0].Text
}

// post sends a JSON-RPC request to bylaw's endpoint as growth, and returns the body of the answer.
func (c *company) post(method, params string) string {
	return c.postWith(c.Token("growth"), fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
}

func (c *company) postWith(token, message string) string {
	request, err := http.NewRequestWithContext(c.T.Context(), http.MethodPost, c.MCPURL(), strings.NewReader(message))
	require.NoError(c.T, err)
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.T, err)
	return string(body)
}

func (c *company) listed() (names []string) {
	for _, tool := range c.gateway.Tools() {
		names = append(names, tool.Name)
	}
	return names
}

func (c *company) awaitListed(names ...string) {
	c.T.Helper()
	require.Eventually(c.T, func() bool { return slices.Equal(c.listed(), names) }, patience, moment)
}

// holds reports whether any row of any table has the text.
func (c *company) holds(text string) (found bool) {
	var query string
	require.NoError(c.T, c.Pool.QueryRow(c.T.Context(), `
		select 'select ' || string_agg(format('exists (select from %I t where strpos(t::text, $1) > 0)', tablename), ' or ')
		from pg_tables where schemaname = current_schema()`).Scan(&query))
	require.NoError(c.T, c.Pool.QueryRow(c.T.Context(), query, text).Scan(&found))
	return found
}

// recorded counts the records made under a name.
func (c *company) recorded(name string) (count int) {
	for _, record := range c.Records() {
		if record.ActionDetail.ToolName == name {
			count++
		}
	}
	return count
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(text)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
