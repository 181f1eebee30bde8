package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/wire"
)

const (
	// maxQuestions bounds what one caller can leave unanswered in a process.
	maxQuestions = 1000
	// questionLife outlasts any call.
	questionLife = gateway.MaxTimeout + time.Minute
	// answerPrefix begins the broadcast of an answer that came to another replica than its question's.
	answerPrefix = "answer "
	// maxBroadcast is within what Postgres takes as a notification.
	maxBroadcast = 7900
)

// declared returns the words for what a client's capabilities say that it takes.
func declared(capabilities jsontext.Value) (words string) {
	var can struct {
		Elicitation *struct {
			Form *struct{} `json:"form"`
			URL  *struct{} `json:"url"`
		} `json:"elicitation"`
		Roots *struct{} `json:"roots"`
	}
	_ = json.Unmarshal(capabilities, &can, wire.Lenient) // what cannot be read is not declared
	if modes := can.Elicitation; modes != nil && (modes.Form != nil || modes.URL == nil) {
		words += "-form"
	}
	if can.Elicitation != nil && can.Elicitation.URL != nil {
		words += "-url"
	}
	if can.Roots != nil {
		words += "-roots"
	}
	return words
}

// declaredClient returns a call's client without its Ask, and whether a server may have a question that it takes.
func declaredClient(r *http.Request, call *incoming) (gateway.Client, bool) {
	if call.token == "" || call.method == wire.CallTool && !strings.Contains(call.name, "__") {
		return gateway.Client{}, false
	}
	words, _ := splitSessionID(r)
	if call.modern && call.method == protocol.MethodCompletionComplete {
		return gateway.Client{}, false // its result cannot ask for input
	}
	if call.modern {
		words = declared(call.meta.Capabilities.Text)
	}
	client := gateway.Client{Form: strings.Contains(words, "-form"), URL: strings.Contains(words, "-url"), Roots: strings.Contains(words, "-roots")}
	if !client.Form && !client.URL && !client.Roots {
		return client, false
	}
	client.ID = call.token + " " + words
	return client, true
}

// question is a server's request that a client has yet to answer.
type question struct {
	gateway.Question
	// id cannot be guessed, and only the caller, named by its URN, may answer.
	id, caller string
	// conversation is nil before revision 2026-07-28.
	conversation *conversation
	// answered is sent to by whoever removes the question.
	answered chan response
	expiry   *time.Timer
}

// response is a client's answer.
type response struct {
	ID     string         `json:"id"`
	Caller string         `json:"caller"`
	Result jsontext.Value `json:"result,omitzero"`
	Error  jsontext.Value `json:"error,omitzero"`
}

// openQuestions are those of this process.
type openQuestions struct {
	mu       sync.Mutex
	byCaller map[string]map[string]*question
}

func (s *Server) open(ctx context.Context, token string, asked gateway.Question, c *conversation) (*question, error) {
	caller, err := s.engine.Identify(ctx, token)
	if err != nil {
		return nil, err
	}
	q := &question{Question: asked, id: "bylaw-" + rand.Text(), caller: caller.URN(), conversation: c, answered: make(chan response, 1)}
	return q, s.questions.add(q)
}

func (o *openQuestions) add(q *question) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.byCaller[q.caller]) >= maxQuestions {
		return errors.New("the caller has too many questions open")
	}
	if o.byCaller[q.caller] == nil {
		o.byCaller[q.caller] = map[string]*question{}
	}
	o.byCaller[q.caller][q.id] = q
	q.expiry = time.AfterFunc(questionLife, func() { o.remove(q) })
	return nil
}

func (o *openQuestions) find(id, caller string) *question {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.byCaller[caller][id]
}

// remove reports whether the question was still open.
func (o *openQuestions) remove(q *question) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	wasOpen := o.byCaller[q.caller][q.id] != nil
	delete(o.byCaller[q.caller], q.id)
	if len(o.byCaller[q.caller]) == 0 {
		delete(o.byCaller, q.caller)
	}
	q.expiry.Stop()
	return wasOpen
}

// deliver reports whether this process had the question.
func (o *openQuestions) deliver(answer response) bool {
	q := o.find(answer.ID, answer.Caller)
	if q == nil || q.conversation != nil || !o.remove(q) {
		return false
	}
	q.answered <- answer
	return true
}

func (s *Server) await(ctx context.Context, q *question) (jsontext.Value, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.engine.Stopping():
		return nil, errors.New("this process is stopping")
	case answer := <-q.answered:
		if answer.Error == nil {
			return answer.Result, nil
		}
		var failure wire.Error
		_ = json.Unmarshal(answer.Error, &failure, wire.Lenient) // it is an error whatever it says
		return nil, &gateway.ClientError{Code: failure.Code}
	}
}

// takeResponse hands a client's answer to the call that waits for it, at whichever replica.
func (s *Server) takeResponse(w http.ResponseWriter, r *http.Request, token string, message *wire.Request) {
	caller, err := s.engine.Identify(r.Context(), token)
	if err != nil {
		(&responder{w: w}).respond(http.StatusBadRequest, newError(codeRefused, govern.AnswerOf(nil, err).Refusal.Error()).Response(nil))
		return
	}
	answer := response{ID: message.ID.String(), Caller: caller.URN(), Result: message.Result.Text, Error: message.Error.Text}
	if isHere := s.questions.deliver(answer); !isHere {
		if text, err := json.Marshal(answer); err == nil && len(text) <= maxBroadcast {
			s.engine.Do(r.Context(), caller, "answer_passed_on", func(c *govern.Call) error {
				c.Broadcast(answerPrefix + string(text))
				return c.CheckMessageRate()
			})
		}
	}
	w.WriteHeader(http.StatusAccepted)
}

func (s *Server) hearResponse(message string) {
	var answer response
	if text, isAnswer := strings.CutPrefix(message, answerPrefix); isAnswer && json.Unmarshal([]byte(text), &answer) == nil {
		s.questions.deliver(answer)
	}
}
