package host

import (
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// permitted links a client's id for an action to the record that permitted it.
type permitted struct {
	ID         string    `json:"id"`
	Tool       string    `json:"tool"`
	RecordID   string    `json:"record_id"`
	ProposalID string    `json:"proposal_id,omitzero"`
	Until      time.Time `json:"until"`
	Reported   bool      `json:"reported,omitzero"`
}

var permits = store.Table[permitted]{
	Kind: "permitted_action", Unlisted: true,
	Index: func(p *permitted) store.Meta { return store.Meta{ID: p.ID, PurgeAt: p.Until} },
}

// awaitOutcome takes the call's key for the client's id, as a tool that only permits replays nothing.
func awaitOutcome(c *govern.Call) error {
	if c.IdempotencyKey == "" {
		return nil
	}
	return permits.Put(c.Tx, &permitted{
		ID: permits.NamedID(c.Caller().URN(), c.IdempotencyKey), Tool: c.Name, RecordID: c.Record.RecordID, ProposalID: c.ProposalID,
		Until: c.Now.Add(authority.ClientReportWindow),
	})
}

// Report is the body of POST /hook/outcome.
type Report struct {
	ID      string `json:"id" max:"200"`
	Outcome string `json:"outcome" enum:"success,failure,finished"`
}

// record notes the client's word that it took an action. It works in a pause, as the action is past.
func (r Report) record(c *govern.Call) error {
	p, err := permits.Find(c.Tx, permits.NamedID(c.Caller().URN(), r.ID))
	switch {
	case err != nil:
		return err
	case p == nil || !c.Before(p.Until):
		return govern.Refuse(govern.NotFound, "bylaw has permitted no action with this id")
	case p.Reported:
		return c.Answer(r)
	}
	p.Reported = true
	detail := &c.Record.ActionDetail
	c.Record.ActionType, detail.ParentCallID, detail.ProposalID = records.TypeToolResponse, p.RecordID, p.ProposalID
	if r.Outcome == records.OutcomeFailure {
		c.Record.Outcome = records.OutcomeFailure
	}
	c.Prove(authority.ClientReport{Tool: p.Tool, Outcome: r.Outcome})
	if err := errors.Join(permits.Put(c.Tx, p), board.NoteClientOutcome(c, p.ProposalID, r.Outcome)); err != nil {
		return err
	}
	return c.Answer(r)
}
