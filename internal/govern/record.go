package govern

import (
	"crypto/rand"
	"regexp"
	"uuid"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// NewSalt returns a salt for a record's or a proposal's digests.
func NewSalt() []byte {
	salt := make([]byte, 16)
	rand.Read(salt)
	return salt
}

func (c *Call) newEntry() *ledger.Entry {
	return &ledger.Entry{Record: records.Record{
		RecordID: uuid.NewV4().String(), AgentVersion: records.NoVersion, RecordingComponent: records.Recorder,
		ActionType: records.TypeDecision, Outcome: records.OutcomeSuccess, RecordPhase: records.PhasePost,
		Principal: records.Principal{PrincipalType: "organization", PrincipalID: "urn:uuid:" + c.LedgerID()},
	}}
}

func (c *Call) startRecord() {
	entry := c.newEntry()
	entry.Salt = NewSalt()
	if !c.internal {
		entry.Record.ActionType = records.TypeToolCall
	}
	c.entries, c.evidence, c.Record = []*ledger.Entry{entry}, nil, &entry.Record
	c.CommitEvenIfRefused()
}

// Append adds a further record, by a part of bylaw, that commits right after the
// call's own. It is for a second event that the call sets off.
func (c *Call) Append(by authority.Agent, name string, evidence ...authority.Evidence) (*records.Record, error) {
	entry := c.newEntry()
	entry.Record.ActionDetail.ParentCallID = c.Record.RecordID
	c.entries = append(c.entries, entry)
	return &entry.Record, c.describe(&entry.Record, by, name, evidence)
}

func (c *Call) describe(record *records.Record, by authority.Agent, name string, evidence []authority.Evidence) error {
	record.AgentID, record.TrustLevel, record.ActionDetail.ToolName = by.URN(), "L2", name
	switch {
	case by == authority.Anonymous:
		record.TrustLevel = "L0"
	case by.Kind == authority.KindSystem:
		record.AgentVersion = c.engine.parts.Version
	case by == c.caller:
		record.SetPerson(c.person)
	}
	if record.ActionType == records.TypeDecision {
		record.ActionDetail.DecisionType = name
	}
	if record.Principal.AuthorityRef == nil && c.Policy != nil {
		record.Principal.AuthorityRef = new(authority.PolicyRef(c.Policy.Digest))
	}
	for _, item := range evidence {
		encoded, err := authority.Encode(item)
		if err != nil {
			return err
		}
		record.ActionDetail.Evidence = append(record.ActionDetail.Evidence, encoded)
	}
	return nil
}

// refuse drops what the call staged since its last CommitEvenIfRefused, and records why.
func (c *Call) refuse(err error) {
	refusal, outcome := AsRefusal(err), records.OutcomeDenied
	if refusal == nil {
		c.engine.log.Error("a call failed", "tool", recordedName(c.Name), "record", c.Record.RecordID, "error", err)
		refusal, outcome = faultRefusal(err, c.Record.RecordID), records.OutcomeFailure
	}
	c.Rollback(c.commitPoint)
	c.entries, c.evidence = c.entries[:c.commitLog.entries], c.evidence[:c.commitLog.evidence]
	c.answer = Answer{Refusal: refusal}

	// The action may have given the record another type before it was refused.
	was := c.Record.ActionDetail
	c.Record.ActionDetail = records.Detail{Class: was.Class, RequestedClass: was.RequestedClass, ItemID: was.ItemID, ProposalID: was.ProposalID}
	c.Record.ActionType = records.TypeToolCall
	if c.internal {
		c.Record.ActionType = records.TypeDecision
	}
	c.Record.Outcome, c.Record.RecordPhase, c.Record.DenyReasons = outcome, records.PhasePre, []string{string(refusal.Code)}
	if len(c.evidence) == 0 {
		c.Record.EventType = ""
	}
}

// change completes the call's record, and returns all that is to be committed.
func (c *Call) change() (*ledger.Change, error) {
	noteworthy := c.ChangesState() || c.answer.Refusal != nil || len(c.entries) > 1 || len(c.evidence) > 0
	// A workflow that finds its proposal already run has nothing to add.
	routine := c.internal || c.Unattended && c.answer.Replayed()
	c.recorded = c.recorded || noteworthy || !routine
	if !c.recorded {
		return c.Change(nil), nil
	}

	entry, detail := c.entries[0], &c.Record.ActionDetail
	var refers []byte
	if c.Approval != nil {
		detail.ProposalID = c.Approval.Terms.ID
	}
	detail.Decision = c.answer.Decision
	switch detail.Decision {
	case records.DecisionApproved:
		// With the proposal's salt, parameters_hash is the very digest that members signed.
		entry.Salt, refers = c.Approval.Salt, c.SignedContext
		c.Record.Principal.AuthorityRef = new(authority.ProposalRef(detail.ProposalID))
	case records.DecisionStanding:
		c.Record.Principal.AuthorityRef = new(authority.StandingRefPrefix + c.standingID)
	case records.DecisionReplayed:
		detail.Class = new(c.Class)
	}
	if !c.internal && detail.ParentCallID == "" {
		detail.ParametersHash = authority.ActionDigest(entry.Salt, c.Arguments, refers)
	}
	if c.answer.Result != nil {
		detail.ResponseHash = canon.Hash(entry.Salt, c.answer.Result)
	}
	if entry.Facts != nil {
		detail.FactsHash = canon.Hash(entry.Salt, entry.Facts)
	}
	c.keepText(entry)
	name := c.Name
	if c.Tool == nil {
		name = recordedName(name)
	}
	change := c.Change(c.entries)
	change.Signer, change.TimestampFloor = c.key.Signer, c.Company.TimestampFloor
	return change, c.describe(c.Record, c.caller, name, c.evidence)
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// recordedName keeps whatever a caller sent as a tool's name out of records and logs.
func recordedName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return "sha256:" + canon.Hash([]byte(name))
}

// Escalate makes a record an escalation to a seat, or to the board.
func Escalate(record *records.Record, seat, reason string) {
	record.ActionType, record.Outcome, record.ActionDetail.DecisionType = records.TypeEscalation, records.OutcomeEscalated, ""
	record.ActionDetail.EscalationTarget, record.ActionDetail.EscalationReason = authority.Seat(seat).URN(), reason
}
