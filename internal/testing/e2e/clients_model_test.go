package e2e

import (
	"cmp"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// scriptedModel plays a language model to a real client, in any of four makers' APIs.
// It calls the tools that the test names, and hands the test what came back.
type scriptedModel struct {
	url     string
	calls   chan toolUse
	results chan string
}

// toolUse calls the offered tool whose name ends in tool.
type toolUse struct {
	tool      string
	arguments args
}

// offeredTool has the members of every API.
type offeredTool struct {
	Name         string        `json:"name"`
	Function     *offeredTool  `json:"function"`
	Members      []offeredTool `json:"tools"`
	Declarations []offeredTool `json:"functionDeclarations"`
}

type modelRequest struct {
	Tools    []offeredTool    `json:"tools"`
	Messages []jsontext.Value `json:"messages"`
	Input    []jsontext.Value `json:"input"`
	Contents []jsontext.Value `json:"contents"`
}

// modelTurn is a call of a tool or, with no name, the model's last word.
type modelTurn struct {
	id, namespace, name string
	arguments           args
}

func newScriptedModel(t *testing.T) *scriptedModel {
	m := &scriptedModel{calls: make(chan toolUse, 1), results: make(chan string, 1)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m.serve(t, w, r) }))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	m.url = server.URL
	return m
}

func (m *scriptedModel) serve(t *testing.T, w http.ResponseWriter, r *http.Request) {
	var request modelRequest
	api := slices.IndexFunc(modelAPIs, func(api modelAPI) bool { return strings.HasSuffix(r.URL.Path, api.path) })
	if api < 0 || json.UnmarshalRead(r.Body, &request) != nil {
		http.NotFound(w, r) // also whatever a client tries to send elsewhere, as this is its proxy
		return
	}
	turn := modelTurn{id: "call_" + rand.Text()}
	// A request with no tools is a side job, such as a title.
	if len(request.Tools) > 0 {
		conversation := slices.Concat(request.Messages, request.Input, request.Contents)
		for _, message := range slices.Backward(conversation) {
			if strings.Contains(string(message), modelAPIs[api].resultMark) {
				m.results <- string(message)
				break
			}
		}
		select {
		case use, more := <-m.calls:
			if more {
				turn.arguments = use.arguments
				turn.namespace, turn.name = findTool(request.Tools, use.tool)
				if turn.name == "" {
					t.Errorf("the client offers no tool %s, only %s", use.tool, jsonText(t, request.Tools))
				}
			}
		case <-r.Context().Done():
			return
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range modelAPIs[api].events(turn, jsonText(t, turn.arguments)) {
		if kind, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", jsonText(t, event))
	}
}

func findTool(tools []offeredTool, suffix string) (namespace, name string) {
	for _, tool := range tools {
		if name := cmp.Or(tool.Function, &tool).Name; strings.HasSuffix(name, suffix) {
			return "", name
		}
		if _, name := findTool(slices.Concat(tool.Members, tool.Declarations), suffix); name != "" {
			return tool.Name, name
		}
	}
	return "", ""
}

type modelAPI struct {
	path string
	// resultMark is in each message that holds a tool's result.
	resultMark string
	events     func(turn modelTurn, argumentsJSON string) []args
}

var modelAPIs = []modelAPI{
	{"/v1/messages", `"tool_result"`, func(turn modelTurn, arguments string) []args {
		block, delta, stop := args{"type": "text", "text": ""}, args{"type": "text_delta", "text": "Done."}, "end_turn"
		if turn.name != "" {
			block = args{"type": "tool_use", "id": turn.id, "name": turn.name, "input": args{}}
			delta, stop = args{"type": "input_json_delta", "partial_json": arguments}, "tool_use"
		}
		usage := args{"input_tokens": 1, "output_tokens": 1}
		return []args{
			{"type": "message_start", "message": args{"id": "msg_" + turn.id, "type": "message", "role": "assistant", "model": "scripted", "content": []args{}, "usage": usage}},
			{"type": "content_block_start", "index": 0, "content_block": block},
			{"type": "content_block_delta", "index": 0, "delta": delta},
			{"type": "content_block_stop", "index": 0},
			{"type": "message_delta", "delta": args{"stop_reason": stop}, "usage": usage},
			{"type": "message_stop"},
		}
	}},
	{"/responses", `"function_call_output"`, func(turn modelTurn, arguments string) []args {
		output := args{"type": "message", "role": "assistant", "content": []args{{"type": "output_text", "text": "Done."}}}
		if turn.name != "" {
			output = args{"type": "function_call", "call_id": turn.id, "name": turn.name, "arguments": arguments}
		}
		if turn.namespace != "" {
			output["namespace"] = turn.namespace
		}
		return []args{{"type": "response.output_item.done", "item": output}, {"type": "response.completed", "response": args{
			"id": "resp_" + turn.id, "usage": args{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
		}}}
	}},
	{"/chat/completions", `"tool_call_id"`, func(turn modelTurn, arguments string) []args {
		delta, stop := args{"role": "assistant", "content": "Done."}, "stop"
		if turn.name != "" {
			call := args{"index": 0, "id": turn.id, "type": "function", "function": args{"name": turn.name, "arguments": arguments}}
			delta, stop = args{"role": "assistant", "tool_calls": []args{call}}, "tool_calls"
		}
		return []args{{"choices": []args{{"index": 0, "delta": delta, "finish_reason": stop}}}}
	}},
	{":streamGenerateContent", `"functionResponse"`, func(turn modelTurn, _ string) []args {
		part := args{"text": "Done."}
		if turn.name != "" {
			part = args{"functionCall": args{"name": turn.name, "args": turn.arguments}}
		}
		return []args{{"candidates": []args{{"content": args{"role": "model", "parts": []args{part}}, "finishReason": "STOP"}}}}
	}},
}
