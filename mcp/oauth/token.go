package oauth

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-oauth2/oauth2/v4"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

const (
	// refreshLife is how long a client may stay away.
	refreshLife = 90 * 24 * time.Hour
	// reuseGrace is for a client that lost an answer, or refreshed twice at once. Later reuse counts as theft.
	reuseGrace = time.Minute
)

type tokenAnswer struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
}

// exchange is one request to the token endpoint.
type exchange struct {
	*oauth2.TokenGenerateRequest
	issuer *tokens.Issuer
	// stolen is set to a credential whose code or refresh token was used again.
	stolen string
}

func invalidGrant(reason string) error { return govern.Refuse(govern.Unauthenticated, "%s", reason) }

func (s *Server) token(w http.ResponseWriter, r *http.Request) error {
	if err := s.checkParameters(r); err != nil {
		return err
	}
	if !protocol.CheckGrantType(oauth2.GrantType(r.PostFormValue("grant_type"))) {
		return badRequest("unsupported_grant_type", "grant_type must be %s", strings.Join(grantTypes, " or "))
	}
	grantType, request, err := protocol.ValidationTokenRequest(r)
	if err != nil {
		return malformed(r, err)
	}
	if _, err := s.authenticateClient(r); err != nil {
		return err
	}
	e := &exchange{TokenGenerateRequest: request, issuer: s.Tokens}
	answer, err := govern.Do(r.Context(), s.Engine, authority.Anonymous, "token_renew", func(c *govern.Call) (tokenAnswer, error) {
		e.stolen = ""
		if grantType == oauth2.Refreshing {
			return e.refresh(c)
		}
		return e.redeem(c)
	})
	if e.stolen != "" {
		s.Log.Warn("a code or refresh token was used twice, so its credential is revoked", "credential", e.stolen)
		if _, failure := s.Tokens.Revoke(context.WithoutCancel(r.Context()), s.Engine, serverAgent, e.stolen); failure != nil {
			return failure
		}
	}
	if err == nil {
		writeJSON(w, http.StatusOK, answer)
	}
	return err
}

func (e *exchange) find(c *govern.Call, credentialID string) (*signIn, error) {
	found, err := findSignIn(c.Tx, credentialID)
	if err == nil && (found == nil || found.Attempt.ClientID != e.ClientID) {
		return nil, invalidGrant("the grant is unknown, has expired or is another client's")
	}
	return found, err
}

func (e *exchange) redeem(c *govern.Call) (tokenAnswer, error) {
	credentialID, _, _ := strings.Cut(e.Code, ".")
	in, err := e.find(c, credentialID)
	switch {
	case err != nil:
		return tokenAnswer{}, err
	case !matches(e.Code, in.CodeHash) || !c.Before(in.CodeExpiresAt):
		return tokenAnswer{}, invalidGrant("the code is unknown or has expired")
	case e.RedirectURI != in.Attempt.RedirectURI || !oauth2.CodeChallengeS256.Validate(in.Attempt.Challenge, e.CodeVerifier):
		return tokenAnswer{}, invalidGrant("redirect_uri or code_verifier does not match the authorization request")
	case in.Generation == 0:
		return e.rotate(c, in)
	case !in.justReplaced(c, 0):
		e.stolen = in.Credential
	}
	return tokenAnswer{}, invalidGrant("the code has been used")
}

func (e *exchange) refresh(c *govern.Call) (tokenAnswer, error) {
	given, err := e.issuer.CheckRefresh(c.Tx, e.Refresh)
	if err != nil {
		return tokenAnswer{}, err
	}
	in, err := e.find(c, given.Credential)
	switch {
	case err != nil:
		return tokenAnswer{}, err
	case given.Generation == in.Generation:
		return e.rotate(c, in)
	case in.justReplaced(c, given.Generation):
		return e.issue(c, in)
	}
	e.stolen = in.Credential
	return tokenAnswer{}, invalidGrant("the refresh token has been used before, so its credential is revoked")
}

func (in *signIn) justReplaced(c *govern.Call, generation int) bool {
	return generation == in.Generation-1 && c.Before(in.RotatedAt.Add(reuseGrace))
}

func (e *exchange) rotate(c *govern.Call, in *signIn) (tokenAnswer, error) {
	in.Generation++
	in.RotatedAt, in.ExpiresAt = c.Now, c.Now.Add(refreshLife)
	if err := signIns.Put(c.Tx, in); err != nil {
		return tokenAnswer{}, err
	}
	return e.issue(c, in)
}

func (e *exchange) issue(c *govern.Call, in *signIn) (tokenAnswer, error) {
	if !c.Policy.HasSeat(in.Seat) {
		return tokenAnswer{}, invalidGrant("the credential's seat is no longer in the policy")
	}
	grant, refresh, err := e.issuer.GrantWithRefresh(c, tokens.Refresh{Credential: in.Credential, Generation: in.Generation, ExpiresAt: in.ExpiresAt})
	return tokenAnswer{grant.Token, protocol.Config.TokenType, grant.ExpiresIn, refresh}, err
}

// revoke is RFC 7009: a refresh token takes its credential with it, and one that is not the client's is no error.
func (s *Server) revoke(w http.ResponseWriter, r *http.Request) error {
	if err := s.checkParameters(r); err != nil {
		return err
	}
	clientID, err := s.authenticateClient(r)
	if err != nil {
		return err
	}
	token := r.PostFormValue("token")
	if token == "" {
		return badRequest("invalid_request", "token is missing")
	}
	credentialID, isRefresh := s.Tokens.CredentialOf(token)
	tx := s.Engine.Store().Begin(r.Context())
	in, err := findSignIn(tx, credentialID)
	if in != nil && in.Attempt.ClientID == clientID {
		err = s.revokeOnce(tx, token, credentialID, isRefresh)
	}
	if err == nil {
		writeJSON(w, http.StatusOK, struct{}{})
	}
	return err
}

// revokeOnce passes over what has ended, or a dead token could empty every replica's cache at will.
func (s *Server) revokeOnce(tx *store.Tx, token, credentialID string, isRefresh bool) error {
	_, err := s.Tokens.Authenticate(tx, token)
	if isRefresh {
		_, err = s.Tokens.CheckRefresh(tx, token)
		token = credentialID
	}
	if govern.AsRefusal(err) != nil {
		return nil
	} else if err != nil {
		return err
	}
	_, err = s.Tokens.Revoke(context.WithoutCancel(tx.Context()), s.Engine, serverAgent, token)
	return err
}
