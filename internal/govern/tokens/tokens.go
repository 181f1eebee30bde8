// Package tokens issues and checks what callers identify themselves with: short
// seat tokens, the long-lived credentials that get them, and members' sessions.
package tokens

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

const (
	seatAudience    = "bylaw"
	sessionAudience = "bylaw-board"
	// clockLeeway is how far ahead an issuer's clock may be. Expiry gets none.
	clockLeeway     = time.Minute
	maxTokenLength  = 4096
	maxRunLength    = 64
	minSecretLength = 32
)

// Issuer signs and checks tokens. It implements govern.Authenticator.
type Issuer struct {
	// Secret is what each seat's secret is derived from, unless SEAT_SECRET_<SEAT> is set.
	Secret []byte
	Getenv func(string) string
	// TTL is the life of a token that a credential gets.
	TTL time.Duration
}

// Claims is the content of a token.
type Claims struct {
	jwt.RegisteredClaims
	// Credential is the id of the credential that got the token. Revoking that ends the token.
	Credential string `json:"cred,omitempty"`
	// Origin holds the ids of the tokens and credential that a sub-agent's token stems from.
	// Revoking any of them ends it, so a thief cannot outlast a revocation by delegating.
	Origin []string `json:"via,omitempty"`
	// Delegation makes the token a sub-agent's.
	Delegation string `json:"dlg,omitempty"`
	// Keys are the fingerprints of a member's keys at signing in. The session ends when one leaves the board.
	Keys []string `json:"keys,omitempty"`
	// Run is the id of the run that the token was made for, which the records of its calls name.
	Run string `json:"run,omitempty"`

	// who is the name of the credential in Origin, once the token is checked.
	who string
}

// NewClaims returns the claims of a token for a seat or a sub-agent.
func NewClaims(agent authority.Agent, issued time.Time, ttl time.Duration) Claims {
	return Claims{Delegation: agent.Delegation, RegisteredClaims: jwt.RegisteredClaims{
		Subject: agent.Name, Audience: jwt.ClaimStrings{seatAudience}, ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(issued), ExpiresAt: jwt.NewNumericDate(issued.Add(ttl + time.Second - 1)),
	}}
}

// Sign returns the token. Equal claims give the same token.
func (i *Issuer) Sign(claims Claims) (string, error) {
	secret, err := i.secretOf(claims)
	if err != nil {
		return "", err
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(secret)
}

// Session returns a token that lets a member or the operator read on the bridge, and do nothing else.
func (i *Issuer) Session(who authority.Agent, issued time.Time, ttl time.Duration, keys ...string) (string, error) {
	claims := NewClaims(who, issued, ttl)
	claims.Subject, claims.Audience, claims.Keys = who.URN(), jwt.ClaimStrings{sessionAudience}, keys
	return i.Sign(claims)
}

func (i *Issuer) secretOf(claims Claims) ([]byte, error) {
	if len(claims.Audience) == 1 && claims.Audience[0] == sessionAudience {
		return hkdf.Expand(sha256.New, i.Secret, "board session", sha256.Size)
	}
	variable := "SEAT_SECRET_" + strings.ToUpper(strings.ReplaceAll(claims.Subject, "-", "_"))
	secret := i.Getenv(variable)
	switch {
	case secret == "":
		return hkdf.Expand(sha256.New, i.Secret, "seat "+claims.Subject, sha256.Size)
	case len(secret) < minSecretLength:
		return nil, fmt.Errorf("%s must have at least %d characters", variable, minSecretLength)
	}
	return []byte(secret), nil
}

// CheckSecrets reports a seat whose own secret is unusable.
func (i *Issuer) CheckSecrets(seats ...string) error {
	for _, seat := range seats {
		if _, err := i.secretOf(Claims{Subject: seat}); err != nil {
			return err
		}
	}
	return nil
}

// Authenticate returns the agent whose seat token this is.
func (i *Issuer) Authenticate(tx *store.Tx, token string) (govern.Identity, error) {
	claims, err := i.check(tx, token, seatAudience)
	if err != nil {
		return govern.Identity{}, err
	}
	agent := authority.Agent{Kind: authority.KindSeat, Name: claims.Subject, Delegation: claims.Delegation}
	return govern.Identity{Agent: agent, Origin: claims.Origin, Who: claims.who, Run: claims.Run}, nil
}

// ResumeSession makes a session's holder the caller of a view.
func (i *Issuer) ResumeSession(view *govern.Call, token string) error {
	holder, err := i.SessionHolder(view, token)
	view.SetCaller(holder)
	return err
}

// SessionHolder returns the member of the present board, or the operator, whose session this is.
func (i *Issuer) SessionHolder(c *govern.Call, token string) (authority.Agent, error) {
	claims, err := i.check(c.Tx, token, sessionAudience)
	if err != nil {
		return authority.Anonymous, err
	}
	who, err := authority.ParseAgent(claims.Subject)
	member, _ := c.Policy.Member(who.Name)
	held := authority.Fingerprints(member)
	onBoard := len(claims.Keys) > 0 && !slices.ContainsFunc(claims.Keys, func(key string) bool { return !slices.Contains(held, key) })
	if err != nil || who != authority.Operator && !onBoard {
		return authority.Anonymous, refuse("the session's key is no longer on the board")
	}
	return who, nil
}

func (i *Issuer) check(tx *store.Tx, token, audience string) (*Claims, error) {
	type key struct{ token, audience string }
	// Only the time needs checking again within an epoch, as a revocation starts a new one.
	claims, err := store.Cached(tx, key{token, audience}, func() (*Claims, error) {
		claims, err := i.parse(token)
		if err != nil {
			return nil, err
		}
		if len(claims.Audience) != 1 || claims.Audience[0] != audience {
			return nil, refuse("the token was made for something else")
		}
		claims.Origin = append(claims.Origin, tokenID(token))
		if claims.Credential != "" {
			claims.Origin = append(claims.Origin, claims.Credential)
		}
		if claims.who, err = i.CredentialName(tx, claims.Origin); err != nil {
			return nil, err
		}
		return claims, checkRevocations(tx, claims)
	})
	if err != nil {
		return nil, err
	}
	ahead := func(date *jwt.NumericDate) bool { return date != nil && date.After(tx.Now.Add(clockLeeway)) }
	switch {
	case !tx.Before(claims.ExpiresAt.Time):
		return nil, refuse("the token has expired")
	case ahead(claims.IssuedAt) || ahead(claims.NotBefore):
		return nil, refuse("the token is not valid yet")
	}
	return claims, nil
}

// parse checks a token's form and signature, and leaves its times to the database's clock.
func (i *Issuer) parse(token string) (*Claims, error) {
	if strings.HasPrefix(token, CredentialPrefix) {
		return nil, refuse("this is a credential, which is good only for getting tokens").
			WithHint("Give it to `bylaw stdio` as BYLAW_SEAT_KEY, or POST it to /token.")
	}
	claims := &Claims{}
	err := errors.New("too long")
	if len(token) <= maxTokenLength {
		_, err = jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return i.secretOf(*claims) },
			jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())
	}
	switch _, isID := store.ParseID(claims.Delegation); {
	case err != nil || claims.Delegation != "" && !isID || len(claims.Run) > maxRunLength:
		return nil, refuse("the token is not one that this server signed")
	case claims.ExpiresAt == nil:
		return nil, refuse("the token has no expiry")
	}
	return claims, nil
}

func refuse(reason string) *govern.Refusal {
	return govern.Refuse(govern.Unauthenticated, "%s", reason).WithHint("Get a new one from whoever connected you.")
}
