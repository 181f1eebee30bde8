package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
)

// MaxTimeout bounds a call however much progress it reports. It is below the
// timeout of the activity that runs an approved call.
const MaxTimeout = 9 * time.Minute

// forwarding is one call on its way to a server. Its pre_execution record is on disk.
type forwarding struct {
	*tool
	arguments jsontext.Value
	// kept is set if the answer is stored, for a retry or a proposal.
	kept bool
	// proposal is set if the board has signed the call, which then runs to its end.
	proposal string
	// signed is set for a call that runs on members' signatures, those of a standing approval too.
	signed bool
	// record is the id of its pre_execution record, and origin what its caller's token stems from.
	record      string
	origin      []string
	signedRoots rootList
	route       *route
}

func (f *forwarding) run(ctx context.Context) (jsontext.Value, *govern.Failure) {
	if f.proposal != "" {
		ctx = context.WithoutCancel(ctx)
	} else if f.kept {
		var stop context.CancelFunc
		ctx, stop = govern.WithoutHangUp(ctx) // a retry will want the answer
		defer stop()
	}
	response, err := f.send(ctx, f.route.session)
	if err != nil && err.lost {
		f.route.connection.demand()
		// A server that restarted since the last call has not seen this one.
		if err.unprocessed {
			if again := f.reroute(ctx); again != nil {
				response, err = f.send(ctx, again)
			}
		}
	}
	if err != nil {
		if err.timedOut {
			f.route.connection.demand() // a server that cannot list its tools either is replaced
		}
		return nil, f.failure(err)
	}
	if response.Error != nil {
		return nil, f.serverError(response.Error)
	}
	return f.checked(response.Result)
}

// reroute returns the session that follows one which was lost, if it has the same tool.
func (f *forwarding) reroute(ctx context.Context) *session {
	again, err := f.server.route(ctx, f.route.caller, false)
	if err != nil || again.tools[f.Name] == nil || again.tools[f.Name].digest != f.digest {
		return nil
	}
	if f.proposal != "" && f.route.kind == ownSession && f.server.gateway.noteFreshSession(ctx, f.proposal) != nil {
		return nil
	}
	return again.session
}

func (f *forwarding) send(ctx context.Context, s *session) (*transport.JSONRPCResponse, *linkError) {
	if !s.inUse.TryRLock() {
		return nil, errNotSent
	}
	defer s.inUse.RUnlock()
	s.calls.Add(1)
	defer s.calls.Add(-1)
	select {
	case <-s.ended:
		return nil, errNotSent
	default:
	}

	if !s.used.Swap(true) && f.server.isolatesCallers() {
		f.server.gateway.locks.sync(ctx)
	}
	defer f.server.touch(f.route.connection)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	e := &exchange{forwarding: f, session: s, client: clientOf(ctx), listener: govern.ListenerOf(ctx), began: time.Now(), folders: f.server.folders}
	e.ctx = context.WithValue(ctx, exchangeKey{}, e)
	e.silence = time.AfterFunc(f.server.callTimeout(f.server.gateway.timeout), func() { cancel(errTimedOut) })
	defer e.silence.Stop()
	return e.run()
}

func (f *forwarding) failure(err *linkError) *govern.Failure {
	failure := &govern.Failure{
		Code: "UPSTREAM_UNAVAILABLE", Category: "transport", Unknown: !err.unprocessed,
		Message: fmt.Sprintf("the upstream server %s gave no result: %s", f.server.Name, err.reason),
	}
	switch {
	case err.timedOut:
		failure.Code, failure.Category = "UPSTREAM_TIMEOUT", "timeout"
	case err.cancelled:
		failure.Code = "CANCELLED"
	case err.passed != nil:
		failure = f.serverError(err.passed)
	}
	failure.RetryAfter = err.retryAfter
	return failure
}

func (f *forwarding) serverError(details *protocol.JSONRPCErrorDetails) *govern.Failure {
	passed, _ := json.Marshal(details, json.Deterministic(true)) // it was decoded from JSON
	return &govern.Failure{
		Code: "UPSTREAM_ERROR", Category: "external", Passed: passed,
		Message: fmt.Sprintf("the upstream server %s answered with error %d: %s", f.server.Name, details.Code, details.Message),
	}
}

// checked returns a result that can be passed on and, if need be, stored.
func (f *forwarding) checked(result jsontext.Value) (jsontext.Value, *govern.Failure) {
	var parts govern.PassedResult
	var problem string
	switch {
	case result.Kind() != '{' || parts.Read(result) != nil:
		problem = "its answer is not a result"
	case parts.ResultType != "" && parts.ResultType != "complete":
		problem = "it asks for input that bylaw does not relay, such as sampling, or asks too often"
	case f.kept && !result.IsValid():
		return strictJSON(result), nil
	default:
		return result, nil
	}
	failure := f.failure(&linkError{reason: problem})
	failure.Code, failure.Category = "UPSTREAM_ERROR", "external"
	return nil, failure
}
