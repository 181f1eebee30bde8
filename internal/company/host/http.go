package host

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/shell"
	"github.com/bylaw/bylaw/internal/server/memory"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/wire"
)

// Service serves the two calls of a hook.
type Service struct {
	Engine *govern.Engine
	Tokens *tokens.Issuer
	// PublicURL may be nil.
	PublicURL *url.URL

	// grants has a tokens.Grant by credential id. A hook lives for one call, and
	// would otherwise pay for a token, and its record, each time.
	grants sync.Map
}

// Question is the body of POST /hook.
type Question struct {
	Tool string `json:"tool"`
	// ID is the client's own for this use, by which it reports the outcome. It is no part of the action.
	ID        string         `json:"id,omitzero"`
	Arguments jsontext.Value `json:"arguments"`
}

// Mount adds the routes.
func (s *Service) Mount(routes *http.ServeMux) {
	routes.HandleFunc("POST /hook", s.serve(s.ask))
	routes.HandleFunc("POST /hook/outcome", s.serve(s.report))
}

type handler func(w http.ResponseWriter, r *http.Request, token string, body []byte) govern.Answer

func (s *Service) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := web.CheckOrigin(r, s.PublicURL); err != nil {
			web.WriteAnswer(w, govern.Answer{Refusal: govern.Refuse(govern.Forbidden, "%v", err)})
			return
		}
		client := wire.ParseClient(r.Header.Get(wire.ClientHeader))
		r = r.WithContext(govern.WithClient(r.Context(), client.Name, client.Version, client.Model, client.Session))
		_, err := wire.Wait(r.URL)
		token, refused := s.token(r.Context(), web.Bearer(r))
		if refused != nil {
			web.WriteAnswer(w, govern.AnswerOf(nil, refused))
			return
		}
		var body []byte
		if err == nil {
			body, err = web.ReadBody(w, r)
		}
		if errors.Is(err, memory.ErrBusy) {
			web.WriteAnswer(w, s.Engine.TurnAway(err))
			return
		}
		if err != nil {
			web.WriteAnswer(w, s.Engine.Reject(r.Context(), token, shell.ToolOther, err))
			return
		}
		web.WriteAnswer(w, handle(w, r, token, body))
	}
}

// token takes a credential too, and returns a token that is good now.
func (s *Service) token(ctx context.Context, bearer string) (string, error) {
	if !strings.HasPrefix(bearer, tokens.CredentialPrefix) {
		return bearer, nil
	}
	id := tokens.Credentials.NamedID(bearer)
	kept, _ := s.grants.Load(id)
	if grant, found := kept.(tokens.Grant); found && grant.ExpiresAt.Sub(s.Engine.Writer().Now()) > s.Tokens.TTL/2 {
		if _, err := s.Engine.Identify(ctx, grant.Token); err == nil {
			return grant.Token, nil
		}
	}
	grant, err := s.Tokens.Exchange(ctx, s.Engine, bearer)
	if err != nil {
		s.grants.Delete(id)
		return "", err
	}
	s.grants.Store(id, grant)
	return grant.Token, nil
}

func (s *Service) ask(w http.ResponseWriter, r *http.Request, token string, body []byte) govern.Answer {
	var question Question
	if json.Unmarshal(body, &question, json.RejectUnknownMembers(true)) != nil || !policy.IsHost(question.Tool) || len(question.ID) > 200 {
		return s.Engine.Reject(r.Context(), token, shell.ToolOther, errors.New(
			"the body must be {tool, id, arguments}, with a tool of host__shell, host__read, host__write, host__fetch or host__other and an id of at most 200 bytes"))
	}
	action := s.Engine.Parse(question.Tool, question.Arguments)
	action.IdempotencyKey = question.ID
	wait, _ := wire.Wait(r.URL) // serve has checked it
	web.AllowLonger(w, wait)
	deadline := time.Now().Add(wait)
	for {
		// A wait may be longer than the life of a credential's token.
		action.Wait = min(time.Until(deadline), s.Tokens.TTL/3)
		until := time.Now().Add(action.Wait)
		answer := s.Engine.Call(r.Context(), token, action)
		if now := time.Now(); answer.Outcome() != string(govern.Pending) || now.Before(until) || !now.Before(deadline) {
			return answer
		}
		var err error
		if token, err = s.token(r.Context(), web.Bearer(r)); err != nil {
			return govern.AnswerOf(nil, err)
		}
	}
}

func (s *Service) report(_ http.ResponseWriter, r *http.Request, token string, body []byte) govern.Answer {
	object, err := args.Parse(body)
	var report Report
	if err == nil {
		report, _, err = args.Decode[Report](object)
	}
	if err != nil {
		return govern.Answer{Refusal: govern.Refuse(govern.Invalid, "%v", err)}
	}
	return s.Engine.DoFor(r.Context(), token, "host_outcome", report.record)
}
