package authority

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// ArtifactVersion is the version of the Attested Governance Artifact schema and protocol.
const ArtifactVersion = "1.0.0"

// Artifact seals what an agent is, and the terms that it runs under.
type Artifact struct {
	SchemaVersion   string       `json:"schema_version"`
	ProtocolVersion string       `json:"protocol_version"`
	Subject         Subject      `json:"subject_identifier"`
	PolicyReference string       `json:"policy_reference"`
	PolicyVersion   int          `json:"policy_version"`
	SealedHash      string       `json:"sealed_hash"`
	SealSalt        string       `json:"seal_salt"`
	IssuedAt        time.Time    `json:"issued_timestamp"`
	EffectiveAt     time.Time    `json:"effective_timestamp"`
	Issuer          string       `json:"issuer_identifier"`
	Disclosure      Disclosure   `json:"disclosure_policy"`
	Commitments     []Commitment `json:"evidence_commitments"`
	Bounds

	// The protocol has no members for the rest, nor for a baseline or a scope.
	Agent      Agent  `json:"agent_id,omitzero"`
	ParentHash string `json:"parent_artifact_hash,omitzero"`
}

// Subject identifies what was attested or measured.
type Subject struct {
	BytesHash    string `json:"bytes_hash"`
	MetadataHash string `json:"metadata_hash"`
}

// Identify returns the identifier of content with this canonical metadata.
func Identify(content, metadata []byte) Subject {
	return Subject{BytesHash: canon.Hash(content), MetadataHash: canon.Hash(metadata)}
}

// Commitment is the SHA-256 of some content followed by a salt.
type Commitment struct {
	Label      string `json:"label"`
	Commitment string `json:"commitment"`
}

// Seal returns the sealed hash that the artifact's other members give.
func (a *Artifact) Seal() string {
	return canon.Hash([]byte(a.Subject.BytesHash + a.Subject.MetadataHash + a.PolicyReference + a.SealSalt))
}

// OpenArtifact checks an artifact's signature and seal, and returns it with its hash.
func OpenArtifact(text jsontext.Value, issuer ed25519.PublicKey) (artifact *Artifact, hash string, err error) {
	if err := CheckSigned(text, issuer); err != nil {
		return nil, "", err
	}
	if err := json.Unmarshal(text, &artifact); err != nil {
		return nil, "", fmt.Errorf("it is not an artifact: %w", err)
	}
	switch {
	case artifact.Issuer != hex.EncodeToString(issuer):
		return nil, "", errors.New("it names another issuer")
	case artifact.SealedHash != artifact.Seal():
		return nil, "", errors.New("its sealed hash is not that of its subject, policy and salt")
	}
	canonical, err := canon.Marshal(text)
	return artifact, canon.Hash(canonical), err
}

// SignObject returns the canonical JSON of an object, with the issuer's
// signature over the rest of it as the member "signature".
func SignObject(object any, issuer ed25519.PrivateKey) (jsontext.Value, error) {
	unsigned, err := canon.Marshal(object)
	if err != nil {
		return nil, err
	}
	return canon.Marshal(withSignature(unsigned, issuer))
}

func withSignature(canonical []byte, issuer ed25519.PrivateKey) jsontext.Value {
	signature := base64.StdEncoding.EncodeToString(ed25519.Sign(issuer, canonical))
	return append(canonical[:len(canonical)-1], `,"signature":"`+signature+`"}`...)
}

// CheckSigned checks what SignObject made, however it has been spelled since.
func CheckSigned(text jsontext.Value, issuer ed25519.PublicKey) error {
	var members map[string]jsontext.Value
	if json.Unmarshal(text, &members) != nil {
		return errors.New("it is not a JSON object")
	}
	var signature []byte
	if json.Unmarshal(members["signature"], &signature) != nil || len(signature) == 0 {
		return errors.New("it has no signature")
	}
	delete(members, "signature")
	unsigned, err := canon.Marshal(members)
	if err != nil || len(issuer) != ed25519.PublicKeySize || !ed25519.Verify(issuer, unsigned, signature) {
		return errors.New("its signature does not match its contents under the pinned issuer key")
	}
	return nil
}
