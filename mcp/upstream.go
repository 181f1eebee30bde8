package mcp

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"net/http"
	"strconv"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/wire"
)

// upstreamMethods are the methods, beside tools/call, that concern upstream servers.
var upstreamMethods = []protocol.MCPMethod{
	protocol.MethodResourcesList, protocol.MethodResourcesTemplatesList, protocol.MethodResourcesRead,
	protocol.MethodResourcesSubscribe, protocol.MethodResourcesUnsubscribe, protocol.MethodSubscriptionsListen,
	protocol.MethodPromptsGet, protocol.MethodCompletionComplete,
}

// codeRefused is the JSON-RPC code of a refusal where a method has no isError. It is outside the range that JSON-RPC reserves.
const codeRefused = -31000

// gateway returns the engine's source of upstream tools that was registered last.
func (s *Server) gateway() (found *gateway.Gateway) {
	for _, source := range s.engine.Sources() {
		if g, ok := source.(*gateway.Gateway); ok {
			found = g
		}
	}
	return found
}

func (s *Server) runUpstreamMethod(ctx context.Context, r *http.Request, call *incoming) reply {
	switch call.method {
	case protocol.MethodResourcesList, protocol.MethodResourcesTemplatesList:
		return s.listResources(r, call)
	case protocol.MethodResourcesSubscribe, protocol.MethodResourcesUnsubscribe, protocol.MethodSubscriptionsListen:
		if isListen := call.method == protocol.MethodSubscriptionsListen; isListen != call.modern {
			return reply{failure: newError(protocol.METHOD_NOT_FOUND, "this revision of MCP has no method "+string(call.method))}
		}
	}
	view, err := s.engine.ViewAs(ctx, call.token)
	var request gateway.Request
	if err == nil {
		request, err = s.resolve(view, call)
	}
	switch {
	case err != nil:
		return call.refusalReply(s.refuse(ctx, call, err))
	case call.method == protocol.MethodResourcesUnsubscribe:
		s.subscribers.of(view, r).remove(call.name)
		return reply{other: &otherResult{}}
	case request.Action == "":
		return reply{other: resultOf("completion", jsontext.Value(`{"values":[]}`))}
	case call.method == protocol.MethodResourcesSubscribe:
		return call.passedReply(s.subscribe(ctx, view, s.subscribers.of(view, r), call, request))
	}
	return call.passedReply(s.runRequest(ctx, call, request))
}

// runRequest takes no control argument, as a prompt's arguments are all its own.
func (s *Server) runRequest(ctx context.Context, call *incoming, request gateway.Request) govern.Answer {
	return s.runAction(ctx, call, s.engine.ParseFiled(request.Action, request.Arguments))
}

// resolve returns the action that a request asks for. It names none if there is nothing to ask a server.
func (s *Server) resolve(view *govern.Call, call *incoming) (gateway.Request, error) {
	switch {
	case call.malformed != nil:
		return gateway.Request{}, govern.Refuse(govern.Invalid, "%v", call.malformed)
	case call.method == protocol.MethodPromptsGet:
		return gateway.PromptRequest(call.name, call.Params.Arguments.Text), nil
	case call.method == protocol.MethodCompletionComplete:
		var message struct {
			Params gateway.Completion `json:"params"`
		}
		if err := json.Unmarshal(call.body, &message); err != nil || message.Params.Ref.Type != "ref/prompt" && message.Params.Ref.Type != "ref/resource" {
			return gateway.Request{}, govern.Refuse(govern.Invalid, "a completion needs a ref to a prompt or a resource, and an argument whose name and value are strings")
		}
		if ref := message.Params.Ref; ref.Type == "ref/prompt" && !gateway.IsPrompt(ref.Name) {
			return gateway.Request{}, nil // bylaw's own prompts take no arguments
		}
		return s.gateway().CompletionRequest(view, message.Params)
	case call.name == "":
		return gateway.Request{}, govern.Refuse(govern.Invalid, "uri is required, as a string")
	case call.method == protocol.MethodResourcesUnsubscribe:
		return gateway.Request{}, nil
	}
	return s.gateway().ResourceRequest(view, call.method, call.name)
}

// refuse records a request that reached no action.
func (s *Server) refuse(ctx context.Context, call *incoming, why error) govern.Answer {
	answer := govern.AnswerOf(nil, why)
	answer.AuditID = s.engine.Reject(ctx, call.token, call.recordedName(), errors.New(answer.Refusal.Reason)).AuditID
	return answer
}

// passedReply is a server's own result or error, unless bylaw has refused the request.
func (c *incoming) passedReply(answer govern.Answer) reply {
	failure, result := &wire.Error{}, &otherResult{}
	if answer.Failure != nil && json.Unmarshal(answer.Failure.Passed, failure) == nil {
		if failure.Code == protocol.RESOURCE_NOT_FOUND && c.modern {
			failure.Code = protocol.INVALID_PARAMS // as that revision spells it
		}
		return reply{failure: failure}
	}
	if answer.Err() == nil && json.Unmarshal(answer.Result, result, wire.Lenient) != nil {
		answer.Failure = &govern.Failure{Code: "UPSTREAM_ERROR", Message: "the upstream server's answer is not a result"}
	}
	if answer.Err() != nil {
		return c.refusalReply(answer)
	}
	own := &otherResult{Members: result.Members, Meta: map[string]jsontext.Value{}, hasCacheHints: c.method == protocol.MethodResourcesRead}
	maps.Copy(own.Meta, result.Meta)
	delete(own.Meta, protocol.MetaKeyServerInfo)
	own.Meta["audit_id"] = strconv.AppendInt(nil, answer.AuditID, 10)
	return reply{other: own}
}

// refusalReply is a JSON-RPC error whose data is bylaw's envelope.
func (c *incoming) refusalReply(answer govern.Answer) reply {
	failure := &wire.Error{Code: codeRefused, Message: answer.Err().Error(), Data: answer.Envelope()}
	switch code := govern.Code(answer.Outcome()); {
	case code == govern.NotFound && c.method == protocol.MethodResourcesRead:
		failure.Code = protocol.RESOURCE_NOT_FOUND
		if c.modern {
			failure.Code = protocol.INVALID_PARAMS
		}
		failure.Data, _ = json.Marshal(struct {
			URI      string         `json:"uri"`
			Envelope jsontext.Value `json:",embed"`
		}{c.name, failure.Data}, wire.Lenient) // an envelope is an object
	case code == govern.NotFound, code == govern.Invalid:
		failure.Code = protocol.INVALID_PARAMS
	}
	return reply{failure: failure}
}

func (s *Server) listResources(r *http.Request, call *incoming) reply {
	v, err := s.viewerOf(r)
	if err != nil {
		return reply{failure: newError(protocol.INVALID_REQUEST, err.Error())}
	}
	resources, templates := s.resources(v)
	result := resultOf("resources", resources)
	if call.method == protocol.MethodResourcesTemplatesList {
		result = resultOf("resourceTemplates", templates)
	}
	result.hasCacheHints = true
	return reply{other: result}
}

func (s *Server) resources(v *viewer) (resources, templates []jsontext.Value) {
	if !v.seesUpstream() {
		return nil, nil
	}
	return s.gateway().Resources(v.call)
}
