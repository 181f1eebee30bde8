package verify

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// knownKinds are the kinds of evidence that a rule reads, or that only inform a reader.
var knownKinds = []string{
	"policy", "policy_part", "policy_merge", "claim", "recovery_key", "proposal", "vote", "proposal_closed", "standing", "request", "payment", "hire", "certification", "post",
	"attestation", "receipt", "termination", "disclosure", "tool_definition", "server_listed", "key_rotation", "gap", "clock_step",
	"anchor_mark", "anchor_transaction", "anchor_receipt", "client_report",
	"consent",       // a seat for a client that signs in by OAuth
	"issued",        // whom a token was made for
	"call_count",    // calls that were counted instead of recorded
	"quota_reached", // a seat that the board was told of
	"turned_away",
	"run_start", "run_end",
}

var decisions = []string{"", records.DecisionRead, records.DecisionAllowed, records.DecisionApproved, records.DecisionStanding, records.DecisionReplayed}

// decode reads evidence, and notes a member that this verifier does not know.
func (s *step) decode(item records.Evidence, into any) error {
	err := json.Unmarshal(item.Body, into, json.RejectUnknownMembers(true))
	if errors.Is(err, json.ErrUnknownName) {
		s.unknown = fmt.Sprintf("its %.40q evidence has a member that this verifier does not know", item.Kind)
		err = json.Unmarshal(item.Body, into)
	}
	if err != nil {
		return fmt.Errorf("read %s evidence: %w", item.Kind, err)
	}
	return nil
}

// noteNewer keeps the first sign that the ledger was written by a newer bylaw.
// Only a record whose signature is good gets here.
func (l *ledger) noteNewer(s *step) {
	if l.Quick || s.refused() {
		return
	}
	for _, item := range s.ActionDetail.Evidence {
		if !slices.Contains(knownKinds, item.Kind) && len(l.unknownEvidence) < 100 {
			l.unknownEvidence[item.Kind] = true
			s.unknown = fmt.Sprintf("it holds %.40q evidence, which this verifier has no rule for", item.Kind)
		}
	}
	switch {
	case l.newer != nil:
	case s.unknown != "":
		l.newer = &records.Fault{Record: s.SequenceNumber, Reason: s.unknown}
	case s.HasUnknownMembers:
		l.newer = &records.Fault{Record: s.SequenceNumber, Reason: "it has a member that this verifier does not know"}
	case !slices.Contains(decisions, s.ActionDetail.Decision):
		l.newer = &records.Fault{Record: s.SequenceNumber, Reason: fmt.Sprintf("its decision, %.40q, is not one that this verifier knows", s.ActionDetail.Decision)}
	}
}
