package card

import (
	"encoding/json/v2"
	"maps"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

const (
	// CertificationURI names the extension in which a card carries a certifier's verdict.
	CertificationURI = "urn:bylaw:a2a:certification:1"
	// Certified is the one verdict that allows a hire.
	Certified = "CERTIFIED"

	certificationType = "bylaw-certification"
	maxCertifications = 8
)

// Certification is a verdict on some skills of one card.
type Certification struct {
	Verdict   string    `json:"verdict"`
	CardHash  string    `json:"card_hash"`
	Skills    []string  `json:"skills"`
	ExpiresAt time.Time `json:"expires_at"`
	// Certifier is the name under which the policy trusts whoever signed it. It is empty for the board's own.
	Certifier string `json:"certifier,omitzero"`
}

// Live reports whether the certification is valid for a card at a time.
func (c Certification) Live(card *Card, now time.Time) bool {
	return c.Verdict == Certified && c.CardHash == card.Hash && now.Before(c.ExpiresAt)
}

type carried struct {
	JWS string `json:"jws"`
}

// Certify returns the extension that carries a certifier's verdict.
func (s *Signer) Certify(certification Certification) (Extension, error) {
	signed, err := s.SignStatement(certificationType, certification)
	if err != nil {
		return Extension{}, err
	}
	params, err := json.Marshal(carried{signed})
	return Extension{URI: CertificationURI, Params: params}, err
}

// Certifications returns those in the card that one of the certifiers signed, live or not.
func (c *Card) Certifications(certifiers map[string][]policy.PublicKey) (signed []Certification) {
	all := c.params(CertificationURI)
	for _, params := range all[:min(len(all), maxCertifications)] {
		var found carried
		if json.Unmarshal(params, &found) != nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(certifiers)) {
			var certification Certification
			if OpenStatement(found.JWS, certificationType, certifiers[name], &certification) {
				certification.Certifier = name
				signed = append(signed, certification)
			}
		}
	}
	return signed
}
