package govern

import (
	"encoding/json/jsontext"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// What Approvals.Hold and Approvals.Follow can do with a call, besides refusing it.

// Replay answers the call with what came of its proposal: a result or a failure.
func (c *Call) Replay(class int, result jsontext.Value, failure *Failure) {
	c.Class = class
	c.answer = Answer{Result: result, Failure: failure, Decision: records.DecisionReplayed, Class: class, Reason: "the proposal has already run"}
}

// Join has the call run under an approved proposal, as if it had named it.
func (c *Call) Join(proposalID string) {
	action := *c.Action // the next attempt starts from the original
	action.ProposalID, action.joined = proposalID, true
	c.Action = &action
}

// RunJoined takes a call that joined its proposal only after it was classed on to its end.
func (c *Call) RunJoined() error {
	c.Facts, c.SignedContext, c.Subject, c.ReasonDetail = policy.Facts{}, nil, "", ""
	if replayed, err := c.openProposal(); replayed || err != nil {
		return err
	}
	return c.decide()
}

// Replayed reports whether the call has been given an earlier one's answer.
func (c *Call) Replayed() bool { return c.answer.Replayed() }

func (c *Call) follow(proposalID string, waited bool) (replayed bool, err error) {
	err = c.engine.parts.Approvals.Follow(c, proposalID, waited)
	return c.Replayed(), err
}

// refuseJoined turns a refusal that an approved proposal outlasts into Pending, as its workflow will run it.
func (c *Call) refuseJoined(err error) error {
	refusal := AsRefusal(c.settleRefusal(err))
	if refusal == nil {
		return err
	}
	named := *refusal
	named.ProposalID = c.ProposalID
	if c.Tool.OnlyPermits || !refusal.IsTemporary() && refusal.Code != Busy && refusal.Code != ProposalRequired {
		return &named
	}
	pending := StillPending(c.ProposalID, "the call cannot run yet, and will by itself: %s", refusal.Reason)
	pending.blocked = refusal.Code != ProposalRequired
	return pending
}

// StillPending returns the refusal of a call whose proposal is open.
func StillPending(proposalID, format string, values ...any) *Refusal {
	pending := Refuse(Pending, format, values...).WithHint("Make the same call again, now or later, to get its result. It runs only once.")
	pending.ProposalID = proposalID
	return pending
}

// IsTemporary reports whether a refusal, which may be nil, lasts only until the board lifts it.
func (r *Refusal) IsTemporary() bool {
	return r != nil && (r.Held || r.Code == Paused || r.Code == Quarantined)
}

func (a Answer) isPending() bool { return a.Refusal != nil && a.Refusal.Code == Pending }
