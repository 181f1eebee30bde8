package tokens

import (
	"slices"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

const refreshAudience = "bylaw-refresh"

// Refresh is the content of a refresh token, which stands in for the text of a credential that has none.
type Refresh struct {
	Credential string
	// Generation counts the credential's refresh tokens.
	Generation int
	ExpiresAt  time.Time
}

// KeylessID returns the id of a credential that no text can be exchanged for.
func KeylessID(name string) string { return Credentials.NamedID("keyless", name) }

// GrantWithRefresh returns a token for a credential's seat, which becomes the caller, and a refresh token.
func (i *Issuer) GrantWithRefresh(c *govern.Call, refresh Refresh) (Grant, string, error) {
	grant, err := i.grantFor(c, refresh.Credential)
	if err != nil {
		return Grant{}, "", err
	}
	claims := NewClaims(authority.Seat(grant.Seat), c.Now, refresh.ExpiresAt.Sub(c.Now))
	claims.Audience, claims.Credential, claims.ID = jwt.ClaimStrings{refreshAudience}, refresh.Credential, strconv.Itoa(refresh.Generation)
	token, err := i.Sign(claims)
	return grant, token, err
}

// CheckRefresh returns the content of a refresh token that has neither expired nor been revoked.
func (i *Issuer) CheckRefresh(tx *store.Tx, token string) (Refresh, error) {
	claims, err := i.check(tx, token, refreshAudience)
	if err != nil {
		return Refresh{}, err
	}
	generation, err := strconv.Atoi(claims.ID)
	if err != nil {
		return Refresh{}, refuse("the token was made for something else")
	}
	return Refresh{claims.Credential, generation, claims.ExpiresAt.Time}, nil
}

// CredentialOf returns the id of the credential that got a token, if this server signed it, however long ago.
func (i *Issuer) CredentialOf(token string) (id string, isRefresh bool) {
	claims, err := i.parse(token)
	if err != nil {
		return "", false
	}
	return claims.Credential, slices.Contains(claims.Audience, refreshAudience)
}
