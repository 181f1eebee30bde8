package tokens

import (
	"context"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/store"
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

// Revocation says what was revoked.
type Revocation struct {
	Tokens      int           `json:"tokens"`
	Credentials []*Credential `json:"credentials"`
}

// Revoke ends a token, or the credentials with this text, id or name, and all
// tokens that stem from them. It binds every replica at once.
func (i *Issuer) Revoke(ctx context.Context, engine *govern.Engine, by authority.Agent, what string) (Revocation, error) {
	what = strings.TrimSpace(what)
	return govern.Do(ctx, engine, by, "token_revoke", func(c *govern.Call) (Revocation, error) {
		c.Record.EventType = "REVOCATION"
		if claims, err := i.parse(what); err == nil {
			return Revocation{Tokens: 1}, revokedTokens.Put(c.Tx, &revokedToken{ID: tokenID(what), ExpiresAt: claims.ExpiresAt.Time})
		}
		all, err := Credentials.All(c.Tx, store.Query{})
		if err != nil {
			return Revocation{}, err
		}
		var revocation Revocation
		for _, credential := range all {
			if what != credential.ID && what != credential.Name && Credentials.NamedID(what) != credential.ID {
				continue
			}
			credential.State = Revoked
			c.About(credential.ID)
			if err := Credentials.Put(c.Tx, credential); err != nil {
				return Revocation{}, err
			}
			revocation.Credentials = append(revocation.Credentials, credential)
		}
		if revocation.Credentials == nil {
			return revocation, govern.Refuse(govern.NotFound, "that is neither a token of this server nor a credential's text, id or name").
				WithHint("`bylaw token list` shows the credentials.")
		}
		return revocation, nil
	})
}
