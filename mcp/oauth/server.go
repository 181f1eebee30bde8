// Package oauth lets a client that knows only bylaw's URL sign in, as the MCP
// authorization specification says. The board's consent gives it a credential.
package oauth

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/go-oauth2/oauth2/v4"
	library "github.com/go-oauth2/oauth2/v4/server"
	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/web"
)

// Path is the MCP endpoint for clients that sign in by OAuth.
const Path = "/oauth/mcp"

const (
	resourceMetadataPath = "/.well-known/oauth-protected-resource" + Path
	authorizePath        = "/oauth/authorize"
	waitPath             = "/oauth/wait/"
	tokenPath            = "/oauth/token"
	registerPath         = "/oauth/register"
	revokePath           = "/oauth/revoke"
)

// maxRequestSize bounds what a stranger can have bylaw read or store: a form, a registration or a client's document.
const maxRequestSize = 16 << 10

// serverAgent makes the steps that no visitor asks for.
var serverAgent = authority.System("authorization")

// Server is the authorization server, and the guard of its one resource. Set its fields before Mount.
type Server struct {
	Engine *govern.Engine
	Tokens *tokens.Issuer
	// PublicURL, if set, is the name that MCP has behind a proxy.
	PublicURL *url.URL
	// ConsoleURL ends in a slash.
	ConsoleURL func() string
	// Static serves the console's file that the route's {file} names.
	Static http.HandlerFunc
	// Documents fetches clients' metadata documents. See PublicOnly.
	Documents *http.Client
	Log       *slog.Logger

	fetching chan struct{}
	// resumptions bounds the records that a stranger with one waiting sign-in can cause.
	resumptions *rate.Limiter
}

// protocol reads requests and words answers. It is given no store: the library's
// own reads a code and then deletes it, where bylaw needs one transaction.
var protocol = func() *library.Server {
	protocol := library.NewServer(&library.Config{
		TokenType: "Bearer", ForcePKCE: true,
		AllowedResponseTypes:        []oauth2.ResponseType{oauth2.Code},
		AllowedGrantTypes:           []oauth2.GrantType{oauth2.AuthorizationCode, oauth2.Refreshing},
		AllowedCodeChallengeMethods: []oauth2.CodeChallengeMethod{oauth2.CodeChallengeS256},
	}, nil)
	protocol.ClientInfoHandler = clientOf
	return protocol
}()

// Mount adds the routes, with the MCP server behind Path.
func (s *Server) Mount(mux *http.ServeMux, mcp http.Handler) {
	s.fetching, s.resumptions = make(chan struct{}, maxFetches), rate.NewLimiter(rate.Every(time.Minute), maxWaiting)
	mux.Handle(Path, s.route(func(w http.ResponseWriter, r *http.Request) { s.guard(w, r, mcp) }))
	for pattern, serve := range map[string]http.HandlerFunc{
		"GET " + resourceMetadataPath:                 s.describeResource,
		"GET /.well-known/oauth-authorization-server": s.describeServer,
		"POST " + registerPath:                        s.api(s.register),
		"POST " + tokenPath:                           s.api(s.token),
		"POST " + revokePath:                          s.api(s.revoke),
		"GET " + authorizePath:                        s.page(s.showRequest),
		"POST " + authorizePath:                       s.page(s.askBoard),
		"GET " + waitPath + "{secret}":                s.page(s.showOutcome),
		"GET /oauth/static/{file}":                    s.Static,
	} {
		mux.Handle(pattern, s.route(http.MaxBytesHandler(serve, maxRequestSize).ServeHTTP))
	}
}

// route refuses other sites' pages, and a request whose tokens would travel in the clear.
func (s *Server) route(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := web.CheckOrigin(r, s.PublicURL)
		if issuer := s.issuerURL(r); err == nil && issuer.Scheme != "https" && !web.IsLoopback(issuer.Host) {
			err = errors.New("OAuth needs TLS: set MCP_PUBLIC_URL to this service's https:// address")
		}
		if err != nil {
			s.writeError(w, r, &apiError{http.StatusForbidden, "access_denied", err.Error()})
			return
		}
		serve(w, r)
	}
}

func (s *Server) issuerURL(r *http.Request) *url.URL {
	if s.PublicURL != nil {
		return &url.URL{Scheme: s.PublicURL.Scheme, Host: s.PublicURL.Host}
	}
	return &url.URL{Scheme: "http", Host: r.Host}
}

func (s *Server) issuer(r *http.Request) string { return s.issuerURL(r).String() }

// guard only tells a client to sign in. The pipeline authenticates each call itself.
func (s *Server) guard(w http.ResponseWriter, r *http.Request, mcp http.Handler) {
	token := web.Bearer(r)
	_, err := s.Engine.Identify(r.Context(), token)
	refusal := govern.AsRefusal(err)
	switch {
	case err == nil:
		mcp.ServeHTTP(w, r)
		return
	case refusal == nil:
		s.writeError(w, r, err)
		return
	}
	challenge, reason := fmt.Sprintf(`Bearer resource_metadata="%s%s"`, s.issuer(r), resourceMetadataPath), "sign in by OAuth"
	if token != "" {
		challenge, reason = challenge+`, error="invalid_token"`, refusal.Reason
		s.Engine.Reject(r.Context(), token, "unread_request", refusal)
	}
	w.Header().Set("WWW-Authenticate", challenge)
	s.writeError(w, r, &apiError{http.StatusUnauthorized, "invalid_token", reason})
}

// resourceMetadata is RFC 9728's.
type resourceMetadata struct {
	Resource      string   `json:"resource"`
	Servers       []string `json:"authorization_servers"`
	Name          string   `json:"resource_name"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

func (s *Server) describeResource(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, resourceMetadata{
		Resource: s.issuer(r) + Path, Servers: []string{s.issuer(r)}, Name: "bylaw", BearerMethods: []string{"header"},
	})
}

var (
	grantTypes  = []string{string(oauth2.AuthorizationCode), string(oauth2.Refreshing)}
	authMethods = []string{publicClient, "client_secret_post", "client_secret_basic"}
)

// serverMetadata is RFC 8414's. The SDK's type would add an empty jwks_uri, which clients refuse.
type serverMetadata struct {
	Issuer                string   `json:"issuer"`
	Authorization         string   `json:"authorization_endpoint"`
	Token                 string   `json:"token_endpoint"`
	Registration          string   `json:"registration_endpoint"`
	Revocation            string   `json:"revocation_endpoint"`
	ResponseTypes         []string `json:"response_types_supported"`
	GrantTypes            []string `json:"grant_types_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	TokenAuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuthMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	ClientDocuments       bool     `json:"client_id_metadata_document_supported"`
	IssuerInResponse      bool     `json:"authorization_response_iss_parameter_supported"`
}

func (s *Server) describeServer(w http.ResponseWriter, r *http.Request) {
	issuer := s.issuer(r)
	writeJSON(w, http.StatusOK, serverMetadata{
		Issuer: issuer, Authorization: issuer + authorizePath, Token: issuer + tokenPath, Registration: issuer + registerPath, Revocation: issuer + revokePath,
		ResponseTypes: []string{"code"}, GrantTypes: grantTypes, ChallengeMethods: []string{"S256"},
		TokenAuthMethods: authMethods, RevocationAuthMethods: authMethods, ClientDocuments: true, IssuerInResponse: true,
	})
}

// apiError is an error response of RFC 6749.
type apiError struct {
	Status      int    `json:"-"`
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *apiError) Error() string { return e.Description }

func badRequest(code, format string, values ...any) *apiError {
	return &apiError{http.StatusBadRequest, code, fmt.Sprintf(format, values...)}
}

// malformed words an error of the library's, which answers 401 to several that the RFC gives 400.
func malformed(r *http.Request, err error) *apiError {
	data, _, _ := protocol.GetErrorData(r.Context(), err)
	return badRequest(fmt.Sprint(data["error"]), "%v", data["error_description"])
}

// explain returns what a stranger may know of an error. A client keeps its tokens after a 503.
func (s *Server) explain(r *http.Request, err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	switch refusal := govern.AsRefusal(err); {
	case refusal == nil:
		s.Log.Error("an OAuth request failed", "route", r.Pattern, "error", err)
	case refusal.Code == govern.RateLimited:
		return &apiError{http.StatusTooManyRequests, "temporarily_unavailable", refusal.Reason}
	case refusal.Code == govern.Unauthenticated:
		return badRequest("invalid_grant", "%s", refusal.Reason)
	case refusal.Code != govern.Busy && refusal.Code != govern.Internal:
		return badRequest("invalid_request", "%s", refusal.Reason)
	}
	return &apiError{http.StatusServiceUnavailable, "temporarily_unavailable", "bylaw cannot answer just now: try again in a moment"}
}

func (s *Server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	failure := s.explain(r, err)
	if failure == errUnknownClient {
		w.Header().Set("WWW-Authenticate", `Basic realm="bylaw"`)
	}
	writeJSON(w, failure.Status, failure)
}

func (s *Server) api(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			s.writeError(w, r, err)
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true)) // a client that has gone needs no answer
}
