package console

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// step is a record, in words.
type step struct {
	Seq           int64
	At            time.Time
	Agent         authority.Agent
	Tool, Outcome string
	Class         *int
	// Did is what the agent did, and Why the codes of a refusal.
	Did, Why string
	// ItemID and ProposalID are what the record concerns.
	ItemID, ProposalID string
}

type witnessed struct {
	step
	witness.Receipt
}

func readStep(stored ledger.Stored) (step, *records.Record) {
	record := new(records.Record)
	if json.Unmarshal(stored.Record, record) != nil {
		return step{Seq: stored.Seq, Agent: authority.Anonymous, Outcome: records.OutcomeFailure, Did: "left a record that cannot be read"}, record
	}
	detail := record.ActionDetail
	s := step{
		Seq: stored.Seq, Tool: detail.ToolName, Outcome: record.Outcome, Class: detail.Class, Did: deed(record),
		Why: label(strings.Join(record.DenyReasons, ", ")), ItemID: detail.ItemID, ProposalID: detail.ProposalID,
	}
	s.At, _ = time.Parse(records.TimeFormat, record.Time())
	s.Agent, _ = authority.ParseAgent(record.AgentID)
	return s, record
}

func readSteps(records []ledger.Stored) []step {
	steps := make([]step, len(records))
	for i, stored := range records {
		steps[i], _ = readStep(stored)
	}
	return steps
}

func signedWith(proof authority.Proof) string {
	if proof.Signature == "" {
		return " with a passkey"
	}
	return " with a wallet"
}

func voteExtras(vote *authority.Vote) string {
	switch {
	case len(vote.Batch) > 0:
		return fmt.Sprintf(", in a batch of %d", len(vote.Batch))
	case vote.Standing != authority.StandingTerms{}:
		return ", and to allow calls like it " + board.Limits(vote.Standing)
	}
	return ""
}

// deed words a record by its evidence. Evidence that cannot be read is left to `verify`.
func deed(record *records.Record) string {
	tool := record.ActionDetail.ToolName
	if terms, _ := authority.Find[authority.Terms](record); terms != nil {
		return "asked the board to allow " + terms.Tool
	}
	if slices.Contains(record.DenyReasons, string(govern.Pending)) {
		return "waited for the board to allow " + tool
	}
	if record.Outcome == records.OutcomeDenied {
		return "was refused " + tool
	}
	if vote, _ := authority.Find[authority.Vote](record); vote != nil {
		return "signed to " + vote.Vote + signedWith(vote.Proof) + voteExtras(vote)
	}
	if request, _ := authority.Find[authority.Request](record); request != nil && !request.Absent() {
		return "signed the request “" + request.Action + "”" + signedWith(request.Proof)
	}
	if record.ActionDetail.Decision == records.DecisionApproved {
		return "ran " + tool + " with the board’s approval"
	}
	if record.ActionDetail.Decision == records.DecisionStanding {
		return "ran " + tool + " under a standing approval"
	}
	if payment, _ := authority.Find[authority.Payment](record); payment != nil {
		return "marked the payment as " + strings.ToLower(label(string(payment.State)))
	}
	if closed, _ := authority.Find[authority.Closed](record); closed != nil {
		return "closed the proposal as " + string(closed.State)
	}
	if record.ActionType == records.TypeToolCall {
		return "called " + tool
	}
	return "recorded " + tool
}

// anchorOf returns the first receipt that covers a record, or the first independent one if that came soon after.
func (v *visit) anchorOf(seq int64) (first *witnessed, err error) {
	trail, err := ledger.OfKindAfter(v.Context(), v.DB(), witness.Receipt{}.Kind(), seq, 12)
	for _, stored := range trail {
		s, record := readStep(stored)
		receipt, _ := authority.Find[witness.Receipt](record)
		if receipt != nil && records.ClaimedSize(receipt.Checkpoint) > seq && (first == nil || receipt.Independent() && !first.Independent()) {
			first = &witnessed{s, *receipt}
		}
	}
	return first, err
}
