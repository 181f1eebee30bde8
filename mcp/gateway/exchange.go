package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
)

// exchange is a call while a session has it.
type exchange struct {
	*forwarding
	session  *session
	client   Client
	listener func(govern.Update)
	ctx      context.Context //nolint:containedctx // a server's question comes on another goroutine, and ends with the call
	began    time.Time
	// rooted is set if the session was given the client's roots for this call.
	rooted bool
	// folders are those that the server may take a relative path to be in.
	folders []string

	mu sync.Mutex // guards the rest
	// silence ends the call when the server has said nothing for too long.
	silence *time.Timer
	// questions counts those that the client has yet to answer.
	questions int
}

// restartClock gives the server its time afresh. While a question is open, only MaxTimeout counts.
func (e *exchange) restartClock(moreQuestions int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.questions += moreQuestions
	left := MaxTimeout - time.Since(e.began)
	if e.questions == 0 {
		left = min(left, e.server.callTimeout(e.server.gateway.timeout))
	}
	e.silence.Reset(left)
}

func (e *exchange) progress(update govern.Update) {
	e.restartClock(0)
	if e.listener != nil {
		e.listener(update)
	}
}

func (e *exchange) ask(ctx context.Context, question Question) (jsontext.Value, error) {
	e.restartClock(1)
	defer e.restartClock(-1)
	return e.client.Ask(ctx, question)
}

// run sends the call, and sees it through any task and any rounds of input.
func (e *exchange) run() (*transport.JSONRPCResponse, *linkError) {
	s := e.session
	release, err := e.giveRoots()
	if err != nil {
		return nil, err
	}
	defer release()

	id := s.nextID()
	method, p := e.request(e.arguments)
	// Progress is asked for even if nobody listens, as it shows that the server is alive.
	p.Meta.ProgressToken = id
	s.exchanges.Store(id, e)
	defer s.exchanges.Delete(id)
	switch {
	case method == protocol.MethodResourcesSubscribe:
		return s.subscribe(e.ctx, id, p)
	case e.needsTask && s.version == "":
		return e.runTask(id, p)
	}
	response, err := s.send(e.ctx, id, method, p, e.mirrored)
	for round := 0; round < maxRounds && err == nil && s.version != "" && e.supply(response.Result, &p); round++ {
		if response, err = s.send(e.ctx, s.nextID(), method, p, e.mirrored); err != nil {
			return nil, err.midway()
		}
	}
	return response, err
}

// runTask calls a tool that runs only as a task, and waits for its result.
func (e *exchange) runTask(id string, p params) (*transport.JSONRPCResponse, *linkError) {
	s := e.session
	p.Task = &struct{}{}
	response, err := s.send(e.ctx, id, protocol.MethodToolsCall, p, nil)
	var created struct {
		Task struct {
			ID string `json:"taskId"`
		} `json:"task"`
	}
	if err != nil || json.Unmarshal(response.Result, &created, lenient) != nil || created.Task.ID == "" {
		return response, err
	}
	task := params{TaskID: created.Task.ID}
	response, err = s.send(e.ctx, s.nextID(), protocol.MethodTasksResult, task, nil)
	if err == nil {
		return response, nil
	}
	go s.tell(context.WithoutCancel(e.ctx), protocol.MethodTasksCancel, task)
	return nil, err.midway()
}

// midway returns the error of a call whose server has had an earlier request of it, and so may have acted.
func (e linkError) midway() *linkError {
	e.unprocessed, e.retryAfter = false, 0
	return &e
}

// tell makes a request whose answer changes nothing.
func (s *session) tell(ctx context.Context, method protocol.MCPMethod, p params) {
	ctx, stop := context.WithTimeout(ctx, dialTimeout)
	defer stop()
	_, _ = s.send(ctx, s.nextID(), method, p, nil)
}
