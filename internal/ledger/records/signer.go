package records

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

var (
	curveOrder     = elliptic.P256().Params().N
	halfCurveOrder = new(big.Int).Rsh(curveOrder, 1)
)

// Signer signs records with ES256. It is safe for concurrent use.
type Signer struct {
	key *ecdsa.PrivateKey
	kid string
}

// NewSigner returns a signer for a P-256 key.
func NewSigner(key *ecdsa.PrivateKey) (*Signer, error) {
	if key.Curve != elliptic.P256() {
		return nil, errors.New("a ledger key must be on the curve P-256")
	}
	kid, err := Thumbprint(&key.PublicKey)
	return &Signer{key: key, kid: kid}, err
}

// Thumbprint returns a public key's RFC 7638 thumbprint, which is its key id.
func Thumbprint(key crypto.PublicKey) (string, error) {
	sum, err := (&jose.JSONWebKey{Key: key}).Thumbprint(crypto.SHA256)
	return base64.RawURLEncoding.EncodeToString(sum), err
}

// KID returns the id that the signer's records carry.
func (s *Signer) KID() string { return s.kid }

// Public returns the key that verifies the signer's records.
func (s *Signer) Public() *ecdsa.PublicKey { return &s.key.PublicKey }

// Sign returns the low-S ES256 signature of message, as r‖s in base64url.
func (s *Signer) Sign(message []byte) (string, error) {
	digest := sha256.Sum256(message)
	// With no random source the nonce is RFC 6979's, which is a fifth quicker.
	der, err := s.key.Sign(nil, digest[:], crypto.SHA256)
	if err != nil {
		return "", err
	}
	var r, sigS big.Int
	var pair cryptobyte.String
	if text := cryptobyte.String(der); !text.ReadASN1(&pair, asn1.SEQUENCE) || !pair.ReadASN1Integer(&r) || !pair.ReadASN1Integer(&sigS) {
		return "", errors.New("the signature is not two integers")
	}
	if sigS.Cmp(halfCurveOrder) > 0 {
		sigS.Sub(curveOrder, &sigS)
	}
	var signature [64]byte
	r.FillBytes(signature[:32])
	sigS.FillBytes(signature[32:])
	return base64.RawURLEncoding.EncodeToString(signature[:]), nil
}

// Seal signs the record and returns its canonical bytes, signature included.
func (s *Signer) Seal(record *Record) ([]byte, error) {
	record.SigAlg, record.SignerKID, record.Signature = "ES256", s.kid, ""
	unsigned, err := json.Marshal(record)
	if err != nil {
		return nil, fmt.Errorf("encode record: %w", err)
	}
	if record.Signature, err = s.Sign(unsigned); err != nil {
		return nil, fmt.Errorf("sign record: %w", err)
	}
	// The signature sorts just before signer_kid, and only fixed text follows that.
	at := bytes.LastIndex(unsigned, []byte(`"signer_kid":`))
	sealed := slices.Concat(unsigned[:at], []byte(`"signature":"`+record.Signature+`",`), unsigned[at:])
	if len(sealed) > MaxRecordSize {
		return nil, fmt.Errorf("a record of %d bytes is over the limit of %d", len(sealed), MaxRecordSize)
	}
	return sealed, nil
}
