package oauth

import (
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/web"
)

const (
	// maxWaiting bounds what strangers can put in the board's inbox.
	maxWaiting = 10
	// collectWithin is how long after its proposal's end a sign-in can still be finished.
	collectWithin = 24 * time.Hour
)

// attempt is an authorization request that has been checked.
type attempt struct {
	ClientID    string `json:"client_id"`
	ClientName  string `json:"client_name,omitzero"`
	Origin      string `json:"origin"`
	RedirectURI string `json:"redirect_uri"`
	State       string `json:"state,omitzero"`
	Challenge   string `json:"challenge"`
}

// signIn follows one credential from the request for it to its last refresh token. Its
// ids follow from a secret that only the browser which asked has.
type signIn struct {
	Credential string  `json:"credential"`
	ProposalID string  `json:"proposal_id"`
	Seat       string  `json:"seat"`
	CheckCode  string  `json:"check_code"`
	Attempt    attempt `json:"attempt"`

	CodeHash      string    `json:"code_hash,omitzero"`
	CodeExpiresAt time.Time `json:"code_expires_at,omitzero"`
	// Generation is that of the newest refresh token, and 0 until the code is redeemed.
	Generation int       `json:"generation,omitzero"`
	RotatedAt  time.Time `json:"rotated_at,omitzero"`
	ExpiresAt  time.Time `json:"expires_at"`
}

const signInKind = "oauth_sign_in"

var signIns = store.Table[signIn]{
	Kind: signInKind, Unlisted: true,
	Index: func(s *signIn) store.Meta { return store.Meta{ID: signInID(s.Credential), PurgeAt: s.ExpiresAt} },
}

func signInID(credentialID string) string {
	return (&store.Table[signIn]{Kind: signInKind}).NamedID(credentialID)
}

// findSignIn returns nil for one that has ended.
func findSignIn(tx *store.Tx, credentialID string) (*signIn, error) {
	found, err := signIns.Find(tx, signInID(credentialID))
	if found == nil || !tx.Before(found.ExpiresAt) {
		return nil, err
	}
	return found, nil
}

// consentInput is what members sign.
type consentInput struct {
	Seat      string `json:"seat" max:"32"`
	Origin    string `json:"origin" max:"300"`
	CheckCode string `json:"check_code" max:"16"`
	ClientID  string `json:"client_id" max:"1000"`
	// Name and CredentialID are those of the credential to be made.
	Name         string `json:"credential_name" max:"300"`
	CredentialID string `json:"credential_id" max:"36"`
}

func (in consentInput) evidence() authority.Consent {
	return authority.Consent{Seat: in.Seat, Origin: in.Origin}
}

var consentTool = govern.DefineExamined(govern.Spec{
	Name: policy.ConsentTool, Description: "Give a seat to a client that signs in by OAuth.",
	OnlyFor: &authority.OAuth, Private: true, Explain: explainConsent,
}, func(c *govern.Call, in consentInput) error {
	c.Subject = in.evidence().Subject()
	return nil
}, func(c *govern.Call, in consentInput) (*tokens.Credential, error) {
	c.Prove(in.evidence())
	if err := keepRegistration(c, in.ClientID, time.Time{}); err != nil {
		return nil, err
	}
	return tokens.Create(c, in.CredentialID, in.Seat, in.Name)
})

// Consents is the source of the consent tool, which no list shows, as no agent can call it.
type Consents struct{}

// Lookup implements govern.Source.
func (Consents) Lookup(name string) *govern.Tool {
	if name != policy.ConsentTool {
		return nil
	}
	return consentTool
}

// Tools implements govern.Source.
func (Consents) Tools() []*govern.Tool { return nil }

func isLocal(origin string) bool { return web.IsLoopback(hostOf(origin)) }

func hostOf(origin string) string {
	_, host, _ := strings.Cut(origin, "://")
	return host
}

func explainConsent(arguments, _ jsontext.Value) govern.Meaning {
	var in consentInput
	if json.Unmarshal(arguments, &in) != nil {
		return govern.Meaning{}
	}
	effect := "The client can act as " + in.Seat + " until its credential is revoked. Anyone who can reach bylaw can ask for this, " +
		"so approve only if someone you trust tells you that their sign-in page shows " + in.CheckCode + "."
	if isLocal(in.Origin) {
		effect += " It is a program on that person's own computer, and its name proves nothing."
	}
	return govern.Meaning{Topic: "agent", Headline: govern.Say("Give the seat %s to a client at %s", in.Seat, in.Origin), Effect: effect}
}

// fileConsent stages a sign-in, and the proposal that it waits for.
func fileConsent(c *govern.Call, secret, seat string, asked attempt) error {
	if err := checkRoom(c); err != nil {
		return err
	}
	random := rand.Text()
	pending := &signIn{Credential: tokens.KeylessID(secret), Seat: seat, CheckCode: random[:4] + "-" + random[4:8], Attempt: asked}
	host := (&url.URL{Host: hostOf(asked.Origin)}).Hostname()
	arguments, err := json.Marshal(consentInput{
		Seat: seat, Origin: asked.Origin, CheckCode: pending.CheckCode, ClientID: asked.ClientID,
		Name: strings.ToLower("oauth-" + host + "-" + pending.CheckCode), CredentialID: pending.Credential,
	})
	if err != nil {
		return err
	}
	c.SetCaller(authority.OAuth)
	action, err := c.Preview(c.Catalogue().Parse(policy.ConsentTool, arguments))
	if err != nil {
		c.SetCaller(authority.Anonymous) // whose refusals cannot fill the ledger
		return err
	}
	// A stranger's words stay out of the title, which agents and chats are shown.
	filing := board.Filing{Title: "A client asks to sign in by OAuth"}
	if asked.ClientName != "" {
		filing.Rationale = "It calls itself: " + asked.ClientName
	}
	proposal, err := board.File(c, action, filing)
	if err != nil {
		return err
	}
	pending.ProposalID, pending.ExpiresAt = proposal.ID, proposal.ExpiresAt.Add(collectWithin)
	if err := keepRegistration(c, asked.ClientID, pending.ExpiresAt); err != nil {
		return err
	}
	return signIns.Put(c.Tx, pending)
}

func checkRoom(c *govern.Call) error {
	if err := takeTurn(c); err != nil {
		return err
	}
	waiting, err := board.Proposals.All(c.Tx, store.Query{States: store.In(lifecycle.ProposalPending), Owner: authority.OAuth.String()})
	if err != nil {
		return err
	}
	if len(slices.DeleteFunc(waiting, func(p *board.Proposal) bool { return !c.Now.Before(p.ExpiresAt) })) >= maxWaiting {
		return govern.Refuse(govern.RateLimited, "%d sign-ins already wait for the board: ask a member to decide or withdraw them", maxWaiting)
	}
	return nil
}
