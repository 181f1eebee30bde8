package card

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/json/v2"
	"errors"

	"github.com/go-jose/go-jose/v4"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

const minRSABits = 2048

// KeySet is a JWKS.
type KeySet struct {
	Keys []policy.PublicKey `json:"keys"`
}

// ParseKey reads a public JWK that can verify cards. Its error never quotes the key.
func ParseKey(text []byte) (key policy.PublicKey, err error) {
	var jwk jose.JSONWebKey
	switch {
	case jwk.UnmarshalJSON(text) != nil || json.Unmarshal(text, &key) != nil:
		return key, errors.New("is not a JWK")
	case !jwk.IsPublic():
		return policy.PublicKey{}, errors.New("is a private or shared key; give only the public one")
	case algorithmOf(jwk.Key) == "":
		return key, errors.New("must be RSA of 2048 bits or more, P-256 or Ed25519")
	}
	return key, nil
}

// usable returns the key in a JWK, and the one algorithm that it may be used with, if any.
func usable(key policy.PublicKey) (crypto.PublicKey, jose.SignatureAlgorithm) {
	var jwk jose.JSONWebKey
	if text, err := json.Marshal(key); err != nil || jwk.UnmarshalJSON(text) != nil {
		return nil, ""
	}
	return jwk.Key, algorithmOf(jwk.Key)
}

func algorithmOf(key crypto.PublicKey) jose.SignatureAlgorithm {
	switch key := key.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() >= minRSABits {
			return jose.RS256
		}
	case *ecdsa.PublicKey:
		if key.Curve == elliptic.P256() {
			return jose.ES256
		}
	case ed25519.PublicKey:
		return jose.EdDSA
	}
	return ""
}

// Signer signs cards, mandates and certifications with one key.
type Signer struct {
	// Public is the key as a JWK, whose kid is its thumbprint.
	Public policy.PublicKey
	key    crypto.Signer
}

// NewSigner takes an RSA, P-256 or Ed25519 key.
func NewSigner(key crypto.Signer) (*Signer, error) {
	kid, err := records.Thumbprint(key.Public())
	if err != nil {
		return nil, err
	}
	text, err := jose.JSONWebKey{Key: key.Public(), KeyID: kid, Use: "sig", Algorithm: string(algorithmOf(key.Public()))}.MarshalJSON()
	if err != nil {
		return nil, err
	}
	public, err := ParseKey(text)
	if err != nil {
		return nil, errors.New("the key that signs cards " + err.Error())
	}
	return &Signer{Public: public, key: key}, nil
}

// SignStatement returns a compact JWS of a value. Its typ says what it is, so that
// one kind of statement cannot pass for another.
func (s *Signer) SignStatement(typ string, statement any) (string, error) {
	payload, err := canon.Marshal(statement)
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(
		jose.SigningKey{Algorithm: jose.SignatureAlgorithm(s.Public.Alg), Key: jose.JSONWebKey{Key: s.key, KeyID: s.Public.Kid}},
		new(jose.SignerOptions).WithType(jose.ContentType(typ)))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// OpenStatement reads a compact JWS into statement, and reports whether it has that typ and one of the keys signed it.
func OpenStatement(compact, typ string, keys []policy.PublicKey, statement any) bool {
	for _, jwk := range keys {
		key, algorithm := usable(jwk)
		signed, err := jose.ParseSignedCompact(compact, []jose.SignatureAlgorithm{algorithm})
		if algorithm == "" || err != nil || signed.Signatures[0].Protected.ExtraHeaders[jose.HeaderType] != typ {
			continue
		}
		if payload, err := signed.Verify(key); err == nil {
			return json.Unmarshal(payload, statement) == nil
		}
	}
	return false
}
