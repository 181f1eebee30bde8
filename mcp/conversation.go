package mcp

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/wire"
)

// converse runs a call so that its server can put questions to the client, if that takes any.
func (s *Server) converse(r *http.Request, out *responder, call *incoming) reply {
	if call.modern && call.Params.RequestState.Count > 0 {
		return s.resume(r.Context(), out, call)
	}
	ctx := r.Context()
	client, takesQuestions := declaredClient(r, call)
	if takesQuestions && call.modern {
		return s.begin(r, out, call, client)
	}
	if takesQuestions {
		client.Ask = func(ctx context.Context, asked gateway.Question) (jsontext.Value, error) {
			return s.askOnStream(ctx, out, call.token, asked)
		}
		ctx = gateway.WithClient(ctx, client)
	}
	if listen := call.listener(out); listen != nil {
		ctx = govern.WithListener(ctx, listen)
	}
	return s.runCall(ctx, r, call)
}

// askOnStream sends a question as a request ahead of the call's response, as revisions before 2026-07-28 do.
func (s *Server) askOnStream(ctx context.Context, out *responder, token string, asked gateway.Question) (jsontext.Value, error) {
	q, err := s.open(ctx, token, asked, nil)
	if err != nil {
		return nil, err
	}
	defer s.questions.remove(q)
	request, err := json.Marshal(struct {
		JSONRPC string `json:"jsonrpc"`
		ID      string `json:"id"`
		gateway.Question
	}{protocol.JSONRPC_VERSION, q.id, asked})
	if err != nil || !out.send(request) {
		return nil, errors.Join(err, errors.New("the client cannot be reached"))
	}
	result, err := s.await(ctx, q)
	if ctx.Err() != nil {
		out.send(notification(wire.Cancelled, map[string]string{"requestId": q.id}))
	}
	return result, err
}

// conversation is a call that can outlast its request. From revision 2026-07-28 a question
// is a result, and the client makes the request again with its answer.
type conversation struct {
	method protocol.MCPMethod
	name   string
	asked  chan *question
	done   chan reply
	hangUp context.CancelFunc
	// listener is that of the latest request.
	listener atomic.Pointer[func(govern.Update)]
}

func (s *Server) begin(r *http.Request, out *responder, call *incoming, client gateway.Client) reply {
	ctx, hangUp := context.WithCancel(context.WithoutCancel(r.Context()))
	c := &conversation{method: call.method, name: call.name, asked: make(chan *question), done: make(chan reply, 1), hangUp: hangUp}
	c.listener.Store(new(call.listener(out)))
	client.Ask = func(ctx context.Context, asked gateway.Question) (jsontext.Value, error) {
		q, err := s.open(ctx, call.token, asked, c)
		if err != nil {
			return nil, err
		}
		select {
		case c.asked <- q:
			// It stays open if the server stops waiting, so that the client can still collect the call's result.
			return s.await(ctx, q)
		case <-ctx.Done():
			s.questions.remove(q)
			return nil, ctx.Err()
		}
	}
	ctx = govern.WithListener(gateway.WithClient(ctx, client), func(update govern.Update) {
		if listen := *c.listener.Load(); listen != nil {
			listen(update)
		}
	})
	go func() {
		defer hangUp()
		c.done <- s.runCall(ctx, r, call)
	}()
	return c.next(r.Context())
}

// next waits for the call's result, or for a question.
func (c *conversation) next(request context.Context) reply {
	defer context.AfterFunc(request, c.hangUp)()
	select {
	case answer := <-c.done:
		return answer
	case q := <-c.asked:
		return q.reply()
	}
}

func (q *question) key() string { return cmp.Or(q.Key, strings.ReplaceAll(string(q.Method), "/", "_")) }

func (q *question) reply() reply {
	result := resultOf("inputRequests", map[string]gateway.Question{q.key(): q.Question})
	result.ResultType = "input_required"
	result.Members["requestState"], _ = jsontext.AppendQuote(nil, q.id) // an id is ASCII
	return reply{other: result}
}

// resume hands an answer to the call that waits for it. That call goes on with its first arguments, which are those on the record.
func (s *Server) resume(ctx context.Context, out *responder, call *incoming) reply {
	var q *question
	if caller, err := s.engine.Identify(ctx, call.token); err == nil {
		q = s.questions.find(call.Params.RequestState.String(), caller.URN())
	}
	gone := reply{failure: newError(protocol.INVALID_PARAMS,
		"no call of yours waits for this requestState: it has ended, or is at another replica. Check what it did before you make it again.")}
	if q == nil || q.conversation == nil || q.conversation.method != call.method || q.conversation.name != call.name {
		return gone
	}
	var responses map[string]jsontext.Value
	if json.Unmarshal(call.Params.InputResponses.Text, &responses) != nil || responses[q.key()].Kind() != '{' {
		return q.reply()
	}
	if isFirst := s.questions.remove(q); !isFirst {
		return gone
	}
	q.conversation.listener.Store(new(call.listener(out)))
	q.answered <- response{Result: responses[q.key()]}
	return q.conversation.next(ctx)
}
