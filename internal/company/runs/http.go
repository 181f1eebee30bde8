package runs

import (
	"context"
	"encoding/json/v2"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/wire"
)

const minSecretLength, maxSecretLength = 26, 200

// Mount adds a runner's routes.
func (s *Service) Mount(routes *http.ServeMux) {
	routes.HandleFunc("GET /runner", s.serve(s.serveRunner))
	routes.HandleFunc("POST /runs", s.serve(s.serveClaim))
	routes.HandleFunc("GET /runs/{id}", s.serve(func(wait context.Context, r *http.Request, _ []byte) (any, error) {
		return s.Watch(r.Context(), wait, r.PathValue("id"), web.Bearer(r))
	}))
	routes.HandleFunc("POST /runs/{id}/end", s.serve(s.serveReport))
}

// serve gives a handler the request's body, and a context that ends with its ?wait.
func (s *Service) serve(handle func(wait context.Context, r *http.Request, body []byte) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := web.CheckOrigin(r, s.PublicURL); err != nil {
			web.WriteAnswer(w, govern.Answer{Refusal: govern.Refuse(govern.Forbidden, "%v", err)})
			return
		}
		wait, badWait := wire.Wait(r.URL)
		body, badBody := web.ReadBody(w, r)
		if err := errors.Join(badWait, badBody); err != nil {
			web.WriteAnswer(w, govern.Answer{Refusal: govern.Refuse(govern.Invalid, "%v", err)})
			return
		}
		web.AllowLonger(w, wait)
		ctx, cancel := s.Engine.UntilStopping(r.Context(), wait)
		defer cancel()
		web.WriteAnswer(w, govern.AnswerOf(handle(ctx, r, body)))
	}
}

func (s *Service) serveRunner(_ context.Context, r *http.Request, _ []byte) (any, error) {
	view, runner, err := s.identify(r.Context(), web.Bearer(r), greet)
	if err != nil {
		return nil, err
	}
	return wire.Runner{Seat: runner.Agent.Name, Seats: slices.Sorted(maps.Keys(view.Policy.Seats))}, nil
}

func (s *Service) serveClaim(wait context.Context, r *http.Request, body []byte) (any, error) {
	var claim wire.RunClaim
	if json.Unmarshal(body, &claim, json.RejectUnknownMembers(true)) != nil || len(claim.Secret) < minSecretLength || len(claim.Secret) > maxSecretLength {
		return nil, govern.Refuse(govern.Invalid, "the body must be {secret, blocked?}, with a random secret of %d to %d characters", minSecretLength, maxSecretLength)
	}
	return s.Claim(r.Context(), wait, web.Bearer(r), claim)
}

func (s *Service) serveReport(_ context.Context, r *http.Request, body []byte) (any, error) {
	var report wire.RunReport
	if json.Unmarshal(body, &report, json.RejectUnknownMembers(true)) != nil {
		return nil, govern.Refuse(govern.Invalid, "the body must be {outcome, exit_code?, cost_usd?, tokens?}")
	}
	return s.Report(r.Context(), r.PathValue("id"), web.Bearer(r), report)
}
