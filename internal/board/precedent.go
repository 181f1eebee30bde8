package board

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// precedentTTL is how long members are shown that an action ran or was voted against, if proposals last no longer.
const precedentTTL = 30 * 24 * time.Hour

// precedent points to the last proposal of some description that ran or was voted against.
type precedent struct {
	ID         string    `json:"id"`
	ProposalID string    `json:"proposal_id"`
	PurgeAt    time.Time `json:"purge_at"`
}

var precedents = store.Table[precedent]{
	Kind: "precedent", Unlisted: true,
	Index: func(p *precedent) store.Meta { return store.Meta{ID: p.ID, PurgeAt: p.PurgeAt} },
}

// rejectionID goes by the seat, so that a sub-agent is no way around a rejection.
func rejectionID(seat authority.Agent, tool string, arguments []byte) string {
	return precedents.NamedID("rejection", seat.Name, tool, string(arguments))
}

func (p *Proposal) actionID() string {
	return precedents.NamedID("action", p.Tool, string(p.Arguments))
}

// targetOf names what an action is about: a payment's terms, which a new intent can repeat; its
// item; or, for an outside tool, the arguments that the policy reads.
func targetOf(action *govern.Call) string {
	if action.Facts.Payment != nil {
		return precedents.NamedID("payment", string(action.SignedContext))
	}
	if item := action.DryRunChange.ID; item != "" {
		return precedents.NamedID("item", item)
	}
	facts, err := json.Marshal(action.Facts.Arguments, json.Deterministic(true))
	if err != nil || len(action.Facts.Arguments) == 0 {
		return ""
	}
	return precedents.NamedID("facts", action.Name, string(facts))
}

// leavePrecedent lets later proposals find one that has just ended, or whose outcome is unknown.
func (p *Proposal) leavePrecedent(c *govern.Call) error {
	var ids []string
	_, against := p.voters()
	if len(against) > 0 || p.State == lifecycle.ProposalExecuted || p.State == lifecycle.ProposalUnknown {
		ids = append(ids, p.actionID())
	}
	if len(against) > 0 && p.State != lifecycle.ProposalExecuted && p.Target != "" {
		ids = append(ids, p.Target)
	}
	if p.rejectionSticks() {
		ids = append(ids, rejectionID(p.Requester, p.Tool, p.Arguments))
	}
	var err error
	for _, id := range ids {
		err = errors.Join(err, precedents.Put(c.Tx, &precedent{ID: id, ProposalID: p.ID, PurgeAt: c.Now.Add(max(precedentTTL, c.Policy.Proposals.TTL.Std()))}))
	}
	return err
}

func findPrecedent(c *govern.Call, id string) (*Proposal, error) {
	found, err := precedents.Find(c.Tx, id)
	if found == nil || err != nil {
		return nil, err
	}
	return Proposals.Find(c.Tx, found.ProposalID)
}

// wasVotedDown is false for a proposal that closed as rejected only because the board became too small.
func (p *Proposal) wasVotedDown() bool {
	_, against := p.voters()
	return p.State == lifecycle.ProposalRejected && len(against) > 0
}

// rejectionSticks leaves a member's own proposals out, so that the board can always think again.
func (p *Proposal) rejectionSticks() bool {
	return p.wasVotedDown() && p.Requester.Kind == authority.KindSeat
}

// RejectedUntil returns until when the proposal's rejection refuses the same action, or zero if it does not.
func (p *Proposal) RejectedUntil(c *govern.Call) time.Time {
	until := p.ClosedAt.Add(c.Policy.Proposals.TTL.Std())
	if !p.rejectionSticks() || p.LiftedBy != "" || !c.Now.Before(until) {
		return time.Time{}
	}
	return until
}

// CheckRejection is for a tool whose own refusal would otherwise hide that the board has rejected the call.
func CheckRejection(c *govern.Call) error { return refuseIfRejected(c, c.Action) }

// refuseIfRejected refuses an action that the board has rejected for the caller's seat.
func refuseIfRejected(c *govern.Call, action *govern.Action) error {
	if c.Caller().Kind != authority.KindSeat {
		return nil
	}
	p, err := findPrecedent(c, rejectionID(c.Caller(), action.Name, action.Arguments))
	if p == nil || err != nil {
		return err
	}
	until := p.RejectedUntil(c)
	if until.IsZero() {
		return nil
	}
	p.linkRecord(c)
	if c.Tool.Waits {
		p.markTold(c)
		c.CommitEvenIfRefused()
	}
	refusal := govern.Refuse(govern.Rejected, "the board rejected this call (%s)", p.objections()).
		WithHint("Do not make it again, or reach its end another way. It is refused until %s, unless a member lifts the rejection.", until.Format(time.RFC3339))
	refusal.ProposalID = p.ID
	return refusal
}

// objections names those who voted against, each with the reason given.
func (p *Proposal) objections() string {
	var said []string
	for _, cast := range p.Votes {
		if cast.Signed.Vote == authority.Reject {
			said = append(said, cast.Member+": "+cmp.Or(cast.Signed.Reason, "no reason given"))
		}
	}
	return strings.Join(said, "; ")
}

// Precedent is an earlier proposal that members should know of before they vote.
type Precedent struct {
	ProposalID string                  `json:"proposal_id"`
	State      lifecycle.ProposalState `json:"state"`
	// Same is set for the very same action, and otherwise it was another on the same thing.
	Same bool `json:"same"`
	// Summary says so in a sentence, and Objections who voted against it and why.
	Summary    string `json:"summary"`
	Objections string `json:"objections,omitzero"`
}

// Precedents returns what an open proposal repeats. It returns nothing to an agent.
func (p *Proposal) Precedents(c *govern.Call) (found []Precedent, err error) {
	if !p.Stoppable() || c.Caller().Kind == authority.KindSeat {
		return nil, nil
	}
	for i, id := range []string{p.actionID(), p.Target} {
		earlier, err := findPrecedent(c, id)
		if err != nil {
			return nil, err
		}
		if earlier != nil && (len(found) == 0 || found[0].ProposalID != earlier.ID) {
			found = append(found, earlier.asPrecedent(i == 0))
		}
	}
	return found, nil
}

func (p *Proposal) asPrecedent(same bool) Precedent {
	what, outcome, at := "Another action on the same thing", "was voted against, and ended as "+string(p.State), p.ClosedAt
	if same {
		what = "This is a repeat: the same action"
	}
	switch p.State {
	case lifecycle.ProposalExecuted:
		outcome = "ran"
	case lifecycle.ProposalRejected:
		outcome = "was rejected"
	case lifecycle.ProposalUnknown:
		outcome, at = "may have run, as asked", p.CreatedAt
	}
	summary := fmt.Sprintf("%s by %s %s on %s.", what, p.Requester, outcome, at.UTC().Format("2 Jan 2006 at 15:04 UTC"))
	if p.LiftedBy != "" {
		summary += " " + p.LiftedBy + " has lifted that rejection."
	}
	return Precedent{ProposalID: p.ID, State: p.State, Same: same, Summary: summary, Objections: p.objections()}
}

// LiftOrder lets a rejected action be asked for again. It approves nothing.
var LiftOrder = DefineOrder("lift_rejection", "/proposals/{id}/lift", func(c *govern.Call, id string, _ govern.NoInput) (*View, error) {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	p.linkRecord(c)
	if p.RejectedUntil(c).IsZero() {
		return nil, govern.Refuse(govern.Conflict, "proposal %s has no rejection in force", p.ID)
	}
	if !p.MayLift(c, c.Caller().Name) {
		return nil, govern.Refuse(govern.Forbidden, "only a member who rejected proposal %s may lift its rejection", p.ID)
	}
	p.LiftedBy = c.Caller().Name
	return p.View(c, true), p.save(c)
})

// MayLift reports whether the member rejected the proposal, or all who did have left the board.
func (p *Proposal) MayLift(c *govern.Call, member string) bool {
	_, against := p.voters()
	isSeated := func(name string) bool { return slices.Contains(c.Policy.MemberNames(), name) }
	return slices.Contains(against, member) || !slices.ContainsFunc(against, isSeated)
}

// passOnRejection lets the tool end whatever waited for an action that was voted down. A co-signature has its Watcher for that.
func (p *Proposal) passOnRejection(c *govern.Call) error {
	if !p.wasVotedDown() || p.Watcher != nil || p.Outside {
		return nil
	}
	tool := c.Catalogue().Lookup(p.Tool)
	if tool == nil || tool.OnRejected == nil {
		return nil
	}
	return tool.OnRejected(c, govern.Rejection{ProposalID: p.ID, Arguments: p.Arguments, Reasons: p.objections()})
}
