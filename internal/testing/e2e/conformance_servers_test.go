package e2e

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// addConformanceOffers adds the resources and prompts that the suite expects.
func addConformanceOffers(s *server.MCPServer) {
	read := func(_ context.Context, request protocol.ReadResourceRequest) ([]protocol.ResourceContents, error) {
		uri := request.Params.URI
		if uri == "test://static-binary" {
			return []protocol.ResourceContents{protocol.BlobResourceContents{URI: uri, MIMEType: "image/png", Blob: "iVBORw0KGgo="}}, nil
		}
		return []protocol.ResourceContents{protocol.TextResourceContents{URI: uri, MIMEType: "text/plain", Text: "The text of " + uri}}, nil
	}
	for _, uri := range []string{"test://static-text", "test://static-binary", "test://watched-resource"} {
		s.AddResource(protocol.NewResource(uri, uri, protocol.WithResourceDescription("For the suite.")), read)
	}
	s.AddResourceTemplate(protocol.NewResourceTemplate("test://template/{id}/data", "A template"), read)

	for name, content := range map[string]protocol.Content{
		"test_simple_prompt": nil, "test_prompt_with_arguments": nil, "test_prompt_with_image": protocol.NewImageContent("iVBORw0KGgo=", "image/png"),
		"test_prompt_with_embedded_resource": protocol.NewEmbeddedResource(protocol.TextResourceContents{URI: "test://resource", MIMEType: "text/plain", Text: "Some text."}),
	} {
		s.AddPrompt(protocol.NewPrompt(name, protocol.WithPromptDescription("For the suite.")),
			func(_ context.Context, request protocol.GetPromptRequest) (*protocol.GetPromptResult, error) {
				messages := []protocol.PromptMessage{protocol.NewPromptMessage(protocol.RoleUser, protocol.NewTextContent(fmt.Sprint(request.Params.Arguments)))}
				if content != nil {
					messages = append(messages, protocol.NewPromptMessage(protocol.RoleUser, content))
				}
				return protocol.NewGetPromptResult("", messages), nil
			})
	}

	// A list changes by losing an entry, as a new one would wait for a member.
	for i := range 4 {
		s.AddTool(protocol.NewTool(fmt.Sprint("spare", i), protocol.WithDescription("For the suite.")), nil)
		s.AddPrompt(protocol.NewPrompt(fmt.Sprint("spare", i), protocol.WithPromptDescription("For the suite.")), nil)
	}
	for name, remove := range map[string]func(...string){"test_trigger_tool_change": s.DeleteTools, "test_trigger_prompt_change": s.DeletePrompts} {
		var removed atomic.Int64
		s.AddTool(protocol.NewTool(name, protocol.WithDescription("For the suite.")), func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			remove(fmt.Sprint("spare", removed.Add(1)-1))
			return protocol.NewToolResultText("Changed."), nil
		})
	}
}

const (
	oneField = `{"type":"object","properties":{"name":{"type":"string"}}}`
	defaults = `{"type":"object","properties":{"name":{"type":"string","default":"John Doe"},"age":{"type":"integer","default":30},
		"score":{"type":"number","default":95.5},"verified":{"type":"boolean","default":true},
		"status":{"type":"string","enum":["active","inactive","pending"],"default":"active"}}}`
	choices = `{"type":"object","properties":{"untitledSingle":{"type":"string","enum":["option1","option2"]},
		"titledSingle":{"type":"string","oneOf":[{"const":"value1","title":"First"},{"const":"value2","title":"Second"}]},
		"legacyEnum":{"type":"string","enum":["opt1","opt2"],"enumNames":["First","Second"]},
		"untitledMulti":{"type":"array","items":{"type":"string","enum":["option1","option2"]}},
		"titledMulti":{"type":"array","items":{"anyOf":[{"const":"value1","title":"First"},{"const":"value2","title":"Second"}]}}}}`
)

// serveAsking serves the suite's tools that ask for input. It knows only revision 2026-07-28, in which a question has a key.
func serveAsking(t *testing.T) args {
	s := server.NewMCPServer("asking", "1")
	ask := func(key, schema string) *server.InputRequestBuilder {
		if key == "client_roots" {
			return server.NewInputRequestBuilder(key).Roots(key)
		}
		return server.NewInputRequestBuilder(key).Elicit(key, protocol.ElicitationParams{Message: "Please say.", RequestedSchema: jsontext.Value(schema)})
	}
	const prefix = "test_input_required_result_"
	for name, asks := range map[string]struct{ key, then, schema string }{
		"test_elicitation": {"form", "", oneField}, "test_elicitation_sep1034_defaults": {"form", "", defaults}, "test_elicitation_sep1330_enums": {"form", "", choices},
		prefix + "elicitation": {"user_name", "", oneField}, prefix + "request_state": {"confirm", "", oneField}, prefix + "tampered_state": {"confirm", "", oneField},
		prefix + "multi_round": {"step1", "step2", oneField}, prefix + "list_roots": {"client_roots", "", ""},
	} {
		s.AddTool(protocol.NewTool(name, protocol.WithDescription("For the suite.")), func(_ context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			switch state := request.Params.RequestState; {
			case state == "":
				return ask(asks.key, asks.schema).ToolResult(), nil
			case state == asks.key && asks.then != "":
				return ask(asks.then, asks.schema).ToolResult(), nil
			}
			return protocol.NewToolResultText("state-ok"), nil
		})
	}
	s.AddPrompt(protocol.NewPrompt(prefix+"prompt", protocol.WithPromptDescription("For the suite.")),
		func(_ context.Context, request protocol.GetPromptRequest) (*protocol.GetPromptResult, error) {
			if request.Params.RequestState == "" {
				return ask("user_context", oneField).PromptResult(), nil
			}
			return protocol.NewGetPromptResult("", []protocol.PromptMessage{protocol.NewPromptMessage(protocol.RoleUser, protocol.NewTextContent("Some text."))}), nil
		})

	handler := server.NewStreamableHTTPServer(s)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !protocol.IsModernProtocol(r.Header.Get(protocol.HeaderProtocolVersion)) {
			http.Error(w, "not this revision", http.StatusBadRequest)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
	return args{"url": listening.URL + "/mcp"}
}
