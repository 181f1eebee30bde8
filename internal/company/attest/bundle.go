package attest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
	"slices"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/verify"
)

// MaxBundleReceipts is how many receipts one bundle holds. Older ones go in further bundles.
const MaxBundleReceipts = 10_000

// bytesPerReceipt is about what one takes in a bundle, with its proof.
const bytesPerReceipt = 2500

// recentAnchors is how far back a bundle looks for each witness's latest receipt.
const recentAnchors = 12

type bundleInput struct {
	ForAgent
	Limit  int   `json:"limit,omitzero" min:"1" max:"10000" doc:"Hold only this many of the newest receipts."`
	EndSeq int64 `json:"end_seq,omitzero" min:"1" doc:"The next_end_seq of the bundle before, to get older receipts."`
}

// Bundled is the result of generate_evidence_bundle.
type Bundled struct {
	Bundle       jsontext.Value `json:"bundle"`
	ReceiptCount int            `json:"receipt_count"`
	NextEndSeq   int64          `json:"next_end_seq,omitzero"`
}

func (s *Service) bundleTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "generate_evidence_bundle", Read: true, AnswerBytes: MaxBundleReceipts * bytesPerReceipt,
		Description: "Get one signed document with an agent's artifact, its receipts and the proofs that they are in the ledger. " +
			"Anyone with the issuer's public key can check it offline.",
	}, func(c *govern.Call, in bundleInput) (*Bundled, error) {
		agent, line, err := s.target(c, in.ForAgent)
		if err != nil {
			return nil, err
		} else if len(line) == 0 || line[0].Artifact == nil {
			return nil, govern.Refuse(govern.NotAttested, "%s has never attested", agent).WithHint("Name an agent that has, or call attest_subject first.")
		}
		bundle := &authority.Bundle{
			Agent: agent, Artifact: line[0].Artifact, PortalState: string(cmp.Or(line.stop(c).state, lifecycle.PortalActive)),
			LedgerID: c.LedgerID(), GeneratedAt: c.Now.Format(records.TimeFormat), EndSeq: cmp.Or(in.EndSeq, math.MaxInt64),
		}
		return govern.Once(c, "bundle", func(ctx context.Context) (*Bundled, error) {
			if err := s.fill(ctx, c, bundle, cmp.Or(in.Limit, MaxBundleReceipts)); err != nil {
				return nil, err
			}
			signed, err := bundle.Sign(s.Key)
			return &Bundled{Bundle: signed, ReceiptCount: len(bundle.Receipts), NextEndSeq: max(0, bundle.StartSeq-1)}, err
		})
	})
}

func (s *Service) fill(ctx context.Context, c *govern.Call, bundle *authority.Bundle, limit int) error {
	pins, err := s.Pins(ctx)
	if err != nil {
		return err
	}
	if bundle.Keys, err = canon.Marshal(pins.Keys); err != nil {
		return err
	}
	snapshot, err := s.Tree.Checkpoint(ctx)
	if err != nil {
		return err
	}
	bundle.Checkpoint, bundle.EndSeq = authority.ReferTo(snapshot.Checkpoint), min(bundle.EndSeq, snapshot.Size-1)
	if err := addReceipts(ctx, c, bundle, limit); err != nil {
		return err
	}
	for i := range bundle.Proofs {
		if bundle.Proofs[i].Hashes, err = snapshot.ProveRecord(ctx, bundle.Proofs[i].LeafIndex); err != nil {
			return err
		}
	}
	if err := addEarlierArtifacts(c, bundle); err != nil {
		return err
	}
	return addAnchors(ctx, c, bundle, pins, snapshot)
}

func addReceipts(ctx context.Context, c *govern.Call, bundle *authority.Bundle, limit int) error {
	receipts, err := ledger.LatestReceipts(ctx, c.DB(), PortalID(bundle.Agent), bundle.EndSeq, limit+1)
	if len(receipts) > limit {
		bundle.StartSeq, receipts = receipts[limit].Seq+1, receipts[:limit]
	}
	for _, receipt := range slices.Backward(receipts) {
		bundle.Receipts = append(bundle.Receipts, receipt.Record)
		bundle.Proofs = append(bundle.Proofs, authority.InclusionProof{LeafIndex: receipt.Seq})
	}
	return err
}

// addEarlierArtifacts adds those that receipts name, so that attesting again hides no drift.
func addEarlierArtifacts(c *govern.Call, bundle *authority.Bundle) error {
	present := canon.Hash(bundle.Artifact)
	last := []byte(present)
	for _, sealed := range bundle.Receipts {
		if bytes.Contains(sealed, last) { // an artifact's receipts come in one run
			continue
		}
		receipt, err := evidenceIn[authority.Receipt](sealed)
		if err != nil {
			return err
		}
		last = []byte(receipt.ArtifactHash)
		if receipt.ArtifactHash == present {
			continue
		}
		earlier, err := artifacts.Get(c.Tx, artifactID(receipt.ArtifactHash))
		if err != nil {
			return err
		}
		bundle.EarlierArtifacts = append(bundle.EarlierArtifacts, earlier.Artifact)
	}
	return nil
}

func evidenceIn[E authority.Evidence](sealed []byte) (*E, error) {
	var record records.Record
	if err := json.Unmarshal(sealed, &record); err != nil {
		return nil, err
	}
	found, err := authority.Find[E](&record)
	if found == nil {
		return nil, errors.Join(errors.New("a record lacks the evidence that it is filed under"), err)
	}
	return found, nil
}

// addAnchors adds each witness's latest receipt.
func addAnchors(ctx context.Context, c *govern.Call, bundle *authority.Bundle, pins *records.Pins, snapshot *merkle.Snapshot) error {
	trail, err := ledger.OfKindBefore(ctx, c.DB(), witness.Receipt{}.Kind(), snapshot.Size, recentAnchors)
	seen := map[string]bool{}
	for _, stored := range trail {
		receipt, err := evidenceIn[witness.Receipt](stored.Record)
		if err != nil {
			return err
		} else if seen[receipt.Witness] {
			continue
		}
		seen[receipt.Witness] = true
		anchored, err := pins.OpenCheckpoint(receipt.Checkpoint)
		if err != nil {
			return err
		}
		var anchor authority.BundleAnchor
		if anchor.Consistency, err = snapshot.ProveExtends(ctx, anchored); err != nil {
			return err
		}
		if anchor.Transaction, err = AnchorTransaction(ctx, c, receipt); err != nil {
			return err
		}
		if anchor.Receipt, err = canon.Marshal(receipt); err != nil {
			return err
		}
		bundle.Anchors = append(bundle.Anchors, anchor)
	}
	return err
}

// AnchorTransaction returns the transaction that a receipt names, if it is of a chain.
func AnchorTransaction(ctx context.Context, c *govern.Call, receipt *witness.Receipt) (jsontext.Value, error) {
	if receipt.Mined == nil {
		return nil, nil
	}
	sealed, err := ledger.LastOfKindWith(ctx, c.DB(), witness.Transaction{}.Kind(), receipt.Mined.Transaction)
	if err != nil {
		return nil, err
	}
	transaction, err := evidenceIn[witness.Transaction](sealed)
	if err != nil {
		return nil, err
	}
	return canon.Marshal(transaction)
}

type verifyBundleInput struct {
	Bundle    args.Free `json:"bundle" max:"4194304" doc:"From generate_evidence_bundle. Check a larger one with bylaw verify."`
	PinnedKey string    `json:"pinned_public_key" max:"64" doc:"The issuer's key in hex, from a source that you trust and not from the bundle."`
	ForAgent
}

// BundleVerdict is the result of verify_bundle_offline.
type BundleVerdict struct {
	Verification authority.Verification `json:"verification"`
}

func (s *Service) verifyBundleTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "verify_bundle_offline", Read: true,
		Description: "Check an evidence bundle under a pinned key, in four steps: its artifact, its receipts, their Merkle proofs and its anchor.",
	}, func(c *govern.Call, in verifyBundleInput) (*BundleVerdict, error) {
		key, err := hex.DecodeString(in.PinnedKey)
		if err != nil || len(key) != ed25519.PublicKeySize {
			return nil, govern.Refuse(govern.Invalid, "pinned_public_key: must be 64 hex digits, like issuer_public_key")
		}
		return govern.Once(c, "verify", func(ctx context.Context) (*BundleVerdict, error) {
			pins, err := s.Pins(ctx)
			if err != nil {
				return nil, err
			}
			witnesses := s.Witnesses
			witnesses.Pins = pins
			return &BundleVerdict{verify.Bundle(ctx, jsontext.Value(in.Bundle), key, witnesses).Verification}, nil
		})
	})
}
