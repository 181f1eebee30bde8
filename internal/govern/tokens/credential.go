package tokens

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// CredentialPrefix starts every credential.
const CredentialPrefix = "bylaw_key_" //nolint:gosec // only a prefix

// maxNameLength bounds a name, which every record of the credential's calls repeats.
const maxNameLength = 300

// The states of a credential.
const (
	Active  = "active"
	Revoked = "revoked"
)

// Credential lets a connected agent get its seat's tokens until it is revoked.
// Its id is a hash of its text, which is kept nowhere.
type Credential struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Seat      string    `json:"seat"`
	State     string    `json:"state"`
	CreatedAt time.Time `json:"created_at"`
	// Voided is set if it ended with all the others after a restore, and so is under no suspicion.
	Voided bool `json:"voided,omitzero"`
}

// Credentials is every credential.
var Credentials = store.Table[Credential]{
	Kind: "credential", States: []string{Active, Revoked}, Governing: true,
	Index: func(c *Credential) store.Meta { return store.Meta{ID: c.ID, State: c.State, Owner: c.Seat} },
}

// CredentialName implements govern.Authenticator.
func (*Issuer) CredentialName(tx *store.Tx, origin []string) (string, error) {
	for _, id := range origin {
		credential, err := Credentials.Cached(tx, id)
		if err != nil {
			return "", err
		} else if credential != nil {
			return credential.Name, nil
		}
	}
	return "", nil
}

// Grant is a token and when it ends.
type Grant struct {
	Token     string    `json:"token"`
	Seat      string    `json:"seat,omitzero"`
	ExpiresAt time.Time `json:"expires_at"`
	// ExpiresIn, in seconds, spares a client from trusting its own clock.
	ExpiresIn int64 `json:"expires_in"`
}

// Issue returns a token that the operator asked for, on the record.
func (i *Issuer) Issue(ctx context.Context, engine *govern.Engine, seat string, ttl time.Duration) (Grant, error) {
	return govern.Do(ctx, engine, authority.Operator, "token_issue", func(c *govern.Call) (Grant, error) {
		return i.grant(c, seat, "", ttl)
	})
}

// Exchange returns a token for a credential's seat, on the record.
func (i *Issuer) Exchange(ctx context.Context, engine *govern.Engine, key string) (Grant, error) {
	return govern.Do(ctx, engine, authority.Anonymous, "token_renew", func(c *govern.Call) (Grant, error) {
		return i.grantFor(c, Credentials.NamedID(key))
	})
}

func (i *Issuer) grantFor(c *govern.Call, credentialID string) (Grant, error) {
	credential, err := Credentials.Find(c.Tx, credentialID)
	if err != nil {
		return Grant{}, err
	}
	if credential == nil || credential.State != Active {
		return Grant{}, govern.Refuse(govern.Unauthenticated, "the credential is unknown or revoked").
			WithHint("An operator makes a new one with `bylaw connect`.")
	}
	c.SetCaller(authority.Seat(credential.Seat))
	c.SetPerson(records.Person{Who: credential.Name})
	if err := c.CheckTokenRate(); err != nil {
		return Grant{}, err
	}
	c.About(credential.ID)
	return i.grant(c, credential.Seat, credential.ID, i.TTL)
}

// Issued is the evidence of whom a token or credential was made for.
type Issued struct {
	Seat      string    `json:"seat"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Kind implements authority.Evidence.
func (Issued) Kind() string { return "issued" }

func (i *Issuer) grant(c *govern.Call, seat, credentialID string, ttl time.Duration) (Grant, error) {
	if err := requireSeat(c, seat); err != nil {
		return Grant{}, err
	}
	claims := NewClaims(authority.Seat(seat), c.Now, ttl)
	claims.Credential = credentialID
	token, err := i.Sign(claims)
	if err != nil {
		return Grant{}, govern.Refuse(govern.Invalid, "%v", err)
	}
	expires := claims.ExpiresAt.UTC()
	c.Prove(Issued{Seat: seat, ExpiresAt: expires})
	return Grant{Token: token, Seat: seat, ExpiresAt: expires, ExpiresIn: int64(ttl.Seconds())}, nil
}

func newKey() string { return CredentialPrefix + rand.Text() + rand.Text() }

// Connect makes a credential for a seat, and returns it with its text.
func Connect(ctx context.Context, engine *govern.Engine, seat, name string) (*Credential, string, error) {
	key := newKey()
	credential, err := govern.Do(ctx, engine, authority.Operator, "credential_create", func(c *govern.Call) (*Credential, error) {
		return Create(c, Credentials.NamedID(key), seat, name)
	})
	return credential, key, err
}

// Create stages a credential.
func Create(c *govern.Call, id, seat, name string) (*Credential, error) {
	if err := requireSeat(c, seat); err != nil {
		return nil, err
	}
	if len(name) > maxNameLength {
		return nil, govern.Refuse(govern.Invalid, "a credential's name has at most %d bytes", maxNameLength)
	}
	credential := &Credential{ID: id, Name: name, Seat: seat, State: Active, CreatedAt: c.Now}
	c.About(credential.ID)
	c.Prove(Issued{Seat: seat})
	return credential, Credentials.Put(c.Tx, credential)
}

func requireSeat(c *govern.Call, seat string) error {
	if c.Policy.HasSeat(seat) {
		return nil
	}
	return govern.Refuse(govern.NotFound, "the policy has no seat %.64q", seat).
		WithHint("The seats are %s and board.", strings.Join(slices.Sorted(maps.Keys(c.Policy.Seats)), ", "))
}
