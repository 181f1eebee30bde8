package records

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/big"
)

// Errors that a record's signature can have.
var (
	ErrUnsigned     = errors.New("it has no signature")
	ErrBadSignature = errors.New("its signature does not match its contents")
)

// VerifyRecord checks the signature of one record, given as the canonical bytes
// that were stored, and returns it decoded.
func VerifyRecord(key *ecdsa.PublicKey, sealed []byte) (*Record, error) {
	record := new(Record)
	if err := json.Unmarshal(sealed, record); err != nil {
		return nil, fmt.Errorf("it is not a record: %w", err)
	}
	if err := checkSeal(key, record, sealed); err != nil {
		return nil, err
	}
	return record, nil
}

// checkSeal verifies the signature of record, which was decoded from sealed.
func checkSeal(key *ecdsa.PublicKey, record *Record, sealed []byte) error {
	if record.Signature == "" {
		return ErrUnsigned
	}
	member := []byte(`"signature":"` + record.Signature + `",`)
	at := bytes.LastIndex(sealed, member)
	if at < 0 || record.SigAlg != "ES256" {
		return ErrBadSignature
	}
	hash := sha256.New()
	hash.Write(sealed[:at])
	hash.Write(sealed[at+len(member):])
	if !VerifyES256(key, hash.Sum(nil), record.Signature) {
		return ErrBadSignature
	}
	return nil
}

// VerifyES256 reports whether signature, r‖s in base64url, signs a SHA-256 digest.
func VerifyES256(key *ecdsa.PublicKey, digest []byte, signature string) bool {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(signature)
	if err != nil || len(raw) != 64 {
		return false
	}
	return ecdsa.Verify(key, digest, new(big.Int).SetBytes(raw[:32]), new(big.Int).SetBytes(raw[32:]))
}
