package aat

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"github.com/cloudflare/circl/sign/mldsa/mldsa65"
	"github.com/go-jose/go-jose/v4"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// Keys holds public keys by their RFC 7638 thumbprints.
type Keys map[string]crypto.PublicKey

// akpKey is an ML-DSA JWK. Marshalled, it is the input of its thumbprint.
type akpKey struct {
	Alg string `json:"alg"`
	Kty string `json:"kty"`
	Pub string `json:"pub"`
}

// ReadKeys reads a JWKS. It skips keys of a type that signs no trail.
func ReadKeys(r io.Reader) (Keys, error) {
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := json.UnmarshalRead(settingsText(r), &set); err != nil {
		return nil, fmt.Errorf("not a JSON key set: %w", err)
	}
	if set.Keys == nil {
		return nil, errors.New(`not a JSON key set: it has no "keys"`)
	}
	keys := Keys{}
	for i, jwk := range set.Keys {
		if err := keys.add(jwk); err != nil {
			return nil, fmt.Errorf("key %d: %w", i+1, err)
		}
	}
	return keys, nil
}

func settingsText(r io.Reader) io.Reader { return io.LimitReader(records.Text(r), 16<<20) }

func (k Keys) add(jwk jsontext.Value) error {
	var akp akpKey
	if err := json.Unmarshal(jwk, &akp); err != nil {
		return err
	}
	switch {
	case akp.Kty == "AKP" && akp.Alg == "ML-DSA-65":
		raw, err := base64.RawURLEncoding.DecodeString(akp.Pub)
		key := new(mldsa65.PublicKey)
		if err != nil || key.UnmarshalBinary(raw) != nil {
			return errors.New("pub is not an ML-DSA-65 public key")
		}
		members, err := json.Marshal(akp)
		sum := sha256.Sum256(members)
		k[base64.RawURLEncoding.EncodeToString(sum[:])] = key
		return err
	case akp.Kty == "EC" || akp.Kty == "OKP":
		var key jose.JSONWebKey
		if err := key.UnmarshalJSON(jwk); errors.Is(err, jose.ErrUnsupportedKeyType) {
			return nil
		} else if err != nil {
			return err
		}
		kid, err := records.Thumbprint(key.Public().Key)
		k[kid] = key.Public().Key
		return err
	}
	return nil
}

func (c *checker) checkSignatures(r *record) {
	if !r.has("signature") {
		return
	}
	kid := r.text("signer_kid")
	if !r.has("signer_kid") && c.Options.MixedRevision {
		kid = c.AgentKIDs[r.text("agent_id")]
	}
	if kid == "" {
		c.fail("SIGNER_KID_MISSING", "a signed record needs a signer_kid")
		return
	}
	algorithm := "ES256"
	if r.has("sig_alg") {
		algorithm = r.text("sig_alg")
	}
	digest := sha256.Sum256(r.without("signature", "signature_classical", "batch"))
	if key, known := c.keys[kid]; !known {
		c.fail("SIGNER_KID_UNKNOWN", "signer_kid %q is not in the key set", kid)
	} else if algorithmOf(key) != algorithm || !verifies(key, digest[:], r.text("signature")) {
		c.fail("SIGNATURE_INVALID", "the signature is not a valid %q signature by signer_kid", algorithm)
	}
	if r.has("signature_classical") || r.has("signer_kid_classical") {
		c.checkClassical(r, kid, digest[:])
	}
	r.signer = kid
}

// checkSigner does the checks of a signature that depend on the trail's first record.
func (c *checker) checkSigner(r *record) {
	if r.signer != "" {
		c.checkRecorder(r, r.signer)
	}
	// Removing a signature must not pass for never having had one.
	claimsOne := r.has("signature_classical") || r.isTombstone() && c.session.first != nil && c.session.first.has("signature")
	if !r.has("signature") && (!c.AllowUnsigned || claimsOne) {
		c.fail("SIGNATURE_MISSING", "the record has no signature")
	}
}

// checkClassical checks the second signature of a hybrid. The first one
// decides, so a second that does not verify only warns.
func (c *checker) checkClassical(r *record, primary string, digest []byte) {
	kid := r.text("signer_kid_classical")
	switch key, known := c.keys[kid]; {
	case kid == "":
		c.fail("HYBRID_INCOMPLETE", "signature_classical needs a signer_kid_classical")
	case kid == primary:
		c.fail("HYBRID_SAME_KEY", "a hybrid's two signatures must be by different keys")
	case !known:
		c.fail("SIGNER_KID_UNKNOWN", "signer_kid_classical %q is not in the key set", kid)
	case !verifies(key, digest, r.text("signature_classical")):
		c.warn("HYBRID_CLASSICAL_FAILED", "the classical signature does not verify")
	}
}

// checkRecorder checks that a record is signed by whoever it says recorded it.
func (c *checker) checkRecorder(r *record, kid string) {
	agent := r.text("agent_id")
	agentKID, known := c.AgentKIDs[agent]
	if !known || r.isTombstone() { // whoever deleted a record signs its tombstone
		return
	}
	independent := r.has("recording_component") && r.text("recording_component") != agent
	if first := cmp.Or(c.session.first, r); first.detail.text("recording_mode") == "independent" {
		independent = true
	}
	switch {
	case independent && kid == agentKID:
		c.fail("RECORDER_KEY_NOT_INDEPENDENT", "an independent recorder signed with the agent's own key")
	case !r.has("recording_component") && kid != agentKID:
		c.fail("RECORDING_COMPONENT_UNDECLARED", "a key other than the agent's signed, but no recording_component is named")
	}
}

func algorithmOf(key crypto.PublicKey) string {
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		if key.Curve == elliptic.P256() {
			return "ES256"
		}
	case ed25519.PublicKey:
		return "Ed25519"
	case *mldsa65.PublicKey:
		return "ML-DSA-65"
	}
	return "none of the trail's algorithms"
}

func verifies(key crypto.PublicKey, digest []byte, signature string) bool {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(signature)
	if err != nil {
		return false
	}
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		return records.VerifyES256(key, digest, signature)
	case ed25519.PublicKey:
		return ed25519.Verify(key, digest, raw)
	case *mldsa65.PublicKey:
		return mldsa65.Verify(key, digest, nil, raw)
	}
	return false
}
