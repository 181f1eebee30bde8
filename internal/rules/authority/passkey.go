package authority

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"math/big"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Assertion is a passkey's WebAuthn signature, whose challenge is the signed text
// in UTF-8. Each member is in unpadded base64url.
type Assertion struct {
	CredentialID      string `json:"credential_id" max:"1400"`
	ClientData        string `json:"client_data_json" max:"20000"`
	AuthenticatorData string `json:"authenticator_data" max:"2000"`
	Signature         string `json:"signature" max:"1400"`
}

// The layout of authenticator data (WebAuthn, section 6.1).
const (
	flagsAt        = sha256.Size
	headerSize     = flagsAt + 1 + 4
	credentialAt   = headerSize + 16
	flagPresent    = 1 << 0
	flagVerified   = 1 << 2
	flagCredential = 1 << 6
)

var base64URL = base64.RawURLEncoding.Strict()

// signer returns the member whose passkey signed the text.
func (a Assertion) signer(members []policy.Member, text string) (policy.Member, error) {
	for _, member := range members {
		for _, passkey := range member.Passkeys {
			if passkey.ID != a.CredentialID {
				continue
			}
			if err := a.check(passkey, text); err != nil {
				return policy.Member{}, err
			}
			return member, nil
		}
	}
	return policy.Member{}, errors.New("no member of the board holds this passkey")
}

// check needs no signature counter, as each signed text is good for one use.
func (a Assertion) check(passkey policy.Passkey, text string) error {
	clientData, clientErr := base64URL.DecodeString(a.ClientData)
	data, dataErr := base64URL.DecodeString(a.AuthenticatorData)
	signature, signatureErr := base64URL.DecodeString(a.Signature)
	cose, keyErr := base64URL.DecodeString(passkey.PublicKey)
	if errors.Join(clientErr, dataErr, signatureErr, keyErr) != nil {
		return errors.New("each part of an assertion is unpadded base64url")
	}
	var client struct {
		Type        string `json:"type"`
		Challenge   string `json:"challenge"`
		Origin      string `json:"origin"`
		CrossOrigin bool   `json:"crossOrigin"`
	}
	switch {
	case json.Unmarshal(clientData, &client) != nil || client.Type != "webauthn.get":
		return errors.New("client_data_json is not that of a WebAuthn assertion")
	case client.Challenge != base64URL.EncodeToString([]byte(text)):
		return errors.New("the passkey signed another text")
	case client.Origin != passkey.Origin || client.CrossOrigin:
		return errors.New("the passkey was used on a page other than the one that it was made for")
	}
	if err := checkHeader(data, passkey.RPID); err != nil {
		return err
	}
	verify, err := parseCOSE(cose)
	if err != nil {
		return err
	}
	clientHash := sha256.Sum256(clientData)
	if !verify(slices.Concat(data, clientHash[:]), signature) {
		return errors.New("the passkey's signature is not valid")
	}
	return nil
}

func checkHeader(data []byte, rpID string) error {
	switch site := sha256.Sum256([]byte(rpID)); {
	case len(data) < headerSize || !bytes.HasPrefix(data, site[:]):
		return errors.New("the passkey answered for another site")
	case data[flagsAt]&(flagPresent|flagVerified) != flagPresent|flagVerified:
		return errors.New("the passkey did not check who holds it, by a PIN, a fingerprint or a face")
	}
	return nil
}

// NewPasskey reads a new credential from the authenticator data of its registration, in base64url.
func NewPasskey(authenticatorData, rpID, origin string) (policy.Passkey, error) {
	malformed := errors.New("the authenticator data holds no new passkey")
	data, err := base64URL.DecodeString(authenticatorData)
	if err != nil || len(data) < credentialAt+2 || data[flagsAt]&flagCredential == 0 {
		return policy.Passkey{}, malformed
	}
	if err := checkHeader(data, rpID); err != nil {
		return policy.Passkey{}, err
	}
	idSize, rest := int(binary.BigEndian.Uint16(data[credentialAt:])), data[credentialAt+2:]
	if idSize == 0 || idSize > min(len(rest), 1023) {
		return policy.Passkey{}, malformed
	}
	var key cbor.RawMessage // extensions may follow it
	if _, err := cbor.UnmarshalFirst(rest[idSize:], &key); err != nil {
		return policy.Passkey{}, malformed
	}
	if _, err := parseCOSE(key); err != nil {
		return policy.Passkey{}, err
	}
	return policy.Passkey{ID: base64URL.EncodeToString(rest[:idSize]), PublicKey: base64URL.EncodeToString(key), RPID: rpID, Origin: origin}, nil
}

// The key types, algorithms and curves of RFC 9053 and RFC 8812 that passkeys use.
const (
	coseOKP, coseEC2, coseRSA       = 1, 2, 3
	coseES256, coseEdDSA, coseRS256 = -7, -8, -257
	coseP256, coseEd25519           = 1, 6
)

// parseCOSE returns the function that checks a COSE key's signatures.
func parseCOSE(text []byte) (func(message, signature []byte) bool, error) {
	unusable := errors.New("the passkey is not an ES256, Ed25519 or RS256 key")
	var key struct {
		Type      int `cbor:"1,keyasint"`
		Algorithm int `cbor:"3,keyasint"`
		// RSA has its modulus in place of the curve, and its exponent as X.
		Curve any    `cbor:"-1,keyasint"`
		X     []byte `cbor:"-2,keyasint"`
		Y     []byte `cbor:"-3,keyasint"`
	}
	if cbor.Unmarshal(text, &key) != nil {
		return nil, unusable
	}
	curve, _ := key.Curve.(uint64)
	modulus, _ := key.Curve.([]byte)
	digest := func(message []byte) []byte { sum := sha256.Sum256(message); return sum[:] }
	switch {
	case key.Type == coseEC2 && key.Algorithm == coseES256 && curve == coseP256:
		public, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, key.X, key.Y))
		if err != nil {
			return nil, unusable
		}
		return func(message, signature []byte) bool { return ecdsa.VerifyASN1(public, digest(message), signature) }, nil
	case key.Type == coseOKP && key.Algorithm == coseEdDSA && curve == coseEd25519 && len(key.X) == ed25519.PublicKeySize:
		return func(message, signature []byte) bool { return ed25519.Verify(key.X, message, signature) }, nil
	case key.Type == coseRSA && key.Algorithm == coseRS256 && len(modulus) >= 256 && len(modulus) <= 1024 && len(key.X) <= 4:
		public := &rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: int(new(big.Int).SetBytes(key.X).Int64())}
		return func(message, signature []byte) bool {
			return rsa.VerifyPKCS1v15(public, crypto.SHA256, digest(message), signature) == nil
		}, nil
	}
	return nil, unusable
}

// Fingerprint is a short name of a wallet's address or a passkey's public key, for people to compare.
func Fingerprint(key string) string {
	digits := strings.ToUpper(canon.Hash([]byte(key)))
	return digits[:4] + "-" + digits[4:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20]
}

// Fingerprints returns that of each key of a member, the wallet's first.
func Fingerprints(member policy.Member) (all []string) {
	if member.Address != "" {
		all = append(all, Fingerprint(strings.ToLower(member.Address)))
	}
	for _, passkey := range member.Passkeys {
		all = append(all, Fingerprint(passkey.PublicKey))
	}
	return all
}
