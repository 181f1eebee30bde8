package authority

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// The two ways to vote.
const (
	Approve = "approve"
	Reject  = "reject"
)

// Terms is what members sign about a proposal. It is the evidence in the record
// that files one, so the signed texts can be rebuilt from the ledger alone.
type Terms struct {
	ID        string    `json:"id"`
	Requester Agent     `json:"requester"`
	Tool      string    `json:"tool"`
	Class     int       `json:"class"`
	ExpiresAt time.Time `json:"expires_at"`
	// Digest is an ActionDigest. The record of the action, when it runs, has it
	// as its parameters_hash.
	Digest string `json:"digest"`
	// Subject, for some tools, states in the clear what the action commits to, so
	// that a verifier can hold the action's evidence against it.
	Subject string `json:"subject,omitzero"`
}

// Kind implements Evidence.
func (Terms) Kind() string { return "proposal" }

// ActionDigest hashes an action's canonical arguments and what they refer to,
// which is canonical JSON or empty.
func ActionDigest(salt, arguments, refers []byte) string { return canon.Hash(salt, arguments, refers) }

// VoteMessage returns the text that a member signs to cast this vote, with nothing added.
func (t Terms) VoteMessage(ledgerID, vote string) string {
	text := fmt.Sprintf("bylaw vote: %s\nTool: %s\nRequester: %s\nClass: %d\nExpires: %s\nProposal: %s\nLedger: %s\nDigest: %s",
		vote, t.Tool, t.Requester, t.Class, t.ExpiresAt.UTC().Format(time.RFC3339Nano), t.ID, ledgerID, t.Digest)
	if t.Subject != "" {
		text += "\nSubject: " + t.Subject
	}
	return text
}

// Message is VoteMessage with a line for each thing that the vote adds.
func (t Terms) Message(ledgerID string, vote Vote) string {
	text := t.VoteMessage(ledgerID, vote.Vote)
	if vote.ReasonDigest != "" {
		text += "\nReason: sha256:" + vote.ReasonDigest
	}
	if vote.Standing != (StandingTerms{}) {
		text += vote.Standing.lines()
	}
	return text
}

// Vote is a signed vote. WithoutText, it is the evidence in the record that accepts it.
type Vote struct {
	ProposalID string `json:"proposal_id"`
	Vote       string `json:"vote" enum:"approve,reject"`
	// Reason is the member's own words. What is signed is their digest, since a
	// passkey's assertion quotes the signed text, and so puts it in the ledger.
	Reason       string `json:"reason,omitzero" max:"1000"`
	ReasonDigest string `json:"reason_digest,omitzero" max:"64"`
	// Standing, on an approval, also allows later calls like the proposal's.
	Standing StandingTerms `json:"standing,omitzero"`
	// Batch holds the BatchLine of each vote that the same signature cast, this one's included.
	Batch []string `json:"batch,omitempty" max:"25"`
	Proof
}

// WithReason returns the vote with a reason, or with none, given its proposal's salt.
func (v Vote) WithReason(salt []byte, reason string) Vote {
	v.Reason, v.ReasonDigest = reason, ""
	if reason != "" {
		v.ReasonDigest = canon.Hash(salt, []byte(reason))
	}
	return v
}

// WithoutText returns the vote as the ledger holds it. It counts all the same.
func (v Vote) WithoutText() Vote {
	v.Reason = ""
	return v
}

// Kind implements Evidence.
func (Vote) Kind() string { return "vote" }

// Voter returns the member of the present board who cast the vote on these terms.
func (t Terms) Voter(ledgerID string, now *policy.Policy, vote Vote) (policy.Member, error) {
	if vote.ProposalID != t.ID || vote.Vote != Approve && vote.Vote != Reject {
		return policy.Member{}, errors.New("this is not a vote on this proposal")
	}
	if len(vote.Batch) == 0 {
		return vote.Signer(now, t.Message(ledgerID, vote))
	}
	if !slices.Contains(vote.Batch, t.BatchLine(ledgerID, vote)) {
		return policy.Member{}, errors.New("the signed batch does not hold this vote")
	}
	return vote.Signer(now, BatchMessage(ledgerID, vote.Vote, vote.Batch))
}

// Tally is where a vote stands.
type Tally struct {
	Quorum     int
	Approvals  []string
	Rejections []string
	members    int
}

// Count tallies votes, given in the order they were cast, by their signatures
// alone. Only a member's first vote counts, and only while the key that signed it
// is on the board. filedQuorum is the quorum of the policy at filing.
func (t Terms) Count(ledgerID string, now *policy.Policy, filedQuorum int, votes []Vote) Tally {
	tally := Tally{Quorum: max(1, filedQuorum, now.Quorum(t.Class)), members: len(now.Board.Members)}
	for _, vote := range votes {
		if member, err := t.Voter(ledgerID, now, vote); err == nil {
			tally = tally.With(member.Name, vote.Vote)
		}
	}
	return tally
}

// With returns the tally after a vote that this member is known to have signed.
func (t Tally) With(member, vote string) Tally {
	switch {
	case t.HasVoted(member):
	case vote == Approve:
		t.Approvals = append(slices.Clip(t.Approvals), member)
	default:
		t.Rejections = append(slices.Clip(t.Rejections), member)
	}
	return t
}

// HasVoted reports whether the member's vote was counted.
func (t Tally) HasVoted(member string) bool {
	return slices.Contains(t.Approvals, member) || slices.Contains(t.Rejections, member)
}

// Approved reports whether a quorum approves.
func (t Tally) Approved() bool { return len(t.Approvals) >= t.Quorum && len(t.Rejections) < t.Quorum }

// Rejected reports whether a quorum rejects, or approval is out of reach. A board
// that nobody has claimed yet decides nothing.
func (t Tally) Rejected() bool {
	return t.members > 0 && (len(t.Rejections) >= t.Quorum || t.members-len(t.Rejections) < t.Quorum)
}

// Closed is the evidence that a proposal ended without running, and never may.
type Closed struct {
	ProposalID string                  `json:"proposal_id"`
	State      lifecycle.ProposalState `json:"state"`
}

// Kind implements Evidence.
func (Closed) Kind() string { return "proposal_closed" }
