package verify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/internal/rules/reporting"
)

// ProofReport is the verdict on a proof, in plain words.
type ProofReport struct {
	Verdict  string `json:"verdict"`
	Valid    bool   `json:"valid"`
	LedgerID string `json:"ledger_id"`
	// Reason says why it is not valid.
	Reason      string        `json:"reason,omitzero"`
	Action      *ProvenAction `json:"action,omitzero"`
	Signed      *ProofText    `json:"signed,omitzero"`
	Shows       []string      `json:"shows,omitempty"`
	DoesNotShow []string      `json:"does_not_show,omitempty"`
	// Anchored is set if a witness was found to hold its checkpoint, and Independent if that is not the operator's own.
	Anchored    bool `json:"anchored"`
	Independent bool `json:"independently_anchored"`
}

// CheckProof judges a proof's file by the witnesses' pins.
func CheckProof(ctx context.Context, file []byte, witnesses Witnesses) *ProofReport {
	report := &ProofReport{Verdict: Valid, Valid: true, LedgerID: witnesses.Pins.LedgerID}
	err := report.judge(ctx, file, witnesses)
	if err == nil {
		return report
	}
	report = &ProofReport{Verdict: Invalid, LedgerID: report.LedgerID, Reason: err.Error()}
	if errors.Is(err, errNewerProof) {
		report.Verdict = Unsupported
	}
	return report
}

func (r *ProofReport) judge(ctx context.Context, file []byte, witnesses Witnesses) error {
	proof, written, err := openProof(file, witnesses.Pins)
	if err != nil {
		return err
	}
	c := newProofCheck(proof, witnesses.Pins)
	if err := c.run(); err != nil && c.newer != nil {
		return fmt.Errorf("%w (by this one's rules, %w)", errNewerProof, err)
	} else if err != nil {
		return err
	}
	found, err := json.Marshal(c.action)
	if err != nil {
		return err
	}
	found, foundErr := respell(found)
	if written, err = respell(written); err != nil || foundErr != nil || !bytes.Equal(found, written) {
		return errors.New("its summary of the action is not what its records show")
	}
	r.Action, r.Signed = &c.action, proof.Signed
	r.sayAction(c)
	r.sayDescent(c)
	return r.sayAnchor(ctx, c, witnesses)
}

func (r *ProofReport) shows(format string, args ...any) {
	r.Shows = append(r.Shows, fmt.Sprintf(format, args...))
}

func (r *ProofReport) lacks(format string, args ...any) {
	r.DoesNotShow = append(r.DoesNotShow, fmt.Sprintf(format, args...))
}

func (r *ProofReport) sayAction(c *proofCheck) {
	a := r.Action
	r.shows("%s asked to run %s, at Class %d.", a.Asker(), a.Tool, a.Class)
	if len(a.RejectedBy) > 0 {
		r.shows("Signed against it: %s.", strings.Join(a.RejectedBy, ", "))
	}
	switch signers := strings.Join(a.ApprovedBy, ", "); {
	case a.Basis == reporting.ByPolicy:
		r.shows("The policy asked for no signature.")
	case c.ran:
		r.shows("Signed for exactly this action: %s. It needed %d of the board of %d. It ran before the approval expired.", signers, a.Quorum, len(a.Board))
	default:
		r.shows("Signed for it: %s. No record here shows it running; the last leaves it %s.", cmp.Or(signers, "nobody"), a.State)
	}
	if c.ran && a.Basis == reporting.ByVote && a.State != string(lifecycle.ProposalExecuted) {
		r.lacks("That it succeeded: the last record leaves it %s.", a.State)
	}
	if c.classed {
		r.shows("The policy of the time let that caller do this, and put it at no higher class.")
	}
	if a.Standing != nil {
		r.shows("They also allowed %s.", a.Standing.Describe())
		r.lacks("Which calls ran under that standing approval, or whether it was ended early.")
	}
	for _, change := range a.Changes {
		r.shows("It changed %s from %.200s to %.200s.", change.Path, cmp.Or(string(change.Before), "nothing"), cmp.Or(string(change.After), "nothing"))
	}
	if a.Payment != nil {
		r.sayPayment(c, a.Payment)
	}
	if a.Basis == reporting.ByVote && r.Signed == nil && a.Changes == nil {
		r.lacks("The arguments that members were asked to sign: the file has only their digest.")
	}
}

func (r *ProofReport) sayPayment(c *proofCheck, p *reporting.Payment) {
	text := "The payment is of " + p.Sum()
	if p.Payee != "" {
		text += fmt.Sprintf(" to %q", p.Payee)
	} else {
		r.lacks("Who was paid, which its records do not hold. The server says %q.", c.proof.StatedPayee)
	}
	if p.Memo != "" {
		text += fmt.Sprintf(", for %q", p.Memo)
	}
	if p.SourceRef != "" {
		text += fmt.Sprintf(", with the reference %q", p.SourceRef)
	}
	switch {
	case p.PaidAt.IsZero():
		r.shows("%s. The last record leaves it %s, and not paid.", text, p.State)
	case c.waited:
		r.shows("%s. It waited out its objection window, and was recorded as paid at %s.", text, p.PaidAt.Format(time.RFC3339))
	default:
		r.shows("%s. It was recorded as paid at %s.", text, p.PaidAt.Format(time.RFC3339))
	}
	r.lacks("That money reached the payee: compare a bank's statement. The seat's other payments of that day, which set the class, are the server's sum.")
}

func (r *ProofReport) sayDescent(c *proofCheck) {
	board := cmp.Or(strings.Join(r.Action.Board, ", "), "empty")
	if c.changes.passed+c.recoveries.recovered == 0 {
		r.shows("The board (%s) and the policy are those that the company was founded or claimed with.", board)
	} else {
		r.shows("The board (%s) and the policy descend from the pinned ones by %s, each signed by the board before it or by its recovery key.",
			board, count(c.changes.passed+c.recoveries.recovered, "change"))
	}
	r.shows("Its %s are signed by the ledger's key, and are in a signed checkpoint of %d.", count(len(c.proof.Records), "record"), c.checkpoint.Size)
	var limits Report
	_, _ = c.changes.finish(&limits), c.recoveries.finish(&limits) // neither fails
	for _, limit := range limits.Trusted {
		r.lacks("This rests on the server: %s.", limit)
	}
	if c.newer != nil {
		r.lacks("What is newer than this verifier, first in %s.", c.newer)
	}
	r.lacks("What the server may have left out, such as an objection, a pause, a second use of the approval or another change to the board. " +
		"Only a whole export shows that. Times and the asker's name are the server's word.")
}

func (r *ProofReport) sayAnchor(ctx context.Context, c *proofCheck, witnesses Witnesses) error {
	for _, kept := range witnesses.Kept {
		if kept.Size == c.checkpoint.Size && kept.Root != c.checkpoint.Root {
			return fmt.Errorf("its checkpoint is not the one in %s", kept.Source)
		}
	}
	anchor := c.proof.Anchor
	if anchor == nil {
		r.lacks("That these records cannot be rewritten: no witness covers them yet. Ask for the proof again after the next anchor.")
		return nil
	}
	receipt := &anchor.Receipt
	if receipt.Checkpoint != c.proof.Checkpoint {
		return errors.New("its anchor is of another checkpoint")
	}
	err := witnesses.confirm(ctx, c.pins, receipt, anchor.Transaction, c.checkpoint)
	if _, skipped := errors.AsType[unreachable](err); skipped {
		r.lacks("That a witness holds the checkpoint. Its %.20s anchor was not confirmed: %v.", receipt.Witness, err)
		return nil
	} else if err != nil {
		return fmt.Errorf("its anchor is bad: %w", err)
	}
	r.Anchored, r.Independent = true, receipt.Independent()
	if stamp, err := witness.OpenStamp(receipt.Token, receipt.Checkpoint); err == nil {
		r.shows("A pinned timestamp authority saw that checkpoint at %s.", stamp.Time.UTC().Format(time.RFC3339))
	} else {
		r.shows("A witness (%.20s) holds that checkpoint.", receipt.Witness)
	}
	if !r.Independent {
		r.lacks("That these records cannot be rewritten: that witness may be in the operator's hands.")
	}
	return nil
}

// String returns the report for people.
func (r *ProofReport) String() string {
	if !r.Valid {
		return fmt.Sprintf("%s: proof: %s\n", strings.ToUpper(r.Verdict), printable.Line(r.Reason))
	}
	subject := "proposal " + r.Action.ProposalID + " (" + r.Action.State + ")"
	if p := r.Action.Payment; p != nil {
		subject = "payment " + p.ID + " (" + p.State + ")"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "VALID: proof of %s, in ledger %s\n", printable.Line(subject), r.LedgerID)
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "\n%s:\n", title)
		}
		for _, line := range lines {
			fmt.Fprintf(&text, "  - %s\n", printable.Line(line))
		}
	}
	section("It shows", r.Shows)
	if signed := r.Signed; signed != nil {
		arguments, _ := respell(signed.Arguments)
		lines := []string{fmt.Sprintf("Arguments: %.400s", arguments)}
		if refers, _ := respell(signed.Refers); refers != nil {
			lines = append(lines, fmt.Sprintf("They refer to: %.400s", refers))
		}
		section(`What members were asked to sign (the file has it whole, under "signed")`, lines)
	}
	section("It does not show", r.DoesNotShow)
	section("A member signed several proposals at once, so it also names", r.Action.AlsoNames)
	return text.String()
}
