package board

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// View is a proposal as agents and members see it.
type View struct {
	ID        string                  `json:"id"`
	State     lifecycle.ProposalState `json:"state"`
	Title     string                  `json:"title,omitzero"`
	Tool      string                  `json:"tool"`
	Requester string                  `json:"requester"`
	// Who is the name of the credential that filed it.
	Who       string    `json:"who,omitzero"`
	Class     int       `json:"class"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`

	Quorum     int      `json:"quorum"`
	Approvals  []string `json:"approvals"`
	Rejections []string `json:"rejections"`
	// Void are the votes that do not count, or did not when it was decided.
	Void []VoidVote `json:"void_votes,omitempty"`

	ClosedAt time.Time `json:"closed_at,omitzero"`
	Outcome  *Outcome  `json:"outcome,omitzero"`
	// begun is the item whose state AddOutcomes makes the Outcome.
	begun string

	Digest       string            `json:"digest,omitzero"`
	VoteMessages map[string]string `json:"vote_messages,omitempty"`

	// Meaning is for members only.
	Meaning govern.Meaning `json:"meaning,omitzero"`

	// The rest is left out of lists.
	RequesterID authority.Agent `json:"requester_id,omitzero"`
	Execution   string          `json:"execution,omitzero"`
	// Replaces is set if the action writes over something, so that another change can make it stale.
	Replaces      bool           `json:"replaces,omitzero"`
	ClassReason   string         `json:"class_reason,omitzero"`
	Subject       string         `json:"subject,omitzero"`
	Rationale     string         `json:"rationale,omitzero"`
	Reasons       []Reason       `json:"reasons,omitempty"`
	Arguments     jsontext.Value `json:"arguments,omitzero"`
	SignedContext jsontext.Value `json:"refers,omitzero"`
	Salt          string         `json:"salt,omitzero"`
	Result        jsontext.Value `json:"result,omitzero"`
	Error         *Problem       `json:"error,omitzero"`
	TextRemoved   bool           `json:"text_removed,omitzero"`
	Session       *SessionView   `json:"session,omitzero"`
	// RejectedUntil is set while the rejection refuses the same action.
	RejectedUntil time.Time   `json:"rejected_until,omitzero"`
	LiftedBy      string      `json:"lifted_by,omitzero"`
	Precedents    []Precedent `json:"precedents,omitempty"`
	Comments      []*Comment  `json:"comments,omitempty"`

	// Members also see the ways to allow calls like this one, and the standing approval that came of it.
	StandingOffers []StandingOffer `json:"standing_offers,omitempty"`
	Standing       *StandingView   `json:"standing,omitzero"`
}

// View returns what the call's caller may see of the proposal.
func (p *Proposal) View(c *govern.Call, whole bool) *View {
	view := &View{
		ID: p.ID, State: p.State, Title: p.Title, Tool: p.Tool, Requester: p.Requester.String(), Who: p.Who(), Class: p.Class,
		CreatedAt: p.CreatedAt, ExpiresAt: p.ExpiresAt, ClosedAt: p.ClosedAt, Digest: p.Digest,
		VoteMessages: map[string]string{
			authority.Approve: p.VoteMessage(c.LedgerID(), authority.Approve),
			authority.Reject:  p.VoteMessage(c.LedgerID(), authority.Reject),
		},
	}
	count := p.count(c)
	view.Quorum, view.Approvals, view.Rejections, view.Void = count.Quorum, count.Approvals, count.Rejections, count.Void
	if p.Stoppable() && !c.Now.Before(p.ExpiresAt) {
		view.State = lifecycle.ProposalExpired // the workflow has only yet to record it
	}
	if outcome := p.ownOutcome(c); outcome != nil && outcome.ItemID != "" {
		view.begun = outcome.ItemID
	} else {
		view.Outcome = outcome
	}
	forBoard := c.Caller().Kind == authority.KindMember || c.Caller() == authority.Operator
	if forBoard {
		view.Meaning = p.Meaning(c)
	}
	if !whole {
		return view
	}
	view.RequesterID, view.Subject = p.Requester, p.Subject
	if !p.OnlyPermits || p.IsCallers(c) || forBoard { // a hook's reason quotes its command
		view.ClassReason = p.Reason
	}
	view.Replaces = p.Basis != nil || p.Tool == policy.UpdateTool
	view.RejectedUntil, view.LiftedBy = p.RejectedUntil(c), p.LiftedBy
	view.Execution = "automatic"
	if p.Manual {
		view.Execution = "manual"
	}
	if !p.Private || p.IsCallers(c) || forBoard {
		view.Rationale, view.Arguments, view.SignedContext, view.Salt = p.Rationale, p.Arguments, p.SignedContext, hex.EncodeToString(p.Salt)
		view.Result, view.Error, view.TextRemoved = p.Result, p.Error, p.TextRemoved
		view.Reasons = p.Reasons()
		if p.TextExpires {
			c.ExpireResult()
		}
	}
	return view
}

// forAgent leaves out what only a signer needs, if the caller is an agent. proposal_get has it.
func (v *View) forAgent(c *govern.Call) *View {
	if caller := c.Caller(); v != nil && caller.Kind == authority.KindSeat && caller.Name != policy.BoardSeat {
		v.Digest, v.VoteMessages, v.Salt = "", nil, ""
	}
	return v
}

// CheckedTerms returns the terms to sign and their salt, from what the view shows,
// so that a member's client need not trust the server's digest or messages.
func (v *View) CheckedTerms() (authority.Terms, []byte, error) {
	salt, err := hex.DecodeString(v.Salt)
	if err != nil || len(salt) != len(govern.NewSalt()) || authority.ActionDigest(salt, v.Arguments, v.SignedContext) != v.Digest {
		return authority.Terms{}, nil, errors.New("the proposal's digest does not match the action shown, so it must not be signed")
	}
	return authority.Terms{
		ID: v.ID, Requester: v.RequesterID, Tool: v.Tool, Class: v.Class, ExpiresAt: v.ExpiresAt, Digest: v.Digest, Subject: v.Subject,
	}, salt, nil
}
