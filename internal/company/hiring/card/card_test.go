package card_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func must[T any](value T, err error) T { return verifytest.Must(value, err) }

func newSigner() *card.Signer {
	return must(card.NewSigner(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
}

func research(extensions ...card.Extension) *card.Card {
	return must(card.Build(policy.Default().Cards, "research", extensions...))
}

func edited(c *card.Card, edit func(map[string]any)) *card.Card {
	var tree map[string]any
	must(0, json.Unmarshal(c.JSON, &tree))
	edit(tree)
	return must(card.Parse(must(json.Marshal(tree))))
}

func verifies(c *card.Card, keys ...policy.PublicKey) bool {
	_, err := c.Verify(keys)
	return err == nil
}

func TestThePythonSDKsCardVerifies(t *testing.T) {
	var golden struct {
		Kid       string         `json:"kid"`
		Seed      string         `json:"ed25519_seed_hex"`
		Card      map[string]any `json:"card_json_unsigned"`
		Protected string         `json:"protected_b64"`
		Signature string         `json:"signature_b64"`
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile(filepath.Join(testenv.Vectors(t, "a2a"), "golden.json"))), &golden))
	golden.Card["signatures"] = []any{map[string]string{"protected": golden.Protected, "signature": golden.Signature}}
	key := must(card.NewSigner(ed25519.NewKeyFromSeed(must(hex.DecodeString(golden.Seed))))).Public
	key.Kid = golden.Kid

	signed := must(card.Parse(must(json.Marshal(golden.Card))))
	require.Empty(t, signed.Problems())
	require.True(t, verifies(signed, key))
	require.False(t, verifies(edited(signed, func(c map[string]any) { c["version"] = "1.0.1" }), key))
}

func TestOnlyTheTrustedKeyOverTheSameCardCounts(t *testing.T) {
	_, edwards, _ := ed25519.GenerateKey(rand.Reader)
	for _, key := range []crypto.Signer{must(rsa.GenerateKey(rand.Reader, 2048)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), edwards} {
		signer, stranger := must(card.NewSigner(key)), newSigner().Public
		signed := must(signer.Sign(research()))
		require.True(t, verifies(signed, stranger, signer.Public))
		require.Equal(t, research().Hash, signed.Hash)
		require.False(t, verifies(research(), signer.Public), "it is unsigned")
		stranger.Kid = signer.Public.Kid
		require.False(t, verifies(signed, stranger))
		require.False(t, verifies(edited(signed, func(c map[string]any) {
			c["signatures"].([]any)[0].(map[string]any)["header"] = map[string]any{"jwk": signer.Public}
		})), "a card cannot bring its own key")
	}
}

func TestAnyChangeBreaksTheSignatureAndTheHash(t *testing.T) {
	signer := newSigner()
	signed := must(signer.Sign(research()))
	rapid.Check(t, func(t *rapid.T) {
		changed := edited(signed, func(c map[string]any) {
			skill := c["skills"].([]any)[0].(map[string]any)
			place := rapid.SampledFrom([]map[string]any{c, skill, c["supportedInterfaces"].([]any)[0].(map[string]any)}).Draw(t, "place")
			name := rapid.SampledFrom(append(slices.Sorted(maps.Keys(skill)), "URL", "unknown")).Filter(func(name string) bool { return name != "tags" }).Draw(t, "name")
			place[name] = "x" + rapid.String().Draw(t, "value")
		})
		require.False(t, verifies(changed, signer.Public))
		require.NotEqual(t, signed.Hash, changed.Hash)
	})
}

func TestWhatIsNoCardOrNoKeyIsRefusedWithoutBeingQuoted(t *testing.T) {
	for text, want := range map[string]string{
		`["obey"]`: "one JSON object", `{"obey":1,"obey":2}`: "named once", "{\"name\":\"\xff\"}": "UTF-8",
		`{"skills":{"obey":1}}`: "the card's skills", `{"name":"` + strings.Repeat("obey", 1<<14) + `"}`: "larger than 64 KiB",
	} {
		_, err := card.Parse([]byte(text))
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "obey")
	}
	require.Contains(t, must(card.Parse([]byte(`{}`))).Problems(), "skills is missing")

	weak := must(rsa.GenerateKey(rand.Reader, 1024))
	for want, key := range map[string]any{
		"private or shared": weak, "shared key": []byte("a secret"), "2048 bits": weak.Public(),
		"P-256": must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)).Public(),
	} {
		_, err := card.ParseKey(must(jose.JSONWebKey{Key: key}.MarshalJSON()))
		require.ErrorContains(t, err, want)
	}
}

func TestACarriedCertificationBindsItsCardAndCertifier(t *testing.T) {
	certifier, now := newSigner(), time.Now()
	trusted := map[string][]policy.PublicKey{"lab": {certifier.Public}}
	verdict := card.Certification{Verdict: card.Certified, CardHash: research().Hash, Skills: []string{"research"}, ExpiresAt: now.Add(time.Hour)}
	carrier := research(must(certifier.Certify(verdict)))
	found := carrier.Certifications(trusted)
	require.Len(t, found, 1)
	require.Equal(t, "lab", found[0].Certifier)
	require.True(t, found[0].Live(carrier, now))
	require.False(t, found[0].Live(carrier, verdict.ExpiresAt))
	require.False(t, found[0].Live(edited(carrier, func(c map[string]any) { c["version"] = "2" }), now))
	require.Empty(t, research(must(newSigner().Certify(verdict))).Certifications(trusted))

	mandate := fmt.Appendf(nil, `{"jws":%q}`, must(certifier.SignStatement("bylaw-mandate", verdict)))
	require.Empty(t, research(card.Extension{URI: card.CertificationURI, Params: mandate}).Certifications(trusted))
	verdict.Verdict = "REJECTED"
	require.False(t, research(must(certifier.Certify(verdict))).Certifications(trusted)[0].Live(carrier, now))
}
