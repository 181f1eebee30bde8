package hiring

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// CardInput names a foreign card.
type CardInput struct {
	Card args.Free `json:"card,omitzero" max:"65536" doc:"The signed Agent Card. Give this or url."`
	URL  string    `json:"url,omitzero" max:"2000" doc:"The agent's address, or that of its card, on a host that the policy lists."`
}

// Validate requires one of the two.
func (in *CardInput) Validate() error {
	if in.Card.IsZero() == (in.URL == "") {
		return errors.New("give either card or url")
	}
	return nil
}

// discover returns the card's text, fetching it if need be.
func (in CardInput) discover(c *govern.Call) ([]byte, error) {
	if in.URL == "" {
		return in.Card, nil
	}
	address, err := listed(c.Policy.Hiring, in.URL)
	if err != nil {
		return nil, err
	}
	text, err := govern.Once(c, "card "+in.URL, func(ctx context.Context) ([]byte, error) { return fetchCard(ctx, address) })
	switch {
	case err == nil:
		return text, nil
	case c.Unattended: // an approval is not thrown away because the agent is down for a moment
		return nil, govern.Refuse(govern.Busy, "url: %v", err)
	}
	return nil, govern.Refuse(govern.Invalid, "url: %v", err).WithHint("Try again later, or pass the card itself.")
}

// read returns the card, if it has the form of one.
func (in CardInput) read(c *govern.Call) (*card.Card, error) {
	text, err := in.discover(c)
	if err != nil {
		return nil, err
	}
	foreign, err := card.Parse(text)
	if err != nil {
		return nil, govern.Refuse(govern.Invalid, "%v", err)
	}
	if problems := foreign.Problems(); len(problems) > 0 {
		return nil, govern.Refuse(govern.Invalid, "the card cannot be used: %s", strings.Join(problems, "; "))
	}
	return foreign, nil
}

// BoardCertification is the board's own verdict on a card, with the keys that it pinned for that card.
type BoardCertification struct {
	ID string `json:"id"`
	card.Certification
	Agent string             `json:"agent"`
	Keys  []policy.PublicKey `json:"keys"`
}

// Certifications is the board's latest verdict on each card.
var Certifications = store.Table[BoardCertification]{
	Kind: "certification", Governing: true,
	Index: func(b *BoardCertification) store.Meta { return store.Meta{ID: b.ID} },
}

// trust returns the key that signed a card, and its live certifications.
func (o *Office) trust(c *govern.Call, foreign *card.Card) (signer policy.PublicKey, live []card.Certification, err error) {
	keys := append([]policy.PublicKey{o.Signer.Public}, c.Policy.Hiring.TrustedKeys...)
	own, err := Certifications.Cached(c.Tx, Certifications.NamedID(foreign.Hash))
	if err != nil {
		return signer, nil, err
	}
	if own != nil {
		keys, live = append(keys, own.Keys...), append(live, own.Certification)
	}
	if signer, err = foreign.Verify(keys); err != nil {
		return signer, nil, notCertified("%v", err)
	}
	live = append(live, foreign.Certifications(c.Policy.Hiring.Certifiers)...)
	return signer, slices.DeleteFunc(live, func(found card.Certification) bool { return !found.Live(foreign, c.Now) }), nil
}

// asSigned returns the card as a trusted key signed it.
func (o *Office) asSigned(c *govern.Call, foreign *card.Card) (*card.Card, error) {
	signed, _, err := foreign.AsSigned(func(reading *card.Card) (policy.PublicKey, error) {
		signer, _, err := o.trust(c, reading)
		return signer, err
	})
	return signed, err
}

// certified returns the certification that lets a card be hired for a skill, and has it hold at the commit.
func (o *Office) certified(c *govern.Call, foreign *card.Card, skill string) (card.Certification, error) {
	_, live, err := o.trust(c, foreign)
	if err != nil {
		return card.Certification{}, err
	}
	for _, certification := range live {
		if slices.Contains(certification.Skills, skill) && foreign.Skill(skill) != nil && c.Before(certification.ExpiresAt) {
			return certification, nil
		}
	}
	return card.Certification{}, notCertified("no live certification covers this skill of card %s", foreign.Hash)
}

func notCertified(format string, values ...any) error {
	return govern.Refuse(govern.NotCertified, format, values...).
		WithHint("card_verify shows what is certified. The integrator asks the board with card_certify.")
}

// Verdict is the result of card_verify. It holds a card's own words only if a trusted key signed them.
type Verdict struct {
	Valid          bool                 `json:"valid"`
	Errors         []string             `json:"errors"`
	CardHash       string               `json:"card_hash,omitzero"`
	Name           string               `json:"name,omitzero"`
	Skills         []policy.CardSkill   `json:"skills,omitempty"`
	SignedBy       string               `json:"signed_by,omitzero"`
	Certifications []card.Certification `json:"certifications,omitempty"`
}

// Judge checks a card's form, and has verify check its signature.
func Judge(text []byte, verify func(*card.Card) (policy.PublicKey, error)) *Verdict {
	foreign, err := card.Parse(text)
	if err != nil {
		return &Verdict{Errors: []string{err.Error()}}
	}
	foreign, signer, err := foreign.AsSigned(verify)
	verdict := &Verdict{CardHash: foreign.Hash, Errors: foreign.Problems()}
	if err != nil {
		verdict.Errors = append(verdict.Errors, err.Error())
	}
	verdict.Valid = len(verdict.Errors) == 0
	if verdict.Valid {
		verdict.Name, verdict.Skills, verdict.SignedBy = foreign.Name, foreign.Skills, signer.Kid
	}
	return verdict
}

func (o *Office) verifyCard(c *govern.Call, in CardInput) (*Verdict, error) {
	text, err := in.discover(c)
	if err != nil {
		return nil, err
	}
	var live []card.Certification
	verdict := Judge(text, func(foreign *card.Card) (signer policy.PublicKey, distrust error) {
		signer, live, err = o.trust(c, foreign)
		if refusal := govern.AsRefusal(err); refusal != nil {
			distrust, err = errors.New(refusal.Reason), nil
		}
		return signer, distrust
	})
	verdict.Certifications = live
	return verdict, err
}

// CertifyInput is the input of card_certify.
type CertifyInput struct {
	CardInput
	Keys      []args.Free `json:"keys" max:"8" doc:"Public JWKs of the agent's maker, got some other way than from the card. One must have signed it."`
	Skills    []string    `json:"skills" max:"100" doc:"The ids of the card's skills that may be hired."`
	ExpiresAt time.Time   `json:"expires_at"`
}

// Validate refuses a private key before anything is stored.
func (in *CertifyInput) Validate() error {
	if len(in.Keys) == 0 || len(in.Skills) == 0 {
		return errors.New("keys and skills each need at least one entry")
	}
	if err := in.CardInput.Validate(); err != nil {
		return err
	}
	_, err := in.publicKeys()
	return err
}

func (in *CertifyInput) publicKeys() (keys []policy.PublicKey, err error) {
	for i, text := range in.Keys {
		key, err := card.ParseKey(text)
		if err != nil {
			return nil, fmt.Errorf("keys[%d]: %w", i, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// certifiedCard is what members see, and sign, of a card that they certify.
type certifiedCard struct {
	CardHash    string               `json:"card_hash"`
	Name        string               `json:"name"`
	Description string               `json:"description"`
	Provider    *a2a.AgentProvider   `json:"provider,omitzero"`
	Endpoints   []a2a.AgentInterface `json:"endpoints"`
	Skills      []*policy.CardSkill  `json:"skills"`
	Prices      jsontext.Value       `json:"prices,omitzero"`
}

func examineCertification(c *govern.Call, in CertifyInput) (*BoardCertification, authority.Certification, error) {
	var none authority.Certification
	if !c.Before(in.ExpiresAt) {
		return nil, none, govern.Refuse(govern.Invalid, "expires_at: must be in the future")
	}
	foreign, err := in.read(c)
	if err != nil {
		return nil, none, err
	}
	keys, _ := in.publicKeys() // Validate has read them
	foreign, _, err = foreign.AsSigned(func(reading *card.Card) (policy.PublicKey, error) { return reading.Verify(keys) })
	if err != nil {
		return nil, none, govern.Refuse(govern.Invalid, "keys: %v", err)
	}
	shown := certifiedCard{
		CardHash: foreign.Hash, Name: foreign.Name, Description: foreign.Description, Provider: foreign.Provider,
		Endpoints: foreign.Endpoints(), Prices: foreign.Prices(),
	}
	evidence := authority.Certification{CardHash: foreign.Hash, ExpiresAt: in.ExpiresAt.Truncate(time.Second)}
	for _, id := range in.Skills {
		if foreign.Skill(id) == nil {
			return nil, none, govern.Refuse(govern.Invalid, "skills: the card has no skill with the id %.64q", id)
		}
		shown.Skills, evidence.SkillHashes = append(shown.Skills, foreign.Skill(id)), append(evidence.SkillHashes, authority.SkillHash(id))
	}
	c.Subject = evidence.Subject()
	return &BoardCertification{
		ID: Certifications.NamedID(foreign.Hash), Agent: foreign.Name, Keys: keys,
		Certification: card.Certification{Verdict: card.Certified, CardHash: foreign.Hash, Skills: in.Skills, ExpiresAt: evidence.ExpiresAt},
	}, evidence, c.SetSignedContext(shown)
}

func certify(c *govern.Call, in CertifyInput) (*BoardCertification, error) {
	certification, evidence, err := examineCertification(c, in)
	if err != nil {
		return nil, err
	}
	c.About(certification.ID)
	c.Prove(evidence)
	return certification, Certifications.Put(c.Tx, certification)
}
