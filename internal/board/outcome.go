package board

import (
	"encoding/json/v2"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Outcome is what came of a proposal, where its state alone would mislead: an
// executed one may have begun a payment that was then stopped.
type Outcome struct {
	// ItemID names the payment, hire or post that it began, if any. State is then that item's.
	ItemID string `json:"item_id,omitzero"`
	State  string `json:"state"`
	Words  string `json:"words"`
}

// The states of an Outcome that has no item.
const (
	OutcomeError     = "error"
	OutcomePermitted = "permitted"
	OutcomeNoQuorum  = "no_quorum"
)

// ownOutcome returns what the proposal can tell by itself. AddOutcomes completes one that names an item.
func (p *Proposal) ownOutcome(c *govern.Call) *Outcome {
	switch tool := c.Catalogue().Lookup(p.Tool); {
	case p.State == lifecycle.ProposalRejected && p.Error != nil && p.Error.Code == codeNoQuorum:
		return &Outcome{State: OutcomeNoQuorum, Words: "Closed: too few members"}
	case p.State != lifecycle.ProposalExecuted:
	case p.endedInError():
		return &Outcome{State: OutcomeError, Words: "Ran, and reported an error"}
	case p.OnlyPermits:
		return &Outcome{State: OutcomePermitted, Words: "Permitted"}
	case policy.MovesMoney(p.Tool) || tool != nil && tool.LeadsOutside:
		var begun govern.ByID
		if json.Unmarshal(p.Result, &begun) == nil && begun.ID != "" {
			return &Outcome{ItemID: begun.ID}
		}
	}
	return nil
}

func (p *Proposal) endedInError() bool {
	var result struct {
		IsError bool `json:"isError"`
	}
	return p.EndedInError || p.Outside && json.Unmarshal(p.Result, &result) == nil && result.IsError
}

// NoteClientOutcome stages a client's word on how a permitted action went.
func NoteClientOutcome(c *govern.Call, proposalID, outcome string) error {
	if proposalID == "" || outcome != records.OutcomeFailure {
		return nil
	}
	p, err := Proposals.Get(c.Tx, proposalID)
	if err != nil {
		return err
	}
	p.EndedInError = true
	return p.save(c)
}

// AddOutcomes looks up how the items stand that these proposals began, in one query.
func AddOutcomes(c *govern.Call, views ...*View) error {
	var ids []string
	for _, view := range views {
		if view.begun != "" {
			ids = append(ids, view.begun)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	items, err := ledger.ItemStates(c.Context(), c.DB(), ids)
	for _, item := range items {
		words := strings.ToUpper(item.Kind[:1]) + item.Kind[1:] + ": " + strings.ReplaceAll(item.State, "_", " ")
		for _, view := range views {
			if view.begun == item.ID {
				view.Outcome = &Outcome{ItemID: item.ID, State: item.State, Words: words}
			}
		}
	}
	return err
}

// Decision marks that a proposal has closed. Items are listed in the order of their
// making, so these give the proposals in the order of their closing.
type Decision struct {
	ID         string                  `json:"id"`
	ProposalID string                  `json:"proposal_id"`
	State      lifecycle.ProposalState `json:"state"`
	Requester  string                  `json:"requester"`
}

// Decisions has one for each closed proposal, with its state and its owner.
var Decisions = store.Table[Decision]{
	Kind: "decision",
	States: store.In(
		lifecycle.ProposalExecuted, lifecycle.ProposalFailed, lifecycle.ProposalRejected, lifecycle.ProposalExpired, lifecycle.ProposalWithdrawn),
	Index: func(d *Decision) store.Meta { return store.Meta{ID: d.ID, State: string(d.State), Owner: d.Requester} },
}

func (p *Proposal) listDecision(c *govern.Call) error {
	return Decisions.Insert(c.Tx, &Decision{ID: store.NewID(), ProposalID: p.ID, State: p.State, Requester: p.Requester.String()})
}
