package authority

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// What the fourth step of verifying a bundle can say.
const (
	AnchorVerified = "VERIFIED"
	AnchorFailed   = "FAILED"
	AnchorSkipped  = "SKIPPED_OFFLINE"
)

const maxBundleErrors = 20

// Bundle is an agent's receipts, with all that is needed to check them under the
// issuer's key alone. It holds every receipt of the agent from StartSeq up to its
// checkpoint or EndSeq.
//
// Fields here and in the structs within are declared in the order of their JSON
// names, and raw ones must be canonical, so that Sign need not sort megabytes.
type Bundle struct {
	Agent            Agent               `json:"agent_id"`
	Anchors          []BundleAnchor      `json:"anchors,omitempty"`
	Artifact         jsontext.Value      `json:"artifact"`
	Checkpoint       CheckpointReference `json:"checkpoint_reference"`
	EarlierArtifacts []jsontext.Value    `json:"earlier_artifacts,omitempty"`
	EndSeq           int64               `json:"end_seq"`
	GeneratedAt      string              `json:"generated_at"`
	// Keys is a list of audit.PinnedKey.
	Keys        jsontext.Value   `json:"keys"`
	LedgerID    string           `json:"ledger_id"`
	Proofs      []InclusionProof `json:"merkle_proofs"`
	PortalState string           `json:"portal_state"`
	Receipts    []jsontext.Value `json:"receipts"`
	StartSeq    int64            `json:"start_seq"`
}

// CheckpointReference is a signed checkpoint, with what it says spelled out.
type CheckpointReference struct {
	Note string `json:"checkpoint"`
	Root string `json:"merkle_root"`
	Size int64  `json:"size"`
}

// ReferTo returns the reference to a checkpoint.
func ReferTo(checkpoint records.Checkpoint) CheckpointReference {
	return CheckpointReference{Note: checkpoint.Note, Root: fmt.Sprintf("%x", checkpoint.Root[:]), Size: checkpoint.Size}
}

// InclusionProof is an RFC 6962 audit path, from the leaf upward.
type InclusionProof struct {
	Hashes    tlog.RecordProof `json:"hashes"`
	LeafIndex int64            `json:"leaf_index"`
}

// BundleAnchor is a witness's receipt for an earlier checkpoint.
type BundleAnchor struct {
	// Consistency proves that the bundle's checkpoint extends the anchored one.
	Consistency tlog.TreeProof `json:"consistency_proof"`
	// Receipt and Transaction are those of package anchoring.
	Receipt     jsontext.Value `json:"receipt"`
	Transaction jsontext.Value `json:"transaction,omitzero"`
}

// Sign returns the bundle's JSON, with a signature as SignObject makes it.
func (b *Bundle) Sign(issuer ed25519.PrivateKey) (jsontext.Value, error) {
	unsigned, err := json.Marshal(b)
	if err != nil {
		return nil, err
	}
	return withSignature(unsigned, issuer), nil
}

// Verification is the verdict on a bundle.
type Verification struct {
	// ArtifactSig covers the signature over the whole bundle too.
	ArtifactSig  bool     `json:"step1_artifact_sig"`
	ReceiptSigs  bool     `json:"step2_receipt_sigs"`
	MerkleProofs bool     `json:"step3_merkle_proofs"`
	Anchor       string   `json:"step4_anchor"`
	Overall      bool     `json:"overall"`
	Errors       []string `json:"errors"`
	// Notes say what the fourth step found, or why it was skipped.
	Notes []string `json:"notes,omitempty"`

	Receipts         int `json:"receipts"`
	DriftReceipts    int `json:"drift_receipts"`
	AnchoredReceipts int `json:"anchored_receipts"`
}

// Passes reports whether err is nil, and otherwise fails the bundle for it.
func (v *Verification) Passes(what string, err error) bool {
	if err == nil {
		return true
	}
	v.Overall = false
	if len(v.Errors) < maxBundleErrors {
		v.Errors = append(v.Errors, fmt.Sprintf("%s: %.300v", what, err))
	}
	return false
}

// OpenedBundle is a bundle that has been through the first three steps.
type OpenedBundle struct {
	Bundle
	Verification Verification
	// Pins and Head are the bundle's keys and checkpoint. Trust them only if Verification.Overall.
	Pins records.Pins
	Head records.Checkpoint
}

// OpenBundle checks a bundle's signatures and proofs. Whether a witness holds
// its anchors takes I/O to find out, and is left to package verify.
func OpenBundle(text jsontext.Value, issuer ed25519.PublicKey) *OpenedBundle {
	b := &OpenedBundle{Verification: Verification{Overall: true, Anchor: AnchorSkipped}}
	v := &b.Verification
	text, err := canon.Marshal(text)
	if err == nil {
		err = json.Unmarshal(text, &b.Bundle)
	}
	if err == nil {
		b.Pins.LedgerID, err = b.LedgerID, json.Unmarshal(b.Keys, &b.Pins.Keys)
	}
	if !v.Passes("this is not an evidence bundle", err) {
		return b
	}
	v.Receipts = len(b.Receipts)
	signed := v.Passes("the bundle", CheckSigned(text, issuer))
	hashes, genuine := b.checkArtifacts(issuer)
	v.ArtifactSig = signed && genuine
	sequences := b.checkReceipts(hashes)
	v.MerkleProofs = b.checkProofs(sequences)
	return b
}

func (b *OpenedBundle) checkArtifacts(issuer ed25519.PublicKey) (hashes map[string]bool, ok bool) {
	hashes, ok = map[string]bool{}, true
	for i, text := range append([]jsontext.Value{b.Artifact}, b.EarlierArtifacts...) {
		artifact, hash, err := OpenArtifact(text, issuer)
		if err == nil && artifact.Agent != b.Agent {
			err = errors.New("it is another agent's")
		}
		hashes[hash] = true
		ok = b.Verification.Passes(fmt.Sprint("artifact ", i), err) && ok
	}
	return hashes, ok
}

// checkReceipts returns each receipt's sequence number, or -1 for a bad one.
func (b *OpenedBundle) checkReceipts(artifacts map[string]bool) (sequences []int64) {
	keys := map[string]*ecdsa.PublicKey{}
	for _, key := range b.Pins.LedgerKeys() {
		if kid, err := records.Thumbprint(key); err == nil {
			keys[kid] = key
		}
	}
	v, last := &b.Verification, b.StartSeq-1
	v.ReceiptSigs = true
	for i, sealed := range b.Receipts {
		sequence, receipt, err := b.openReceipt(sealed, keys)
		switch {
		case err != nil:
		case receipt.Agent != b.Agent || !artifacts[receipt.ArtifactHash]:
			err = errors.New("it is for an artifact that the bundle does not hold")
		case sequence <= last || sequence > b.EndSeq:
			err = errors.New("it is repeated or out of order")
		case receipt.DriftDetected:
			v.DriftReceipts++
		}
		v.ReceiptSigs = v.Passes(fmt.Sprint("receipt ", i), err) && v.ReceiptSigs
		sequences, last = append(sequences, sequence), max(last, sequence)
	}
	return sequences
}

func (b *OpenedBundle) openReceipt(sealed []byte, keys map[string]*ecdsa.PublicKey) (sequence int64, receipt *Receipt, err error) {
	var signer struct {
		KID string `json:"signer_kid"`
	}
	if json.Unmarshal(sealed, &signer) != nil || keys[signer.KID] == nil {
		return -1, nil, errors.New("it is not signed by a ledger key that the bundle holds")
	}
	record, err := records.VerifyRecord(keys[signer.KID], sealed)
	if err != nil {
		return -1, nil, err
	}
	receipt, err = Find[Receipt](record)
	if receipt == nil || record.SessionID != b.LedgerID {
		return -1, nil, errors.Join(errors.New("it is not a receipt of this ledger"), err)
	}
	return record.SequenceNumber, receipt, nil
}

func (b *OpenedBundle) checkProofs(sequences []int64) bool {
	var err error
	b.Head, err = b.Pins.OpenCheckpoint(b.Checkpoint.Note)
	switch {
	case err != nil:
	case ReferTo(b.Head) != b.Checkpoint:
		err = errors.New("its root or size is not the signed one")
	case len(b.Proofs) != len(b.Receipts):
		err = fmt.Errorf("there are %d proofs for %d receipts", len(b.Proofs), len(b.Receipts))
	}
	if !b.Verification.Passes("the checkpoint", err) {
		return false
	}
	ok := true
	for i, proof := range b.Proofs {
		err := b.Head.CheckInclusion(proof.LeafIndex, b.Receipts[i], proof.Hashes)
		if err == nil && proof.LeafIndex != sequences[i] {
			err = errors.New("it is for another place in the ledger")
		}
		ok = b.Verification.Passes(fmt.Sprint("proof ", i), err) && ok
	}
	return ok
}
