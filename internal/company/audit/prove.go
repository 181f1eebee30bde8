// Package audit answers an auditor from the company's own state: with a report, or with the proof of one action.
package audit

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"slices"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
)

// Prover makes proofs.
type Prover struct {
	Tree   *merkle.Tree
	Issuer ed25519.PrivateKey
	Pins   func(context.Context) (*records.Pins, error)
}

// Proven is a proof's file, with what its sender should know.
type Proven struct {
	File string `json:"file"`
	// Notes say what it reveals of other actions, and whether to ask again later.
	Notes []string `json:"notes,omitempty"`
}

// subject is one action. It has a proposal, a payment or both.
type subject struct {
	proposal *board.Proposal
	payment  *payments.Payment
}

// Prove returns the proof of a proposal or a payment, given its id or that of its hire or standing approval.
func (p *Prover) Prove(c *govern.Call, id string) (*Proven, error) {
	about, err := findSubject(c, id)
	if err != nil {
		return nil, err
	}
	own, err := about.records(c)
	if err != nil {
		return nil, err
	}
	if len(own) == 0 {
		return nil, govern.Refuse(govern.Conflict, "payment %s has not been executed, so there is nothing to prove", id).
			WithHint("If it has been proposed, give the proposal's id.")
	}
	pins, err := p.Pins(c.Context())
	if err != nil {
		return nil, err
	}
	proof := about.start()
	if err := p.addRecords(c, proof, own, pins); err != nil {
		return nil, err
	}
	if proof.History, err = packHistory(c, own, pins); err != nil {
		return nil, err
	}
	if proof.Action, err = proof.Check(pins); err != nil {
		return nil, govern.Refuse(govern.Conflict, "the records of %s do not prove it: %v", id, err).WithHint("Run `bylaw verify` on the whole ledger.")
	}
	if paid := proof.Action.Payment; paid != nil && paid.Payee == "" && about.payment != nil {
		proof.StatedPayee = about.payment.Payee.Name
	}
	file, err := proof.File(p.Issuer)
	return &Proven{File: string(file), Notes: notesOn(proof)}, err
}

func notesOn(proof *verify.Proof) (notes []string) {
	if others := len(proof.Action.AlsoNames); others > 0 {
		notes = append(notes, fmt.Sprintf("A member signed several proposals at once, so this proof gives the id, tool, seat and class of %d more, under also_names. It has none of their arguments.", others))
	}
	if proof.Anchor == nil {
		notes = append(notes, "No witness covers it yet. It is valid, and says so; after `bylaw anchor`, a new proof has the anchor.")
	}
	return notes
}

func findSubject(c *govern.Call, id string) (about subject, err error) {
	paymentID, proposalID := id, id
	hire, err := hiring.Hires.Find(c.Tx, id)
	if err != nil {
		return about, err
	} else if hire != nil {
		paymentID = hire.PaymentID
	}
	standing, err := board.Standings.Find(c.Tx, id)
	if err != nil {
		return about, err
	} else if standing != nil {
		proposalID = standing.Proposal.ID
	}
	if about.payment, err = payments.Payments.Find(c.Tx, paymentID); err != nil {
		return about, err
	} else if about.payment != nil {
		proposalID = about.payment.ProposalID
	}
	if about.proposal, err = board.Proposals.Find(c.Tx, proposalID); err != nil || about.payment != nil {
		return about, err
	}
	if about.proposal == nil {
		return about, govern.Refuse(govern.NotFound, "no proposal or payment has the id %.64q", id).WithHint("`bylaw report` lists them.")
	}
	about.payment, err = paymentOf(c, about.proposal)
	return about, err
}

func (s subject) start() *verify.Proof {
	proof := &verify.Proof{Format: verify.ProofFormat}
	// What members see of a change of policy lists other calls. The history has the change itself.
	if p := s.proposal; p != nil && !p.TextRemoved && p.Tool != policy.UpdateTool {
		proof.Signed = &verify.ProofText{Arguments: p.Arguments, Refers: p.SignedContext, Salt: p.Salt}
	}
	return proof
}

// records returns those that file, decide, run or end the action.
func (s subject) records(c *govern.Call) (own []*entry, err error) {
	var ids []string
	if s.proposal != nil {
		ids = append(ids, s.proposal.ID)
	}
	if s.payment != nil {
		ids = append(ids, s.payment.ID)
		if s.payment.Escrow != nil {
			ids = append(ids, s.payment.Escrow.ID)
		}
	}
	found, err := decodeAll(ledger.EvidenceAbout(c.Context(), c.DB(), ids...))
	return slices.DeleteFunc(found, func(e *entry) bool { return !s.owns(e) }), err
}

func (s subject) owns(e *entry) bool {
	if moved := find[authority.Payment](e); moved != nil {
		return s.payment != nil && moved.ID == s.payment.ID
	}
	detail := e.ActionDetail
	if s.proposal == nil || detail.ProposalID != s.proposal.ID {
		return false
	}
	if e.filesOrVotesOn(s.proposal.ID) || detail.Decision == records.DecisionApproved {
		return true
	}
	if closed := find[authority.Closed](e); closed != nil {
		// Another action can close a proposal in passing, and its record is not this proof's to show.
		request := find[authority.Request](e)
		byAnother := detail.Decision != "" && detail.ToolName != "proposal_withdraw" || request != nil && detail.ItemID != s.proposal.ID
		return closed.ProposalID == s.proposal.ID && !byAnother && find[authority.PolicyChange](e) == nil
	}
	return e.ActionType == records.TypeToolResponse || e.ActionType == records.TypeError
}

func (p *Prover) addRecords(c *govern.Call, proof *verify.Proof, own []*entry, pins *records.Pins) error {
	ctx, last := c.Context(), own[len(own)-1].Seq
	receipt, err := findReceipt(c, last, pins)
	if err != nil {
		return err
	}
	// With no anchor, the smallest checkpoint tells nothing of how much has happened since.
	size := last + 1
	if receipt != nil {
		size, proof.Anchor = records.ClaimedSize(receipt.Checkpoint), &verify.ProofAnchor{Receipt: *receipt}
		if proof.Anchor.Transaction, err = attest.AnchorTransaction(ctx, c, receipt); err != nil {
			return err
		}
	}
	snapshot, err := p.Tree.At(ctx, size)
	if err != nil {
		return err
	}
	if receipt != nil && receipt.Checkpoint != snapshot.Note {
		return fmt.Errorf("%w: its first %d records are not those that were anchored", merkle.ErrRewritten, size)
	}
	proof.Checkpoint = snapshot.Note
	for _, e := range own {
		record := verify.ProofRecord{Line: e.Stored.Record}
		if len(e.Facts) > 0 {
			record.Line = records.AppendLineWithFacts(nil, e.Stored.Record, e.Salt, e.Facts)
		}
		if record.Inclusion, err = snapshot.ProveRecord(ctx, e.Seq); err != nil {
			return err
		}
		proof.Records = append(proof.Records, record)
	}
	return nil
}

// receiptsSearched is how many receipts are read just after an action, and how many at the ledger's end.
const receiptsSearched = 24

// findReceipt returns the best anchor that covers a record, or nil: one that can be checked offline,
// else one of an independent witness, and among equals the earliest, which dates it most closely.
func findReceipt(c *govern.Call, seq int64, pins *records.Pins) (best *witness.Receipt, err error) {
	kind := witness.Receipt{}.Kind()
	next, err := decodeAll(ledger.OfKindAfter(c.Context(), c.DB(), kind, seq, receiptsSearched))
	if err != nil {
		return nil, err
	}
	latest, err := decodeAll(ledger.OfKindBefore(c.Context(), c.DB(), kind, 1<<62, receiptsSearched))
	slices.Reverse(latest)
	worth := func(r *witness.Receipt) int {
		switch {
		case len(r.Token) > 0 && len(pins.TimestampRoots) > 0:
			return 2
		case r.Independent():
			return 1
		}
		return 0
	}
	for _, e := range slices.Concat(next, latest) {
		receipt := find[witness.Receipt](e)
		if receipt != nil && records.ClaimedSize(receipt.Checkpoint) > seq && (best == nil || worth(receipt) > worth(best)) {
			best = receipt
		}
	}
	return best, err
}
