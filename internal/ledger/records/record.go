// Package records defines the ledger's records, and signs and verifies them.
// It knows nothing of where they are stored.
package records

import (
	"cmp"
	"encoding/json/jsontext"
)

// MaxRecordSize bounds a record that bylaw writes, in bytes.
const MaxRecordSize = 64<<10 - 1

// TimeFormat is how a record spells its timestamp, always in UTC.
const TimeFormat = "2006-01-02T15:04:05.000Z"

// Recorder names bylaw as the independent recorder of every record.
const Recorder = "urn:bylaw:recorder"

// Action types.
const (
	TypeToolCall     = "tool_call"
	TypeToolResponse = "tool_response"
	TypeDecision     = "decision"
	TypeDelegation   = "delegation"
	TypeEscalation   = "escalation"
	TypeError        = "error"
	TypeLifecycle    = "lifecycle"
)

// Outcomes.
const (
	OutcomeSuccess   = "success"
	OutcomeFailure   = "failure"
	OutcomeTimeout   = "timeout"
	OutcomeDenied    = "denied"
	OutcomeEscalated = "escalated"
)

// Phases.
const (
	PhasePre        = "pre_execution"
	PhasePost       = "post_execution"
	PhaseConcurrent = "concurrent"
)

// Decisions say what the pipeline did with a call that it did not refuse.
const (
	DecisionRead     = "read"     // changed nothing
	DecisionAllowed  = "allowed"  // ran at once
	DecisionApproved = "approved" // ran under the proposal that authority_ref names
	DecisionStanding = "standing" // ran under the standing approval that authority_ref names
	DecisionReplayed = "replayed" // returned an earlier result
)

// Record is one entry of an Agent Audit Trail.
//
// The fields of Record and of the structs within it are declared in the order
// of their JSON names, so that marshalling one gives its canonical bytes.
type Record struct {
	ActionDetail       Detail    `json:"action_detail"`
	ActionType         string    `json:"action_type"`
	AgentID            string    `json:"agent_id"`
	AgentVersion       string    `json:"agent_version"`
	DenyReasons        []string  `json:"deny_reasons,omitempty"`
	EventType          string    `json:"event_type,omitzero"`
	ModelID            string    `json:"model_id,omitzero"`
	Outcome            string    `json:"outcome"`
	ParentRecordID     *string   `json:"parent_record_id"`
	PrevHash           *string   `json:"prev_hash"`
	Principal          Principal `json:"principal"`
	RecordID           string    `json:"record_id"`
	RecordPhase        string    `json:"record_phase"`
	RecordingComponent string    `json:"recording_component"`
	SequenceNumber     int64     `json:"sequence_number"`
	SessionID          string    `json:"session_id"`
	SigAlg             string    `json:"sig_alg"`
	Signature          string    `json:"signature,omitzero"`
	SignerKID          string    `json:"signer_kid"`
	Timestamp          string    `json:"timestamp"`
	TrustLevel         string    `json:"trust_level"`
}

// Time spells when the record was written. After a clock has gone back, that is
// not its Timestamp, which waits for the clock to catch up.
func (r *Record) Time() string { return cmp.Or(r.ActionDetail.ClockTime, r.Timestamp) }

// Principal says on whose authority the agent acted.
type Principal struct {
	AuthorityRef  *string `json:"authority_ref"`
	PrincipalID   string  `json:"principal_id"`
	PrincipalType string  `json:"principal_type"`
}

// Detail is a record's action_detail. Each hash in it is the SHA-256 of the
// record's salt followed by canonical JSON; the salt is kept beside the record.
type Detail struct {
	Class               *int       `json:"class,omitzero"`
	ClockTime           string     `json:"clock_time,omitzero"`
	Decision            string     `json:"decision,omitzero"`
	DecisionType        string     `json:"decision_type,omitzero"`
	DelegateAgentID     string     `json:"delegate_agent_id,omitzero"`
	DelegateTrustLevel  string     `json:"delegate_trust_level,omitzero"`
	ErrorCategory       string     `json:"error_category,omitzero"`
	ErrorCode           string     `json:"error_code,omitzero"`
	ErrorMessage        string     `json:"error_message,omitzero"`
	EscalationReason    string     `json:"escalation_reason,omitzero"`
	EscalationTarget    string     `json:"escalation_target,omitzero"`
	Event               string     `json:"event,omitzero"`
	Evidence            []Evidence `json:"evidence,omitempty"`
	FactsHash           string     `json:"facts_hash,omitzero"`
	ItemID              string     `json:"item_id,omitzero"`
	ParametersHash      string     `json:"parameters_hash,omitzero"`
	ParentCallID        string     `json:"parent_call_id,omitzero"`
	Person              Person     `json:"person,omitzero"`
	ProposalID          string     `json:"proposal_id,omitzero"`
	RecordingMode       string     `json:"recording_mode,omitzero"`
	Recoverable         *bool      `json:"recoverable,omitzero"`
	RequestedClass      int        `json:"requested_class,omitzero"`
	ResponseHash        string     `json:"response_hash,omitzero"`
	TaskDescriptionHash string     `json:"task_description_hash,omitzero"`
	ToolName            string     `json:"tool_name,omitzero"`
}

// Evidence is something that a verifier needs in the clear, such as a vote or a
// policy. Package authority defines the kinds. Body must be canonical.
type Evidence struct {
	Body jsontext.Value `json:"body"`
	Kind string         `json:"kind"`
}
