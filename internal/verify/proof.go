package verify

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/reporting"
)

// ProofFormat numbers the layout of a proof, and what its Action holds.
const ProofFormat = 1

// MaxProofSize bounds a proof's file, and its history once unpacked, in bytes.
const MaxProofSize = 64 << 20

// Proof shows one action to someone who has only the pinned keys.
type Proof struct {
	Format int `json:"bylaw_proof"`
	// Action is for people. A verifier works it out from the rest, and compares.
	Action *ProvenAction `json:"action"`
	// Signed is absent for a payment that needed no signature, a change of policy, and a text that is no longer kept.
	Signed *ProofText `json:"signed,omitzero"`
	// StatedPayee is the server's word, where no record has the payee.
	StatedPayee string `json:"stated_payee,omitzero"`
	// Records are the action's own, in order.
	Records    []ProofRecord `json:"records"`
	Checkpoint string        `json:"checkpoint"`
	Anchor     *ProofAnchor  `json:"anchor,omitzero"`
	// History is a packed ProofHistory.
	History []byte `json:"history"`
	// Seal is the issuer key's signature over all the rest, in hex.
	Seal string `json:"seal,omitzero"`
}

// ProvenAction is what a proof shows.
type ProvenAction struct {
	reporting.Row
	// Quorum is set once a proposal has run.
	Quorum int `json:"quorum,omitzero"`
	// Board and Policy, a digest, are those of when it ran or, if it has not, of its last record.
	Board  []string `json:"board"`
	Policy string   `json:"policy"`
	// Changes are what a change of policy did.
	Changes []policy.Change `json:"changes,omitempty"`
	// AlsoNames are the lines for other proposals in a batch that a member signed. No signature can be checked without them.
	AlsoNames []string `json:"also_names,omitempty"`
}

// ProofText is what the digest that members signed stands for.
type ProofText struct {
	Arguments jsontext.Value `json:"arguments"`
	Refers    jsontext.Value `json:"refers,omitzero"`
	Salt      []byte         `json:"salt"`
}

// ProofRecord is a record in the proof's checkpoint.
type ProofRecord struct {
	// Line is as an export with facts has it, but with a salt only beside facts.
	Line      jsontext.Value   `json:"line"`
	Inclusion tlog.RecordProof `json:"inclusion"`
}

// ProofAnchor says that a witness holds the proof's checkpoint.
type ProofAnchor struct {
	Receipt     witness.Receipt `json:"receipt"`
	Transaction jsontext.Value  `json:"transaction,omitzero"`
}

// ProofHistory leads from the pinned founding to the board, the policy and the key of an action.
type ProofHistory struct {
	// Whole holds the founding records and each rotation of the key.
	Whole    []jsontext.Value `json:"whole"`
	Excerpts []Excerpt        `json:"excerpts"`
	Policies []jsontext.Value `json:"policies"`
}

// Excerpt is what a record says of a change to the policy or the recovery key. Members'
// signatures vouch for that, so it needs none of the record's own, and no word of anything else.
type Excerpt struct {
	Record  int64          `json:"record"`
	Time    string         `json:"time"`
	AgentID string         `json:"agent_id"`
	Detail  records.Detail `json:"detail"`
}

// Pack returns the history as JSON in a Zstandard frame, in which a policy that is like the last costs little.
func (h *ProofHistory) Pack() ([]byte, error) {
	text, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return packer.EncodeAll(text, nil), packer.Close()
}

// Unpack undoes Pack.
func (h *ProofHistory) Unpack(packed []byte) error {
	unpacker, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxProofSize), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	text, err := unpacker.DecodeAll(packed, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, h, json.RejectUnknownMembers(true))
}

// respell undoes what mail or an editor may do to JSON. Numbers stay as they are written, since an argument may have any size.
func respell(text jsontext.Value) (jsontext.Value, error) {
	if len(text) == 0 {
		return nil, nil
	}
	text = text.Clone()
	err := text.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
	return text, err
}

func sealedText(unsealed any) ([]byte, error) {
	text, err := json.Marshal(unsealed)
	if err == nil {
		text, err = respell(text)
	}
	return append([]byte("bylaw proof\n"), text...), err
}

// File seals the proof and returns its file: what people read is indented, and the rest has a line for each member.
func (p Proof) File(issuer ed25519.PrivateKey) ([]byte, error) {
	p.Seal = ""
	message, err := sealedText(p)
	if err != nil {
		return nil, err
	}
	p.Seal = hex.EncodeToString(ed25519.Sign(issuer, message))
	text, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return layOut(text)
}

func layOut(object []byte) ([]byte, error) {
	var lines [][]byte
	decoder := jsontext.NewDecoder(bytes.NewReader(object))
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err == nil && (name == "action" || name == "signed") {
			value = value.Clone()
			err = value.Indent(jsontext.WithIndentPrefix("  "), jsontext.WithIndent("  "))
		}
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Appendf(nil, "  %q: %s", name, value))
	}
	return fmt.Appendf(nil, "{\n%s\n}\n", bytes.Join(lines, []byte(",\n"))), nil
}

var errNewerProof = errors.New("a newer bylaw made it: verify it with one as new")

// openProof reads a file that a pinned key has sealed, and also returns its action as written.
func openProof(file []byte, pins *records.Pins) (proof *Proof, action jsontext.Value, err error) {
	var members map[string]jsontext.Value
	var seal string
	if err := json.Unmarshal(file, &members); err != nil {
		return nil, nil, fmt.Errorf("it is not one JSON object: %w", err)
	}
	_ = json.Unmarshal(members["seal"], &seal) // no key has made an empty one
	delete(members, "seal")
	message, err := sealedText(members)
	if err != nil {
		return nil, nil, err
	}
	signature, _ := hex.DecodeString(seal)
	sealedBy := func(key ed25519.PublicKey) bool { return ed25519.Verify(key, message, signature) }
	if hex.EncodeToString(signature) != seal || !slices.ContainsFunc(pins.Ed25519Keys(records.PurposeIssuer), sealedBy) {
		return nil, nil, errors.New("it has been changed since it was made, or is not from the pinned company")
	}
	err = json.Unmarshal(file, &proof, json.RejectUnknownMembers(true))
	if errors.Is(err, json.ErrUnknownName) || err == nil && proof.Format != ProofFormat {
		return nil, nil, errNewerProof
	}
	return proof, members["action"], err
}
