package oauth

import (
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-oauth2/oauth2/v4"
	library "github.com/go-oauth2/oauth2/v4/server"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

const (
	codeLife       = 5 * time.Minute
	maxStateLength = 4096
	// cookieName holds a browser's latest secret, as the board may take longer than a client waits.
	cookieName = "__Host-bylaw-sign-in"
	cookieLife = 30 * 24 * time.Hour
)

// readAttempt checks an authorization request. Its errors go on a page and never back to
// the client: anyone can register a redirect URI, so only the board's consent makes one trusted.
func (s *Server) readAttempt(r *http.Request) (attempt, error) {
	if err := s.checkParameters(r); err != nil {
		return attempt{}, err
	}
	request, err := protocol.ValidationAuthorizeRequest(r)
	if err != nil {
		return attempt{}, malformed(r, err)
	}
	if len(request.State) > maxStateLength {
		return attempt{}, badRequest("invalid_request", "state may have %d bytes", maxStateLength)
	}
	client, err := s.findClient(r.Context(), request.ClientID)
	if err != nil {
		return attempt{}, err
	}
	if request.RedirectURI == "" && len(client.RedirectURIs) == 1 {
		request.RedirectURI = client.RedirectURIs[0]
	}
	origin, known := client.originOf(request.RedirectURI)
	if !known {
		return attempt{}, badRequest("invalid_request", "redirect_uri is not one that the client has registered")
	}
	return attempt{
		ClientID: client.ClientID, ClientName: client.Name, Origin: origin,
		RedirectURI: request.RedirectURI, State: request.State, Challenge: request.CodeChallenge,
	}, nil
}

// checkParameters refuses what the library lets through: a repeated parameter, and another resource (RFC 8707).
func (s *Server) checkParameters(r *http.Request) error {
	if r.ParseForm() != nil {
		return badRequest("invalid_request", "the request must be a form of at most %d KiB", maxRequestSize>>10)
	}
	for name, values := range r.Form {
		if len(values) > 1 || !utf8.ValidString(values[0]) || strings.ContainsRune(values[0], 0) {
			return badRequest("invalid_request", "the parameter %+.32q is repeated, or is not text", name)
		}
	}
	resource, _, _ := strings.Cut(r.FormValue("resource"), "?")
	if own := s.issuer(r) + Path; resource != "" && !strings.EqualFold(strings.TrimSuffix(resource, "/"), own) {
		return badRequest("invalid_target", "the only resource here is %s", own)
	}
	return nil
}

// resumable returns this browser's unfinished sign-in for the same client and origin, with its secret, or nil.
func resumable(c *govern.Call, r *http.Request, asked attempt) (*signIn, string, error) {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return nil, "", nil
	}
	earlier, err := findSignIn(c.Tx, tokens.KeylessID(cookie.Value))
	if earlier == nil || earlier.Attempt.ClientID != asked.ClientID || earlier.Attempt.Origin != asked.Origin {
		return nil, "", err
	}
	if stage, _, err := earlier.stage(c); err != nil || stage != stageWaiting && stage != stageApproved {
		return nil, "", err
	}
	return earlier, cookie.Value, nil
}

func (s *Server) showRequest(w http.ResponseWriter, r *http.Request) error {
	asked, err := s.readAttempt(r)
	if err != nil {
		return err
	}
	c, err := s.Engine.View(r.Context())
	if err != nil {
		return err
	}
	shown := view{Stage: stageAsking, Attempt: asked, Seats: append(slices.Sorted(maps.Keys(c.Policy.Seats)), policy.BoardSeat)}
	if shown.SignIn, _, err = resumable(c, r, asked); err != nil {
		return err
	}
	return render(w, http.StatusOK, shown)
}

// askBoard files the consent, or hands an earlier one to this attempt.
func (s *Server) askBoard(w http.ResponseWriter, r *http.Request) error {
	asked, err := s.readAttempt(r)
	if err != nil {
		return err
	}
	seat := r.PostFormValue("seat")
	secret, err := govern.Do(r.Context(), s.Engine, authority.Anonymous, "oauth_sign_in", func(c *govern.Call) (string, error) {
		if !c.Policy.HasSeat(seat) {
			return "", govern.Refuse(govern.Invalid, "choose one of the company's seats")
		}
		earlier, secret, err := resumable(c, r, asked)
		if err != nil {
			return "", err
		}
		if earlier == nil || earlier.Seat != seat {
			secret = rand.Text()
			return secret, fileConsent(c, secret, seat, asked)
		}
		if !s.resumptions.Allow() {
			return "", govern.Refuse(govern.RateLimited, "too many clients are signing in: try again in a moment")
		}
		earlier.Attempt, earlier.CodeHash = asked, ""
		return secret, signIns.Put(c.Tx, earlier)
	})
	if err != nil {
		return err
	}
	if s.issuerURL(r).Scheme == "https" { // on loopback, a cookie would go to every port
		http.SetCookie(w, &http.Cookie{
			Name: cookieName, Value: secret, Path: "/", MaxAge: int(cookieLife.Seconds()), Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
	}
	http.Redirect(w, r, waitPath+secret, http.StatusSeeOther)
	return nil
}

// stage is how far a sign-in has come.
type stage string

const (
	stageAsking   stage = "asking"
	stageWaiting  stage = "waiting"  // for votes, or for the end of a pause
	stageApproved stage = "approved" // and its code is yet to be redeemed
	stageRefused  stage = "refused"  // or withdrawn, expired or revoked
	stageFinished stage = "finished"
)

func (in *signIn) stage(c *govern.Call) (stage, *board.View, error) {
	filed, err := board.Proposals.Get(c.Tx, in.ProposalID)
	if err != nil {
		return "", nil, err
	}
	proposal := filed.View(c, false)
	credential, err := tokens.Credentials.Find(c.Tx, in.Credential)
	switch {
	case err != nil:
		return "", nil, err
	case in.Generation > 0:
		return stageFinished, proposal, nil
	case credential != nil && credential.State == tokens.Active:
		return stageApproved, proposal, nil
	case proposal.State == lifecycle.ProposalPending || proposal.State == lifecycle.ProposalApproved:
		return stageWaiting, proposal, nil
	}
	return stageRefused, proposal, nil
}

// showOutcome says how the board's decision stands, and sends the browser on once it has consented.
func (s *Server) showOutcome(w http.ResponseWriter, r *http.Request) error {
	c, err := s.Engine.View(r.Context())
	if err != nil {
		return err
	}
	var shown view
	if shown.SignIn, err = findSignIn(c.Tx, tokens.KeylessID(r.PathValue("secret"))); err != nil {
		return err
	} else if shown.SignIn == nil {
		return &apiError{http.StatusNotFound, "invalid_request", "this sign-in has expired: connect again from your client"}
	}
	shown.Attempt = shown.SignIn.Attempt
	if shown.Stage, shown.Proposal, err = shown.SignIn.stage(c); err != nil {
		return err
	}
	switch shown.Stage {
	case stageApproved:
		return s.sendCode(w, r, shown.SignIn.Credential)
	case stageRefused:
		shown.Link = s.replyURL(r, shown.Attempt, "error", "access_denied")
	case stageWaiting:
		shown.Link = s.ConsoleURL() + "items/" + shown.Proposal.ID
		w.Header().Set("Refresh", "3")
	}
	return render(w, http.StatusOK, shown)
}

// sendCode makes a code in place of any earlier one. It starts with the credential's id, by which it is found.
func (s *Server) sendCode(w http.ResponseWriter, r *http.Request, credentialID string) error {
	code := credentialID + "." + rand.Text()
	asked, err := govern.Do(r.Context(), s.Engine, serverAgent, "oauth_code", func(c *govern.Call) (attempt, error) {
		approved, err := signIns.Get(c.Tx, signInID(credentialID))
		if err != nil {
			return attempt{}, err
		}
		if approved.Generation > 0 {
			return attempt{}, govern.Refuse(govern.Conflict, "this sign-in is finished")
		}
		approved.CodeHash, approved.CodeExpiresAt = hash(code), c.Now.Add(codeLife)
		c.About(credentialID)
		return approved.Attempt, signIns.Put(c.Tx, approved)
	})
	if err == nil {
		http.Redirect(w, r, s.replyURL(r, asked, "code", code), http.StatusSeeOther)
	}
	return err
}

func (s *Server) replyURL(r *http.Request, asked attempt, name, value string) string {
	request := &library.AuthorizeRequest{ResponseType: oauth2.Code, RedirectURI: asked.RedirectURI, State: asked.State}
	address, _ := protocol.GetRedirectURI(request, map[string]any{name: value, "iss": s.issuer(r)}) // readAttempt has parsed it
	return address
}
