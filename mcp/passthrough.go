package mcp

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/govern"
)

// callUpstream answers with the upstream tool's own result or error. Only what
// bylaw itself has to say comes in an envelope.
func (s *Server) callUpstream(ctx context.Context, token string, action *govern.Action, meta *protocol.Meta) (*protocol.CallToolResult, error) {
	if meta != nil && meta.ProgressToken != nil {
		ctx = govern.WithListener(ctx, progressSender(ctx, meta.ProgressToken))
	}
	answer := s.engine.Call(ctx, token, action)
	var failed passedError
	if answer.Failure != nil && json.Unmarshal(answer.Failure.Passed, &failed) == nil {
		return nil, server.NewHandlerError(&failed)
	}
	var passed govern.PassedResult
	if answer.Err() != nil || passed.Read(answer.Result) != nil {
		return exchangeOf(ctx).enveloped(answer), nil
	}

	result := &protocol.CallToolResult{RawStructuredContent: []byte(passed.StructuredContent), IsError: passed.IsError}
	for _, block := range passed.Content {
		result.Content = append(result.Content, passedBlock{text: block})
	}
	fields := map[string]any{}
	for name, value := range passed.Meta {
		if name != protocol.MetaKeyServerInfo { // to this client, the server is bylaw
			fields[name] = value
		}
	}
	fields["audit_id"], result.Meta = answer.AuditID, &protocol.Meta{AdditionalFields: fields}
	return result, nil
}

func progressSender(ctx context.Context, token protocol.ProgressToken) func(govern.Update) {
	return func(update govern.Update) {
		fields := map[string]any{"progressToken": token, "progress": update.Progress}
		if update.Total != 0 {
			fields["total"] = update.Total
		}
		if update.Message != "" {
			fields["message"] = update.Message
		}
		// A client that has gone, or reads too slowly, misses an update.
		_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, string(protocol.MethodNotificationProgress), fields)
	}
}

// passedBlock is content of any type. It embeds one only to count as protocol.Content.
type passedBlock struct {
	protocol.TextContent
	text jsontext.Value
}

func (b passedBlock) MarshalJSON() ([]byte, error) { return b.text, nil }

// passedError is an upstream server's JSON-RPC error.
type passedError struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data"`
}

// Error leaves the server's words out, as mcp-go may log it.
func (*passedError) Error() string { return "an upstream server answered with an error" }

func (e *passedError) JSONRPCError() protocol.JSONRPCError {
	details := protocol.JSONRPCErrorDetails{Code: e.Code, Message: e.Message}
	if e.Data != nil {
		details.Data = e.Data
	}
	return protocol.JSONRPCError{Error: details}
}
