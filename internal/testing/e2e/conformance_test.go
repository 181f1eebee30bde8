package e2e

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// conformanceTools are the tools that the suite expects a server to have.
func conformanceTools() *server.MCPServer {
	tools := server.NewMCPServer("suite", "1", server.WithResourceCapabilities(true, true), server.WithPromptCapabilities(true), server.WithCompletions())
	addConformanceOffers(tools)
	text, image := protocol.NewTextContent("Some text."), protocol.NewImageContent("iVBORw0KGgo=", "image/png")
	resource := protocol.NewEmbeddedResource(protocol.TextResourceContents{URI: "test://resource", MIMEType: "text/plain", Text: "Some text."})
	for name, content := range map[string][]protocol.Content{
		"test_simple_text": {text}, "test_image_content": {image}, "test_audio_content": {protocol.NewAudioContent("UklGRg==", "audio/wav")},
		"test_embedded_resource": {resource}, "test_multiple_content_types": {text, image, resource},
		"test_error_handling": {text}, "test_tool_with_progress": {text}, "test_logging_tool": {text}, "test_streaming_elicitation": {text},
	} {
		tools.AddTool(protocol.NewTool(name, protocol.WithDescription("For the suite.")),
			func(ctx context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
				for done := 0; name == "test_tool_with_progress" && done <= 100; done += 50 {
					_ = tools.SendNotificationToClient(ctx, "notifications/progress",
						map[string]any{"progressToken": request.Params.Meta.ProgressToken, "progress": done, "total": 100})
					time.Sleep(50 * time.Millisecond) // as the scenario prescribes
				}
				return &protocol.CallToolResult{Content: content, IsError: name == "test_error_handling"}, nil
			})
	}
	tools.AddTool(protocol.NewToolWithRawSchema("json_schema_2020_12_tool", "For the suite.", []byte(`{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "additionalProperties": false,
		"$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": {"type": "string"}}}},
		"properties": {"address": {"$ref": "#/$defs/address"}, "phone": {"type": "string"}, "email": {"type": "string"}},
		"allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
		"if": {"required": ["address"]}, "then": {"required": ["phone"]}, "else": {"required": ["email"]}}`)), nil)
	tools.AddTool(protocol.NewTool("test_missing_capability", protocol.WithDescription("For the suite.")),
		func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			return nil, server.NewHandlerError(needsSampling{})
		})
	return tools
}

// needsSampling is the error of a tool that needs what bylaw does not relay.
type needsSampling struct{}

func (needsSampling) Error() string { return "this tool needs sampling" }

func (e needsSampling) JSONRPCError() protocol.JSONRPCError {
	const missingCapability = -32021
	return protocol.JSONRPCError{Error: protocol.NewJSONRPCErrorDetails(missingCapability, e.Error(), args{"requiredCapabilities": args{"sampling": args{}}})}
}

// asTheSuiteExpects returns a URL of bylaw at which the suite's tools have no prefix
// and no token is needed, as the suite can be told neither. Host and Origin pass as sent.
func asTheSuiteExpects(t *testing.T, mcpURL, token string) string {
	target, err := url.Parse(mcpURL)
	require.NoError(t, err)
	toolName := regexp.MustCompile(`(?:test|json_schema)_\w+`)
	prefixes := regexp.MustCompile(`suite__|asking__`)
	withPrefix := func(name string) string {
		if strings.HasPrefix(name, "test_elicitation") || strings.HasPrefix(name, "test_input_required") {
			return "asking__" + name
		}
		return "suite__" + name
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
			r.Out.Header.Set("Authorization", "Bearer "+token)
			body, _ := io.ReadAll(r.In.Body)
			body = []byte(toolName.ReplaceAllStringFunc(string(body), withPrefix))
			if name := r.In.Header.Get(protocol.HeaderName); name != "" {
				r.Out.Header.Set(protocol.HeaderName, toolName.ReplaceAllStringFunc(name, withPrefix))
			}
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		},
		ModifyResponse: func(r *http.Response) error {
			if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
				return nil
			}
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Header.Del("Content-Length")
			r.Body = io.NopCloser(bytes.NewReader(prefixes.ReplaceAll(body, nil)))
			return err
		},
	})
	t.Cleanup(func() { proxy.CloseClientConnections(); proxy.Close() })
	return proxy.URL + target.Path
}

// TestConformance runs the official suite, and holds docs/gateway.md to its results.
func TestConformance(t *testing.T) {
	t.Parallel()
	suite := filepath.Join(testenv.NodeTools(t), "node_modules", ".bin", "conformance")
	config := upstreamsFile(t, args{"suite": serveTools(t, conformanceTools()), "asking": serveAsking(t)})
	c := up(t, setup{policy: `tools: {"suite__*": {seats: [all], class: 0}, "asking__*": {seats: [all], class: 0}}`, args: []string{"--upstreams", config}})
	endpoint := asTheSuiteExpects(t, c.MCPURL, c.run("token", "--seat", "delivery"))
	page, err := os.ReadFile(filepath.Join(testenv.ModuleRoot(t), "docs", "gateway.md"))
	require.NoError(t, err)

	for column, revision := range []string{"2025-11-25", "2026-07-28"} {
		cmd := exec.CommandContext(patient(t), suite, "server", "--url", endpoint, "--suite", "all", "--spec-version", revision)
		cmd.Dir = t.TempDir()
		out, _ := cmd.CombinedOutput() // it fails for the scenarios of features that bylaw lacks
		passed := map[string]bool{}
		for _, result := range regexp.MustCompile(`(?m)^✓ ([\w-]+): [1-9]\d* passed, 0 failed`).FindAllSubmatch(out, -1) {
			passed[string(result[1])] = true
		}
		claimed := 0
		for _, row := range regexp.MustCompile("(?m)^\\| `([\\w-]+)` \\| (.*?) ?\\| (.*?) ?\\|$").FindAllStringSubmatch(string(page), -1) {
			if row[2+column] == "passes" {
				claimed++
				assert.True(t, passed[row[1]], "%s under %s; these passed: %v", row[1], revision, slices.Sorted(maps.Keys(passed)))
			}
		}
		require.NotZero(t, claimed)
		if t.Failed() {
			t.Logf("%s", out)
		}
	}
}
