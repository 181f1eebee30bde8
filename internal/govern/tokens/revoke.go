package tokens

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// revokedToken is kept for ever, as tokens that stem from it can outlive it.
type revokedToken struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expires_at"`
}

var revokedTokens = store.Table[revokedToken]{
	Kind: "revoked_token", Unlisted: true, Governing: true,
	Index: func(t *revokedToken) store.Meta {
		return store.Meta{ID: t.ID}
	},
}

// tokenID goes by the signed part alone, so that no other spelling of the signature escapes it.
func tokenID(token string) string {
	return revokedTokens.NamedID(token[:strings.LastIndexByte(token, '.')])
}

func checkRevocations(tx *store.Tx, claims *Claims) error {
	if err := checkVoiding(tx, claims); err != nil {
		return err
	}
	if err := checkRunEnded(tx, claims); err != nil {
		return err
	}
	for _, id := range claims.Origin {
		revoked, err := revokedTokens.Cached(tx, id)
		if err != nil {
			return err
		}
		credential, err := Credentials.Cached(tx, id)
		switch {
		case err != nil:
			return err
		case revoked != nil:
			return refuse("the token, or one that it stems from, has been revoked")
		case credential != nil && credential.State != Active, credential == nil && id == claims.Credential:
			return refuse("the token's credential has been revoked")
		}
	}
	return nil
}

// Revoked implements govern.Authenticator.
func (*Issuer) Revoked(tx *store.Tx, origin []string) (bool, error) {
	for _, id := range origin {
		token, err := revokedTokens.Cached(tx, id)
		if token != nil || err != nil {
			return err == nil, err
		}
		credential, err := Credentials.Cached(tx, id)
		if credential != nil && credential.State != Active && !credential.Voided || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// Revocation says what was revoked.
type Revocation struct {
	Tokens      int           `json:"tokens"`
	Credentials []*Credential `json:"credentials"`
	// Proposals counts those that were withdrawn.
	Proposals int `json:"proposals"`

	// origins holds the ids that proposals may stem from.
	origins []string
}

// Revoke ends a token, or the credentials with this text, id or name, and all tokens
// that stem from them. It binds every replica at once, and then withdraws their proposals.
func (i *Issuer) Revoke(ctx context.Context, engine *govern.Engine, by authority.Agent, what string) (Revocation, error) {
	revocation, err := govern.Do(ctx, engine, by, "token_revoke", func(c *govern.Call) (Revocation, error) {
		c.Record.EventType = "REVOCATION"
		return i.revoke(c, strings.TrimSpace(what))
	})
	if err != nil || len(revocation.origins) == 0 {
		return revocation, err
	}
	if revocation.Proposals, err = board.WithdrawRevoked(ctx, engine, revocation.origins); err != nil {
		err = fmt.Errorf("it is revoked, but not all its proposals are withdrawn yet, so revoke it again: %w", err)
	}
	return revocation, err
}

func (i *Issuer) revoke(c *govern.Call, what string) (revocation Revocation, err error) {
	if claims, err := i.parse(what); err == nil {
		token := &revokedToken{ID: tokenID(what), ExpiresAt: claims.ExpiresAt.Time}
		revocation.Tokens = 1
		if slices.Contains(claims.Audience, seatAudience) { // a session files nothing
			revocation.origins = []string{token.ID}
		}
		return revocation, revokedTokens.Put(c.Tx, token)
	}
	return revokeCredentials(c, what)
}

// findCredentials returns those with this text, id or name.
func findCredentials(tx *store.Tx, what string) ([]*Credential, error) {
	all, err := Credentials.All(tx, store.Query{})
	return slices.DeleteFunc(all, func(c *Credential) bool {
		return what != c.ID && what != c.Name && Credentials.NamedID(what) != c.ID
	}), err
}

func revokeCredentials(c *govern.Call, what string) (revocation Revocation, err error) {
	found, err := findCredentials(c.Tx, what)
	if err != nil {
		return revocation, err
	}
	for _, credential := range found {
		credential.State, credential.Voided = Revoked, false
		c.About(credential.ID)
		if err := Credentials.Put(c.Tx, credential); err != nil {
			return revocation, err
		}
		revocation.Credentials, revocation.origins = append(revocation.Credentials, credential), append(revocation.origins, credential.ID)
	}
	if revocation.Credentials == nil {
		return revocation, govern.Refuse(govern.NotFound, "that is neither a token of this server nor a credential's text, id or name").
			WithHint("`bylaw board credentials` shows the credentials.")
	}
	return revocation, nil
}
