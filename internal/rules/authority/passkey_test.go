package authority

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

const (
	testSite   = "board.example"
	testOrigin = "https://board.example"
	testText   = "bylaw vote: approve\nTool: café"
)

// ceremony is all that a browser and an authenticator put under a signature.
type ceremony struct {
	kind, text, origin, site string
	framed                   bool
	flags                    byte
}

var honest = ceremony{"webauthn.get", testText, testOrigin, testSite, false, flagPresent | flagVerified}

func (c ceremony) header() []byte {
	site := sha256.Sum256([]byte(c.site))
	return append(site[:], c.flags, 0, 0, 0, 0)
}

type authenticator struct {
	key     crypto.Signer
	members []policy.Member
}

func registration(t require.TestingT, cose map[int]any) []byte {
	key, err := cbor.Marshal(cose)
	require.NoError(t, err)
	extensions, err := cbor.Marshal(map[string]int{"credProtect": 2})
	require.NoError(t, err)
	made := honest
	made.flags |= flagCredential
	return slices.Concat(made.header(), make([]byte, 16), []byte{0, 3, 'k', 'e', 'y'}, key, extensions)
}

func authenticators(t *testing.T) map[string]authenticator {
	p256, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	point, err := p256.PublicKey.Bytes()
	require.NoError(t, err)
	edPublic, ed, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	large, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	enrol := func(key crypto.Signer, cose map[int]any) authenticator {
		passkey, err := NewPasskey(base64URL.EncodeToString(registration(t, cose)), testSite, testOrigin)
		require.NoError(t, err)
		return authenticator{key, []policy.Member{{Name: "treasurer"}, {Name: "chair", Passkeys: []policy.Passkey{passkey}}}}
	}
	return map[string]authenticator{
		"ES256": enrol(p256, map[int]any{1: 2, 3: -7, -1: 1, -2: point[1:33], -3: point[33:]}),
		"EdDSA": enrol(ed, map[int]any{1: 1, 3: -8, -1: 6, -2: []byte(edPublic)}),
		"RS256": enrol(large, map[int]any{1: 3, 3: -257, -1: large.N.Bytes(), -2: []byte{1, 0, 1}}),
	}
}

func (a authenticator) sign(t require.TestingT, c ceremony) Proof {
	client := fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q,"crossOrigin":%t,"other_keys_can_be_added_here":1}`,
		c.kind, base64URL.EncodeToString([]byte(c.text)), c.origin, c.framed)
	clientHash := sha256.Sum256(client)
	signed, hash := append(c.header(), clientHash[:]...), crypto.Hash(0)
	if _, whole := a.key.(ed25519.PrivateKey); !whole {
		digest := sha256.Sum256(signed)
		signed, hash = digest[:], crypto.SHA256
	}
	signature, err := a.key.Sign(rand.Reader, signed, hash)
	require.NoError(t, err)
	encode := base64URL.EncodeToString
	return Proof{Assertion: Assertion{encode([]byte("key")), encode(client), encode(c.header()), encode(signature)}}
}

func TestAPasskeySignsOneTextOnOneSite(t *testing.T) {
	for name, a := range authenticators(t) {
		member, err := a.sign(t, honest).SignerAmong(a.members, testText)
		require.NoError(t, err, name)
		require.Equal(t, "chair", member.Name)

		for reason, spoil := range map[string]func(*ceremony){
			"another text":          func(c *ceremony) { c.text = "bylaw vote: reject\nTool: café" },
			"not that of a WebAuth": func(c *ceremony) { c.kind = "webauthn.create" },
			"a page other":          func(c *ceremony) { c.origin += ":8443" },
			"it was made for":       func(c *ceremony) { c.framed = true },
			"another site":          func(c *ceremony) { c.site = "example" },
			"who holds it":          func(c *ceremony) { c.flags = flagPresent },
			"a PIN":                 func(c *ceremony) { c.flags = flagVerified },
		} {
			spoiled := honest
			spoil(&spoiled)
			_, err := a.sign(t, spoiled).SignerAmong(a.members, testText)
			require.ErrorContains(t, err, reason, name)
		}
		_, err = a.sign(t, honest).SignerAmong(a.members[:1], testText)
		require.ErrorContains(t, err, "no member")

		both := a.sign(t, honest)
		both.Signature = "0x00"
		_, err = both.SignerAmong(a.members, testText)
		require.ErrorContains(t, err, "not both")
	}
}

func TestNoChangedAssertionCounts(t *testing.T) {
	for _, a := range authenticators(t) {
		good := a.sign(t, honest)
		rapid.Check(t, func(t *rapid.T) {
			proof := good
			parts := []*string{&proof.Assertion.CredentialID, &proof.Assertion.ClientData, &proof.Assertion.AuthenticatorData, &proof.Assertion.Signature}
			part := parts[rapid.IntRange(0, len(parts)-1).Draw(t, "part")]
			data, err := base64URL.DecodeString(*part)
			require.NoError(t, err)
			if at := rapid.IntRange(0, len(data)-1).Draw(t, "at"); rapid.Bool().Draw(t, "cut") {
				data = data[:at]
			} else {
				data[at] ^= rapid.ByteMin(1).Draw(t, "bits")
			}
			*part = base64URL.EncodeToString(data)
			_, err = proof.SignerAmong(a.members, testText)
			require.Error(t, err)
		})
	}
}

func TestOnlyAUsableKeyIsRegistered(t *testing.T) {
	for _, cose := range []map[int]any{
		{1: 2, 3: -7, -1: 1, -2: make([]byte, 32), -3: make([]byte, 32)}, // not on the curve
		{1: 1, 3: -8, -1: 6, -2: make([]byte, 31)},
		{1: 3, 3: -257, -1: make([]byte, 128), -2: []byte{1, 0, 1}},
		{1: 2, 3: -35, -1: 2},
	} {
		_, err := NewPasskey(base64URL.EncodeToString(registration(t, cose)), testSite, testOrigin)
		require.ErrorContains(t, err, "not an ES256")
	}
	whole := registration(t, map[int]any{1: 1, 3: -8, -1: 6, -2: make([]byte, 32)})
	for size := range len(whole) - len("..credProtect.") {
		_, err := NewPasskey(base64URL.EncodeToString(whole[:size]), testSite, testOrigin)
		require.Error(t, err, size)
	}
}
