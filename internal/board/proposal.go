package board

import (
	"encoding/json/jsontext"
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Workflow is the name of the workflow that runs a proposal.
const Workflow = "proposal"

// SignalVote carries an authority.Vote to the workflow.
const SignalVote = "vote"

// Proposal is an action that waits for the board's signatures.
type Proposal struct {
	authority.Terms
	State         lifecycle.ProposalState `json:"state"`
	Title         string                  `json:"title"`
	Rationale     string                  `json:"rationale,omitzero"`
	Arguments     jsontext.Value          `json:"arguments,omitzero"`
	SignedContext jsontext.Value          `json:"refers,omitzero"`
	Salt          []byte                  `json:"salt"`
	// Reason says why the action has its class.
	Reason      string     `json:"reason,omitzero"`
	FiledQuorum int        `json:"filed_quorum"`
	Votes       []CastVote `json:"votes,omitempty"`
	CreatedAt   time.Time  `json:"created_at"`
	ClosedAt    time.Time  `json:"closed_at,omitzero"`

	// ItemID names the item that the action is about, and Basis how that stood, if the action replaces it.
	ItemID string `json:"item_id,omitzero"`
	Basis  Basis  `json:"basis,omitzero"`
	// ItemName and Changes are as of the filing. They stay true, as a change to those fields makes the proposal stale.
	ItemName string          `json:"item_name,omitzero"`
	Changes  []govern.Change `json:"changes,omitempty"`

	// Decided is the count as of when it ended, or its action began.
	Decided *Count `json:"decided,omitzero"`
	// EndedInError is set if the action ran and reported an error, and no kept result says so.
	EndedInError bool `json:"ended_in_error,omitzero"`

	// Origin is that of the call that filed it, which a token that the action makes stems from.
	Origin []string `json:"origin,omitempty"`
	// Person is who filed it. One from before proposals named a person has none, and belongs to its whole seat.
	Person *records.Person `json:"person,omitzero"`

	Manual  bool `json:"manual,omitzero"`
	Private bool `json:"private,omitzero"`
	Outside bool `json:"outside,omitzero"`
	// Appeal is set if the requester was stopped when it filed.
	Appeal bool `json:"appeal,omitzero"`
	// TextExpires is set for an upstream call, whose text is removed some time after the proposal closes.
	TextExpires bool `json:"fleeting,omitzero"`
	TextRemoved bool `json:"text_removed,omitzero"`
	// Released is set when a member has told a manual proposal to run.
	Released bool `json:"released,omitzero"`
	// Reminded is set once the board has been told that time is running out.
	Reminded bool `json:"reminded,omitzero"`
	// Started is set from just before an outside effect, which must never run again.
	Started *Start `json:"started,omitzero"`
	// FiledByCall is set if a held call filed it, which can then withdraw it by cancelling.
	FiledByCall bool `json:"filed_by_call,omitzero"`
	// Uncollected is set while a held call has yet to be told the outcome.
	Uncollected bool `json:"uncollected,omitzero"`
	// OnlyPermits is the tool's: only the requester's own call can spend the approval.
	OnlyPermits bool `json:"only_permits,omitzero"`
	// UnreachableSince is when an approved action first found its server down.
	UnreachableSince time.Time `json:"unreachable_since,omitzero"`
	// RetryAt is when a server that turned the action away asked to have it again.
	RetryAt time.Time `json:"retry_at,omitzero"`
	Retries int       `json:"retries,omitzero"`
	// FailedAfterApproval is set if the board approved, and the action then failed or expired.
	FailedAfterApproval bool `json:"failed_after_approval,omitzero"`
	// Target names what the action is about, so that members see a rejection of a like action.
	Target string `json:"target,omitzero"`
	// LiftedBy is the member who lifted the rejection.
	LiftedBy string `json:"lifted_by,omitzero"`
	// Watcher is woken when the proposal closes.
	Watcher *Watcher `json:"watcher,omitzero"`

	Result jsontext.Value `json:"result,omitzero"`
	Error  *Problem       `json:"error,omitzero"`
	// Passed is an upstream server's own JSON-RPC error.
	Passed jsontext.Value `json:"passed,omitzero"`
}

// CastVote is a vote that was valid when it was cast. Member is only a label:
// each count goes by the signature.
type CastVote struct {
	Signed authority.Vote `json:"signed"`
	Member string         `json:"member"`
	At     time.Time      `json:"at"`
}

// Start says when an outside effect began, and whether the workflow began it.
type Start struct {
	At         time.Time `json:"at"`
	Unattended bool      `json:"unattended,omitzero"`
}

// Watcher is another item's workflow, whose item waits on a proposal.
type Watcher struct {
	Workflow string `json:"workflow"`
	ID       string `json:"id"`
}

// Problem says why a proposal's action gave no result.
type Problem struct {
	Code   string `json:"code"`
	Reason string `json:"reason,omitzero"`
}

// Proposals is every proposal. Its owner is the requester's short name, and
// while it is open its parent is the item that it is about.
var Proposals = store.Table[Proposal]{
	Kind:      "proposal",
	Lifecycle: lifecycle.Proposal,
	Notifies:  true,
	Counter:   (*Proposal).counter,
	Index: func(p *Proposal) store.Meta {
		meta := store.Meta{ID: p.ID, State: string(p.State), Owner: p.Requester.String()}
		if p.Open() {
			meta.Workflow, meta.Class, meta.Parent = Workflow, &p.Class, p.ItemID
			meta.DueAt = p.dueAt()
			meta.Summary = p.Requester.String() + " asks the board to allow " + p.Tool
		}
		return meta
	},
}

// Who returns the name of the credential that filed the proposal, or "".
func (p *Proposal) Who() string {
	if p.Person == nil {
		return ""
	}
	return p.Person.Who
}

// IsCallers reports whether the proposal is the caller's own: that agent's, under a credential of that name.
func (p *Proposal) IsCallers(c *govern.Call) bool {
	return p.Requester == c.Caller() && p.isSamePerson(c)
}

func (p *Proposal) isSamePerson(c *govern.Call) bool {
	return p.Person == nil || p.Person.Who == c.Who()
}

// asker names the requester for a member, as in "finance (alice)".
func (p *Proposal) asker() string { return WithWho(p.Requester.Name, p.Who()) }

// WithWho adds a credential's name, if there is one, to an agent's.
func WithWho(agent, who string) string {
	if who == "" {
		return agent
	}
	return agent + " (" + who + ")"
}

// Open reports whether the proposal still waits for anything.
func (p *Proposal) Open() bool {
	return p.State == lifecycle.ProposalPending || p.State == lifecycle.ProposalApproved || p.State == lifecycle.ProposalUnknown
}

// Stoppable reports whether the proposal's action might yet run, and has not begun.
func (p *Proposal) Stoppable() bool {
	return p.State == lifecycle.ProposalPending || p.State == lifecycle.ProposalApproved && p.Started == nil
}

// Tally counts the votes under the present board.
func (p *Proposal) Tally(c *govern.Call) authority.Tally {
	return p.Count(c.LedgerID(), c.Policy, p.FiledQuorum, p.signedVotes())
}

// recount stages the state that the votes now give a proposal that has not begun.
func (p *Proposal) recount(c *govern.Call, tally authority.Tally) error {
	switch state := countedState(tally); state {
	case p.State:
		return nil
	case lifecycle.ProposalRejected:
		p.explainNoQuorum(c, tally)
		return p.Close(c, lifecycle.ProposalRejected)
	default:
		p.State = state
		if state == lifecycle.ProposalApproved && p.Manual {
			return errors.Join(p.save(c), p.tellRequester(c))
		}
		return p.save(c)
	}
}

func countedState(tally authority.Tally) lifecycle.ProposalState {
	switch {
	case tally.Rejected():
		return lifecycle.ProposalRejected
	case tally.Approved():
		return lifecycle.ProposalApproved
	}
	return lifecycle.ProposalPending
}

// voters names those who voted, as they were called then.
func (p *Proposal) voters() (approvals, rejections []string) {
	for _, cast := range p.Votes {
		if cast.Signed.Vote == authority.Approve {
			approvals = append(approvals, cast.Member)
		} else {
			rejections = append(rejections, cast.Member)
		}
	}
	return approvals, rejections
}

// Close stages the end of a proposal that did not run.
func (p *Proposal) Close(c *govern.Call, state lifecycle.ProposalState) error {
	c.Prove(authority.Closed{ProposalID: p.ID, State: state})
	return p.finish(c, state)
}

func (p *Proposal) finish(c *govern.Call, state lifecycle.ProposalState) error {
	p.keepCount(c)
	wasApproved := p.State == lifecycle.ProposalApproved
	p.State, p.ClosedAt = state, c.Now
	p.FailedAfterApproval = wasApproved && (state == lifecycle.ProposalFailed || state == lifecycle.ProposalExpired)
	if p.rejectionSticks() || c.CallerListens() && p.IsCallers(c) {
		p.Uncollected = false // a rejection is told for as long as it sticks
	}
	if err := errors.Join(p.listDecision(c), p.leavePrecedent(c), p.tellFailure(c), p.passOnRejection(c), p.tellRequester(c)); err != nil {
		return err
	}
	if p.TextExpires {
		if err := p.scheduleTextRemoval(c); err != nil {
			return err
		}
	}
	c.Wake(Workflow, p.ID)
	if p.Watcher != nil && state != lifecycle.ProposalExecuted {
		c.Wake(p.Watcher.Workflow, p.Watcher.ID)
	}
	return p.save(c)
}

func (p *Proposal) save(c *govern.Call) error {
	p.linkRecord(c)
	return Proposals.Put(c.Tx, p)
}

// linkRecord links the call's record to the proposal.
func (p *Proposal) linkRecord(c *govern.Call) { c.Record.ActionDetail.ProposalID = p.ID }

func (p *Proposal) notOpenTo(what string) *govern.Refusal {
	state := p.State
	if p.State == lifecycle.ProposalApproved && p.Started != nil {
		state = "already running"
	}
	refusal := govern.Refuse(govern.Conflict, "proposal %s is %s, so it is closed to %s", p.ID, state, what)
	// The reason for a private action's failure is not for every caller.
	if p.Error != nil && p.Error.Reason != "" && !p.Private && !p.TextExpires {
		refusal.Reason += ": " + p.Error.Reason
	}
	return refusal
}

func (p *Proposal) expiredRefusal() *govern.Refusal {
	return govern.Refuse(govern.Conflict, "proposal %s expired at %s", p.ID, p.ExpiresAt.Format(time.RFC3339)).
		WithHint("The requester can file it again with proposal_create.")
}
