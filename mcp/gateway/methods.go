package gateway

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"regexp"
	"strings"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
)

// All that a server offers besides tools is an action too, which is pinned, classed, held and
// recorded as a tool is. Its name has a dot, as no tool's can.
const (
	promptPrefix       = "prompts."
	readAction         = "resources.read"
	subscribeAction    = "resources.subscribe"
	completeAction     = "completion.complete"
	instructionsAction = "server.instructions"
)

var otherAction = regexp.MustCompile(`^[\w-]+__(prompts\.[\w-]+|resources\.(read|subscribe)|completion\.complete)$`)

// IsTool reports whether an upstream action is one that tools/call may name.
func IsTool(action string) bool { return !strings.Contains(action, ".") }

// methodOffer is a method that a server's capabilities name. Its pin binds it to that server.
func methodOffer(server, action string, method protocol.MCPMethod, text string) *offer {
	o := &offer{name: server + separator + action, Method: method, Name: action, Description: strings.ToValidUTF8(text, "\ufffd")}
	o.digest, _ = o.Digest() // it has only valid text
	return o
}

// promptAction takes the name that agents see.
func promptAction(name string) string {
	return strings.Replace(name, separator, separator+promptPrefix, 1)
}

// readListedPrompt reads one entry of prompts/list. Its error is fit to show.
func readListedPrompt(server string, text jsontext.Value) (*offer, error) {
	var listed struct {
		Name        string                    `json:"name"`
		Title       string                    `json:"title"`
		Description string                    `json:"description"`
		Arguments   []protocol.PromptArgument `json:"arguments"`
	}
	err := json.Unmarshal(text, &listed)
	o := &offer{name: promptAction(toolName(server, listed.Name)), Definition: Definition{
		Method: protocol.MethodPromptsGet, Name: listed.Name, Title: listed.Title, Description: listed.Description, Arguments: listed.Arguments,
	}}
	if err == nil {
		o.digest, err = o.Digest()
	}
	if err != nil || listed.Name == "" || len(text) > maxDefinitionSize {
		return o, errors.New("its definition is malformed, or too large")
	}
	return o, nil
}

// resourceArguments are those of a read and of a subscription.
type resourceArguments struct {
	URI string `json:"uri"`
}

// Completion is the arguments of a completion.
type Completion struct {
	Ref struct {
		Type string `json:"type"`
		Name string `json:"name,omitzero"`
		URI  string `json:"uri,omitzero"`
	} `json:"ref"`
	Argument struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"argument"`
	Context struct {
		Arguments map[string]string `json:"arguments,omitempty"`
	} `json:"context,omitzero"`
}

// argumentSchema says what a rule can read of a call.
func (d *Definition) argumentSchema() jsontext.Value {
	switch d.Method {
	case protocol.MethodResourcesRead, protocol.MethodResourcesSubscribe:
		return jsontext.Value(`{"type":"object","required":["uri"],"properties":{"uri":{"type":"string"}}}`)
	case protocol.MethodCompletionComplete:
		return jsontext.Value(`{"type":"object","required":["ref","argument"],"properties":{"ref":{},"argument":{},"context":{}}}`)
	case protocol.MethodPromptsGet:
		properties, required := schema{}, []string{}
		for _, argument := range d.Arguments {
			properties[argument.Name] = schema{"type": "string"}
			if argument.Required {
				required = append(required, argument.Name)
			}
		}
		return writeSchema(schema{"type": "object", "properties": properties, "required": required})
	}
	return d.InputSchema
}

// decoderOf returns the Decode of an action. The server judges a tool's or a prompt's arguments. Those of
// any other action become the request's own members, so they may have no others.
func decoderOf(name string) func(*args.Object) (any, jsontext.Value, error) {
	switch _, action, _ := strings.Cut(name, separator); action {
	case readAction, subscribeAction:
		return decodeExactly[resourceArguments]
	case completeAction:
		return decodeExactly[Completion]
	}
	// The text that is classed and hashed is the text that the server gets.
	return func(object *args.Object) (any, jsontext.Value, error) { return nil, object.Canonical(), nil }
}

func decodeExactly[T any](object *args.Object) (any, jsontext.Value, error) {
	text := object.Canonical()
	return nil, text, json.Unmarshal(text, new(T), json.RejectUnknownMembers(true))
}

// explainAction tells members what a call would do.
func explainAction(name string) govern.Meaning {
	server, action, _ := strings.Cut(name, separator)
	meaning := govern.Meaning{Topic: "tool", Effect: "bylaw passes these arguments to that server once. It cannot undo what the server does."}
	switch prompt, isPrompt := strings.CutPrefix(action, promptPrefix); {
	case isPrompt:
		meaning.Headline = govern.Say("Get the prompt %s from the server %s", prompt, server)
	case action == readAction:
		meaning.Headline = govern.Say("Read a resource of the server %s", server)
	case action == subscribeAction:
		meaning.Headline = govern.Say("Hear when a resource of the server %s changes", server)
	case action == completeAction:
		meaning.Headline = govern.Say("Have the server %s complete an argument", server)
	default:
		meaning.Headline = govern.Say("Run %s on the server %s", action, server)
	}
	return meaning
}

// request returns what to send for a call of the action.
func (t *tool) request(arguments jsontext.Value) (method protocol.MCPMethod, p params) {
	switch method = t.definition.Method; method {
	case "":
		return protocol.MethodToolsCall, params{Name: t.given, Arguments: arguments}
	case protocol.MethodPromptsGet:
		return method, params{Name: t.given, Arguments: arguments}
	}
	_ = json.Unmarshal(arguments, &p) // decoderOf has checked them
	return method, p
}
