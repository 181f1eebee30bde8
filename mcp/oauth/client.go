package oauth

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/server/web"
)

const (
	// A registration lasts this long unless someone signs in with it.
	registrationLife = time.Hour
	maxUnconsented   = 100
	maxRedirects     = 10
	maxURLLength     = 1000
	maxNameLength    = 100

	publicClient = "none"
)

// metadata is what bylaw reads of a registration or of a client's document.
type metadata struct {
	ClientID     string   `json:"client_id,omitzero"`
	Name         string   `json:"client_name,omitzero"`
	RedirectURIs []string `json:"redirect_uris"`
	AuthMethod   string   `json:"token_endpoint_auth_method,omitzero"`
}

// clean keeps the redirect URIs that MCP allows, as a client may also list some for other servers.
func (m *metadata) clean() error {
	m.Name = fmt.Sprintf("%.*s", maxNameLength, m.Name)
	m.RedirectURIs = slices.DeleteFunc(m.RedirectURIs, func(uri string) bool { return parseRedirect(uri) == nil })
	if len(m.RedirectURIs) == 0 || len(m.RedirectURIs) > maxRedirects {
		return badRequest("invalid_redirect_uri", "redirect_uris needs 1 to %d addresses that start with https://, or with http:// on loopback", maxRedirects)
	}
	return nil
}

// plainHost leaves out letters that look like others, since members judge a client by its host.
var plainHost = regexp.MustCompile(`^(?:[A-Za-z0-9.-]{1,253}|\[::1\])(?::\d{1,5})?$`)

// parseURL returns nil for an address that could mislead.
func parseURL(text string) *url.URL {
	address, err := url.Parse(text)
	if err != nil || len(text) > maxURLLength || address.User != nil || !plainHost.MatchString(address.Host) ||
		strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '\\' }) {
		return nil
	}
	return address
}

// parseRedirect returns nil for an address that no code is sent to. It leaves out the
// port of a loopback one, which a program chooses anew each time (RFC 8252).
func parseRedirect(text string) *url.URL {
	address := parseURL(text)
	switch {
	case address == nil || address.Scheme == "https":
		return address
	case address.Scheme == "http" && web.IsLoopback(address.Host):
		address.Host = strings.TrimSuffix(address.Host, ":"+address.Port())
		return address
	}
	return nil
}

// originOf returns the origin of a redirect URI, if the client has that URI.
func (m *metadata) originOf(redirectURI string) (string, bool) {
	asked := parseRedirect(redirectURI)
	if asked == nil || !slices.ContainsFunc(m.RedirectURIs, func(uri string) bool { return parseRedirect(uri).String() == asked.String() }) {
		return "", false
	}
	return asked.Scheme + "://" + strings.ToLower(asked.Host), true
}

// registration is a client that has registered itself. Its ClientID is its item's id.
type registration struct {
	metadata
	SecretHash string `json:"secret_hash,omitzero"`
	// ExpiresAt is zero once the board has consented to a sign-in of the client's.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

const unconsented, consented = "unconsented", "consented"

var registrations = store.Table[registration]{
	Kind: "oauth_client", States: []string{unconsented, consented},
	Index: func(r *registration) store.Meta {
		if r.ExpiresAt.IsZero() {
			return store.Meta{ID: r.ClientID, State: consented}
		}
		return store.Meta{ID: r.ClientID, State: unconsented, PurgeAt: r.ExpiresAt}
	},
}

func (r *registration) expired(now time.Time) bool {
	return !r.ExpiresAt.IsZero() && !now.Before(r.ExpiresAt)
}

var errUnknownClient = &apiError{
	http.StatusUnauthorized, "invalid_client", "the client's registration is unknown or has expired, or its secret is wrong: remove bylaw from the client, and add it again",
}

func findRegistration(tx *store.Tx, clientID string) (*registration, error) {
	found, err := registrations.Find(tx, clientID)
	if err == nil && (found == nil || found.ClientID != clientID || found.expired(tx.Now)) {
		return nil, errUnknownClient
	}
	return found, err
}

// keepRegistration stages a later end for a client's registration, if it has one. The zero time is none.
func keepRegistration(c *govern.Call, clientID string, until time.Time) error {
	found, err := registrations.Find(c.Tx, clientID)
	if found == nil || found.ExpiresAt.IsZero() {
		return err
	}
	found.ExpiresAt = until
	return registrations.Put(c.Tx, found)
}

// registered is the answer of RFC 7591.
type registered struct {
	metadata
	Secret          string   `json:"client_secret,omitzero"`
	SecretExpiresAt *int64   `json:"client_secret_expires_at,omitzero"`
	IssuedAt        int64    `json:"client_id_issued_at"`
	GrantTypes      []string `json:"grant_types"`
	ResponseTypes   []string `json:"response_types"`
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) error {
	answer := registered{GrantTypes: grantTypes, ResponseTypes: []string{"code"}}
	if json.UnmarshalRead(r.Body, &answer.metadata) != nil {
		return badRequest("invalid_client_metadata", "the body must be a JSON object of client metadata, of at most %d KiB", maxRequestSize>>10)
	}
	if err := answer.clean(); err != nil {
		return err
	}
	answer.ClientID, answer.AuthMethod = store.NewID(), cmp.Or(answer.AuthMethod, "client_secret_basic")
	if !slices.Contains(authMethods, answer.AuthMethod) {
		return badRequest("invalid_client_metadata", "token_endpoint_auth_method must be one of %s", strings.Join(authMethods, ", "))
	}
	client := &registration{metadata: answer.metadata}
	if answer.AuthMethod != publicClient {
		answer.Secret, answer.SecretExpiresAt = rand.Text()+rand.Text(), new(int64(0))
		client.SecretHash = hash(answer.Secret)
	}
	err := s.Engine.Do(r.Context(), authority.Anonymous, "oauth_register", func(c *govern.Call) error {
		answer.IssuedAt, client.ExpiresAt = c.Now.Unix(), c.Now.Add(registrationLife)
		return addRegistration(c, client)
	}).Err()
	if err == nil {
		writeJSON(w, http.StatusCreated, answer)
	}
	return err
}

func addRegistration(c *govern.Call, client *registration) error {
	if err := takeTurn(c); err != nil {
		return err
	}
	others, err := registrations.All(c.Tx, store.Query{States: store.In(unconsented)})
	if err != nil {
		return err
	}
	if len(slices.DeleteFunc(others, func(r *registration) bool { return r.expired(c.Now) })) >= maxUnconsented {
		return govern.Refuse(govern.RateLimited, "%d clients have registered and not been approved: try again in an hour", maxUnconsented)
	}
	c.About(client.ClientID)
	return registrations.Put(c.Tx, client)
}

type turn struct {
	ID string `json:"id"`
}

var turns = store.Table[turn]{Kind: "oauth_turn", Unlisted: true, Index: func(t *turn) store.Meta { return store.Meta{ID: t.ID} }}

// takeTurn lets only one of several calls at a time commit, as the count that each then makes leaves no guard.
func takeTurn(c *govern.Call) error {
	id := turns.NamedID()
	if _, err := turns.Find(c.Tx, id); err != nil {
		return err
	}
	return turns.Put(c.Tx, &turn{id})
}

// clientOf returns the id and secret that a request to the token or revocation endpoint gives.
func clientOf(r *http.Request) (id, secret string, _ error) {
	id, secret, isBasic := r.BasicAuth()
	if !isBasic {
		return r.PostFormValue("client_id"), r.PostFormValue("client_secret"), nil
	}
	id, _ = url.QueryUnescape(id) // an empty id is no client's
	return id, secret, nil
}

// authenticateClient returns the id of the client that sent a request. One with a document has no secret.
func (s *Server) authenticateClient(r *http.Request) (string, error) {
	id, secret, _ := clientOf(r)
	if isDocumentURL(id) {
		return id, nil
	}
	client, err := findRegistration(s.Engine.Store().Begin(r.Context()), id)
	if err == nil && client.SecretHash != "" && !matches(secret, client.SecretHash) {
		err = errUnknownClient
	}
	return id, err
}

func hash(secret string) string { return canon.Hash([]byte(secret)) }

func matches(secret, hashed string) bool {
	return subtle.ConstantTimeCompare([]byte(hash(secret)), []byte(hashed)) == 1
}
