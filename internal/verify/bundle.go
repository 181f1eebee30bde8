package verify

import (
	"context"
	"crypto/ed25519"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Witnesses is what a bundle's anchors can be checked against.
type Witnesses struct {
	// Pins gives the roots that a timestamp must chain to.
	Pins *records.Pins
	// Node may be nil.
	Node *witness.Node
	// Folder, if set, and Kept are where a folder witness's checkpoints may be found.
	Folder witness.Folder
	Kept   []Outside
}

// BundleReport is the verdict on an evidence bundle.
type BundleReport struct {
	Verdict      string                 `json:"verdict"`
	Valid        bool                   `json:"valid"`
	LedgerID     string                 `json:"ledger_id,omitzero"`
	Agent        string                 `json:"agent,omitzero"`
	PortalState  string                 `json:"portal_state,omitzero"`
	Verification authority.Verification `json:"verification"`
}

// unreachable says why an anchor can be neither confirmed nor refuted.
type unreachable struct{ error }

// Bundle checks an evidence bundle under the issuer's key.
func Bundle(ctx context.Context, text jsontext.Value, issuer ed25519.PublicKey, witnesses Witnesses) *BundleReport {
	b := authority.OpenBundle(text, issuer)
	v := &b.Verification
	switch {
	case !v.Overall:
		v.Notes = append(v.Notes, "its anchors were not looked up, as an earlier step failed")
	case len(b.Anchors) == 0:
		v.Notes = append(v.Notes, "the ledger had not been anchored when the bundle was made")
	default:
		witnesses.checkAnchors(ctx, b)
	}
	if !v.Overall {
		return &BundleReport{Verdict: Invalid, Verification: *v}
	}
	return &BundleReport{Verdict: Valid, Valid: true, LedgerID: b.LedgerID, Agent: b.Agent.String(), PortalState: b.PortalState, Verification: *v}
}

func (w Witnesses) checkAnchors(ctx context.Context, b *authority.OpenedBundle) {
	v := &b.Verification
	for i, anchor := range b.Anchors {
		var receipt witness.Receipt
		size, err := w.checkAnchor(ctx, b, anchor, &receipt)
		if _, skipped := errors.AsType[unreachable](err); skipped {
			v.Notes = append(v.Notes, fmt.Sprintf("its %.20s anchor was not confirmed: %v", receipt.Witness, err))
			continue
		}
		if !v.Passes(fmt.Sprint("anchor ", i), err) {
			v.Anchor, v.AnchoredReceipts = authority.AnchorFailed, 0
			return
		}
		covered, _ := slices.BinarySearchFunc(b.Proofs, size, func(p authority.InclusionProof, size int64) int { return int(p.LeafIndex - size) })
		v.Anchor, v.AnchoredReceipts = authority.AnchorVerified, max(v.AnchoredReceipts, covered)
		note := fmt.Sprintf("its %.20s anchor covers %d of %s", receipt.Witness, covered, count(len(b.Proofs), "receipt"))
		if !receipt.Independent() {
			note += ", but may be in the operator's hands"
		}
		v.Notes = append(v.Notes, note)
	}
}

// checkAnchor returns how many of the ledger's records a witness is found to hold.
func (w Witnesses) checkAnchor(ctx context.Context, b *authority.OpenedBundle, anchor authority.BundleAnchor, receipt *witness.Receipt) (int64, error) {
	if err := json.Unmarshal(anchor.Receipt, receipt); err != nil {
		return 0, err
	}
	anchored, err := b.Pins.OpenCheckpoint(receipt.Checkpoint)
	if err == nil {
		err = b.Head.CheckExtends(anchored, anchor.Consistency)
	}
	if err == nil {
		err = w.confirm(ctx, &b.Pins, receipt, anchor.Transaction, anchored)
	}
	return anchored.Size, err
}

// confirm checks that the receipt's witness holds its checkpoint.
func (w Witnesses) confirm(ctx context.Context, pins *records.Pins, receipt *witness.Receipt, transaction jsontext.Value, anchored records.Checkpoint) error {
	switch {
	case len(receipt.Token) > 0:
		return w.checkStamp(receipt)
	case receipt.Mined != nil:
		return w.checkMined(ctx, receipt, transaction)
	}
	return w.checkKept(pins, receipt, anchored)
}

func (w Witnesses) checkStamp(receipt *witness.Receipt) error {
	stamp, err := witness.OpenStamp(receipt.Token, receipt.Checkpoint)
	if err != nil {
		return err
	}
	if roots, err := witness.CertPool(w.Pins.TimestampRoots); err != nil || stamp.ChainsTo(roots) != nil {
		return unreachable{errors.New("its authority's root is not pinned")}
	}
	return nil
}

func (w Witnesses) checkMined(ctx context.Context, receipt *witness.Receipt, text jsontext.Value) error {
	var transaction witness.Transaction
	if err := json.Unmarshal(text, &transaction); err != nil {
		return fmt.Errorf("it lacks its transaction: %w", err)
	}
	mined := receipt.Mined
	if note, err := transaction.Note(); err != nil {
		return err
	} else if note != receipt.Checkpoint || transaction.Hash != mined.Transaction || transaction.Account != mined.Account {
		return errors.New("its transaction does not carry its checkpoint")
	}
	if w.Node == nil {
		return unreachable{fmt.Errorf("that takes a node of chain %d (--rpc)", mined.ChainID)}
	}
	if _, err := w.Node.MinedCount(ctx, mined.Account); err != nil {
		return unreachable{err}
	}
	if block, err := w.Node.Find(ctx, mined.Transaction, mined.Block); err != nil {
		return unreachable{err}
	} else if block == 0 {
		return fmt.Errorf("its transaction is not on chain %d", mined.ChainID)
	}
	return nil
}

func (w Witnesses) checkKept(pins *records.Pins, receipt *witness.Receipt, anchored records.Checkpoint) error {
	kept := slices.Clone(w.Kept)
	if w.Folder != "" {
		note, _ := witness.ReadNote(filepath.Join(string(w.Folder), filepath.Base(receipt.File)))
		if checkpoint, err := pins.OpenCheckpoint(note); err == nil {
			kept = append(kept, Outside{Checkpoint: checkpoint})
		}
	}
	switch i := slices.IndexFunc(kept, func(c Outside) bool { return c.Size == anchored.Size }); {
	case i < 0:
		return unreachable{errors.New("that takes the witness's folder (--checkpoint)")}
	case kept[i].Root != anchored.Root:
		return fmt.Errorf("the witness's checkpoint of %s is another", count(anchored.Size, "record"))
	}
	return nil
}

// String returns the report for people.
func (r *BundleReport) String() string {
	v := r.Verification
	var text strings.Builder
	if r.Valid {
		fmt.Fprintf(&text, "VALID: evidence bundle for %s of ledger %s: %s, %d with drift; its portal was %s\n",
			r.Agent, r.LedgerID, count(v.Receipts, "receipt"), v.DriftReceipts, r.PortalState)
	} else {
		text.WriteString("INVALID: evidence bundle\n")
	}
	word := map[bool]string{true: authority.AnchorVerified, false: authority.AnchorFailed}
	fmt.Fprintf(&text, "\n  1. artifact and bundle signatures: %s\n  2. receipt signatures: %s\n  3. Merkle proofs: %s\n  4. anchor: %s\n\n",
		word[v.ArtifactSig], word[v.ReceiptSigs], word[v.MerkleProofs], v.Anchor)
	for _, line := range slices.Concat(v.Errors, v.Notes) {
		// An error can quote the file, which must not reach the terminal as it is.
		fmt.Fprintf(&text, "  - %s\n", strings.Trim(fmt.Sprintf("%q", line), `"`))
	}
	return text.String()
}
