package drive

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Passkey stands in for a browser and its authenticator.
type Passkey struct {
	policy.Passkey
	key ed25519.PrivateKey
}

var encode = base64.RawURLEncoding.EncodeToString

// NewPasskey makes a passkey for a console on localhost.
func NewPasskey() (Passkey, error) {
	public, key, err := ed25519.GenerateKey(nil)
	// A COSE key in CBOR: type OKP, algorithm EdDSA, curve Ed25519, and 32 bytes.
	cose := append([]byte{0xa4, 0x01, 0x01, 0x03, 0x27, 0x20, 0x06, 0x21, 0x58, 0x20}, public...)
	return Passkey{policy.Passkey{ID: encode(public), PublicKey: encode(cose), RPID: "localhost", Origin: "http://localhost:3031"}, key}, err
}

// Sign returns the assertion over a text, by a user who is present and verified.
func (p Passkey) Sign(text string) authority.Assertion {
	client := fmt.Appendf(nil, `{"type":"webauthn.get","challenge":%q,"origin":%q}`, encode([]byte(text)), p.Origin)
	site, clientHash := sha256.Sum256([]byte(p.RPID)), sha256.Sum256(client)
	data := append(site[:], 0b101, 0, 0, 0, 0)
	signature := ed25519.Sign(p.key, slices.Concat(data, clientHash[:]))
	return authority.Assertion{CredentialID: p.ID, ClientData: encode(client), AuthenticatorData: encode(data), Signature: encode(signature)}
}
