package authority

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// KeyRotation hands the ledger on to a new key. The old key signs the record
// that holds it, and the new key signs Proof, so each vouches for the other.
type KeyRotation struct {
	// Number counts the ledger's keys from 1, and is the new key's.
	Number int               `json:"number"`
	From   records.PinnedKey `json:"from"`
	To     records.PinnedKey `json:"to"`
	// Policy is the digest of the policy in force. With it, a server has no need
	// to trust anything that a retired key signed.
	Policy string `json:"policy"`
	Proof  string `json:"proof"`
}

// Kind implements Evidence.
func (KeyRotation) Kind() string { return "key_rotation" }

// NewKeyRotation returns the rotation from one key to the next, signed by the next.
func NewKeyRotation(ledgerID, policyDigest string, number int, from *ecdsa.PublicKey, to *records.Signer) (KeyRotation, error) {
	r := KeyRotation{
		Number: number, Policy: policyDigest,
		From: records.PinnedKey{Purpose: records.PurposeLedger, Key: from}, To: records.PinnedKey{Purpose: records.PurposeLedger, Key: to.Public()},
	}
	message, err := r.message(ledgerID)
	if err == nil {
		r.Proof, err = to.Sign(message)
	}
	return r, err
}

func (r KeyRotation) message(ledgerID string) ([]byte, error) {
	from, fromErr := records.Thumbprint(r.From.Key)
	to, toErr := records.Thumbprint(r.To.Key)
	return fmt.Appendf(nil, "bylaw key rotation\nLedger: %s\nNumber: %d\nFrom: %s\nTo: %s\nPolicy: %s", ledgerID, r.Number, from, to, r.Policy),
		errors.Join(fromErr, toErr)
}

// Open checks the new key's signature, and returns both keys.
func (r KeyRotation) Open(ledgerID string) (from, to *ecdsa.PublicKey, err error) {
	from, _ = r.From.Key.(*ecdsa.PublicKey)
	to, _ = r.To.Key.(*ecdsa.PublicKey)
	if from == nil || to == nil {
		return nil, nil, errors.New("its rotation does not name two ES256 keys")
	}
	message, err := r.message(ledgerID)
	if digest := sha256.Sum256(message); err != nil || !records.VerifyES256(to, digest[:], r.Proof) {
		return nil, nil, errors.New("the new key did not sign its rotation")
	}
	return from, to, nil
}
