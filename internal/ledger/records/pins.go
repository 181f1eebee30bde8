package records

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"github.com/go-jose/go-jose/v4"
)

// What a pinned key is for. A key counts only for its own purpose.
const (
	PurposeLedger     = "ledger"     // ES256, signs records
	PurposeCheckpoint = "checkpoint" // Ed25519, signs checkpoints
	PurposeIssuer     = "issuer"     // Ed25519, signs attestation artifacts and bundles
)

// maxPinsSize bounds a key file, in bytes.
const maxPinsSize = 1 << 20

// Pins is what an auditor takes from the company once and keeps: a JWKS with
// extra members that say which ledger it is and where it is anchored.
type Pins struct {
	Keys     []PinnedKey `json:"keys"`
	LedgerID string      `json:"ledger_id"`
	// FoundingHash is the hash of the last of the first FoundingRecords records.
	// Through the chain it fixes the first policy and the first board.
	FoundingRecords int64  `json:"founding_records"`
	FoundingHash    string `json:"founding_hash"`
	ChainID         uint64 `json:"chain_id,omitzero"`
	AnchorAddress   string `json:"anchor_address,omitzero"`
	// TimestampRoots are the certificates, in PEM, that a timestamp must chain to.
	TimestampRoots []string `json:"timestamp_roots,omitempty"`
}

// PinnedKey is a public key, written as a JWK with its purpose under "name".
type PinnedKey struct {
	Purpose string
	Key     crypto.PublicKey
}

// MarshalJSON writes the key as a JWK whose kid is its thumbprint.
func (k PinnedKey) MarshalJSON() ([]byte, error) {
	kid, err := Thumbprint(k.Key)
	if err != nil {
		return nil, err
	}
	key := jose.JSONWebKey{Key: k.Key, KeyID: kid, Use: "sig"}
	if !key.IsPublic() {
		return nil, fmt.Errorf("the %s key is not a public key", k.Purpose)
	}
	members, err := key.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Name    string         `json:"name"`
		Members jsontext.Value `json:",embed"`
	}{k.Purpose, members})
}

// UnmarshalJSON reads a JWK. Its kid is ignored: a key's id is its thumbprint.
func (k *PinnedKey) UnmarshalJSON(text []byte) error {
	var named struct {
		Name string `json:"name"`
	}
	var key jose.JSONWebKey
	if err := errors.Join(json.Unmarshal(text, &named), key.UnmarshalJSON(text)); err != nil {
		return err
	}
	if !key.IsPublic() {
		return errors.New("it is not a public key")
	}
	k.Purpose, k.Key = named.Name, key.Key
	return nil
}

// ReadPins reads what `bylaw keys` printed.
func ReadPins(r io.Reader) (*Pins, error) {
	pins := new(Pins)
	if err := json.UnmarshalRead(io.LimitReader(Text(r), maxPinsSize), pins); err != nil {
		return nil, fmt.Errorf("not a JSON key set: %w", plainError(err))
	}
	if len(pins.LedgerKeys()) == 0 || pins.LedgerID == "" || pins.FoundingHash == "" || pins.FoundingRecords < 1 {
		return nil, errors.New("it lacks a ledger key, ledger_id, founding_records or founding_hash; `bylaw keys` prints them all")
	}
	return pins, nil
}

// LedgerKeys returns the keys that may sign the ledger's first record.
func (p *Pins) LedgerKeys() []*ecdsa.PublicKey {
	return keysFor[*ecdsa.PublicKey](p, PurposeLedger)
}

// Ed25519Keys returns the Ed25519 keys pinned for a purpose.
func (p *Pins) Ed25519Keys(purpose string) []ed25519.PublicKey {
	return keysFor[ed25519.PublicKey](p, purpose)
}

func keysFor[K any](pins *Pins, purpose string) []K {
	var keys []K
	for _, pinned := range pins.Keys {
		if key, ok := pinned.Key.(K); ok && pinned.Purpose == purpose {
			keys = append(keys, key)
		}
	}
	return keys
}
