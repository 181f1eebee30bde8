package mcp

import (
	"context"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/govern"
)

// passedOn is an upstream tool's own result or error. Only what bylaw itself has
// to say comes in an envelope.
func passedOn(answer govern.Answer) reply {
	failed, result := &passedError{}, &govern.PassedResult{}
	if answer.Failure != nil && json.Unmarshal(answer.Failure.Passed, failed) == nil {
		return reply{Error: failed}
	}
	if answer.Err() != nil || result.Read(answer.Result) != nil {
		return enveloped(answer)
	}
	if result.Meta == nil {
		result.Meta = map[string]jsontext.Value{}
	}
	// To this client, the server and the protocol's revision are bylaw's.
	delete(result.Meta, protocol.MetaKeyServerInfo)
	result.ResultType, result.Meta["audit_id"] = "", strconv.AppendInt(nil, answer.AuditID, 10)
	return reply{Result: result}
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

// passedError is an upstream server's JSON-RPC error.
type passedError struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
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
