// Package trail tells members and operators who did what: the ledger's records, with what is kept beside them.
package trail

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

// Entry is one call, or one thing that a member or bylaw did.
type Entry struct {
	// Cursor is where to go on after this entry.
	Cursor   string    `json:"cursor"`
	AuditID  int64     `json:"audit_id"`
	RecordID string    `json:"record_id"`
	Time     time.Time `json:"time"`
	// Agent is a seat, a sub-agent, a member or a part of bylaw, in its short form. Seat is set for the first two.
	Agent string `json:"agent"`
	Seat  string `json:"seat,omitzero"`
	records.Person

	Tool    string `json:"tool"`
	Class   *int   `json:"class,omitzero"`
	Outcome string `json:"outcome"`
	// Decision says why a call ran, and Code and Reason why it did not, or failed.
	Decision string `json:"decision,omitzero"`
	Code     string `json:"code,omitzero"`
	Reason   string `json:"reason,omitzero"`
	// Replay is set if the call got an earlier one's result, and Drift if it found that an agent has changed.
	Replay bool `json:"replay,omitzero"`
	Drift  bool `json:"drift,omitzero"`

	ProposalID string `json:"proposal_id,omitzero"`
	ItemID     string `json:"item_id,omitzero"`
	// ParentCallID is the RecordID of the call that this entry ends, or that set it off.
	ParentCallID string `json:"parent_call_id,omitzero"`

	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Masked and Cut say why Arguments no longer match the record's digest.
	Masked bool `json:"masked,omitzero"`
	Cut    bool `json:"cut,omitzero"`
}

// unreadable is the Code of a record that is not one, which `verify` names too.
const unreadable = "UNREADABLE_RECORD"

// Entries returns the records as entries.
func Entries(ctx context.Context, db *ledger.DB, stored []ledger.Stored) ([]Entry, error) {
	kept, err := ledger.KeptBeside(ctx, db, stored)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(stored))
	for i, s := range stored {
		entries[i] = entryOf(s, kept[s.Seq])
	}
	return entries, nil
}

func entryOf(stored ledger.Stored, kept ledger.Kept) Entry {
	var record records.Record
	if json.Unmarshal(stored.Record, &record) != nil {
		return Entry{Cursor: cursor{seq: stored.Seq}.String(), AuditID: stored.Seq, Outcome: records.OutcomeFailure, Code: unreadable}
	}
	detail := &record.ActionDetail
	agent, _ := authority.ParseAgent(record.AgentID)
	receipt, _ := authority.Find[authority.Receipt](&record)
	e := Entry{
		Cursor: cursorAt(stored.Seq, record.RecordID).String(), AuditID: stored.Seq, RecordID: record.RecordID,
		Agent: agent.String(), Person: record.Person(), Tool: detail.ToolName, Class: detail.Class,
		Outcome: record.Outcome, Decision: detail.Decision, Code: strings.Join(record.DenyReasons, ",") + detail.ErrorCode, Reason: kept.Reason,
		Replay: detail.Decision == records.DecisionReplayed, Drift: receipt != nil && receipt.DriftDetected,
		ProposalID: detail.ProposalID, ItemID: detail.ItemID, ParentCallID: detail.ParentCallID,
		Arguments: kept.Arguments, Masked: kept.Masked, Cut: kept.Cut,
	}
	e.Time, _ = time.Parse(records.TimeFormat, record.Time())
	if agent.Kind == authority.KindSeat {
		e.Seat = agent.Name
	}
	return e
}

// Brief returns the arguments without what a hook works out from them.
func (e Entry) Brief() jsontext.Value {
	var action shell.Action
	if !policy.IsHost(e.Tool) || json.Unmarshal(e.Arguments, &action) != nil {
		return e.Arguments
	}
	action.Parts, action.Project, action.Home = nil, "", ""
	brief, err := json.Marshal(action)
	if err != nil {
		return e.Arguments
	}
	return brief
}
