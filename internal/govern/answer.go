package govern

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/server/memory"
)

// Answer is what came of an action.
type Answer struct {
	// AuditID is the sequence number of the action's record, or 0 if it has none
	// of its own.
	AuditID int64
	// Result is set unless Refusal or Failure is.
	Result  jsontext.Value
	Refusal *Refusal
	Failure *Failure
	// Decision, Class and Reason say why the action ran.
	Decision string
	Class    int
	Reason   string
}

// Err returns the answer's refusal or failure, if any.
func (a Answer) Err() error {
	switch {
	case a.Refusal != nil:
		return a.Refusal
	case a.Failure != nil:
		return a.Failure
	}
	return nil
}

// Replayed reports whether the answer is an earlier call's.
func (a Answer) Replayed() bool { return a.Decision == records.DecisionReplayed }

// Outcome is OK, FAILED for an outside effect that gave no result, or the refusal's code.
func (a Answer) Outcome() string {
	switch {
	case a.Refusal != nil:
		return string(a.Refusal.Code)
	case a.Failure != nil:
		return "FAILED"
	}
	return "OK"
}

// Envelope is an answer as MCP and the bridge send it.
type Envelope struct {
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *Refusal       `json:"error,omitzero"`
	AuditID int64          `json:"audit_id,omitzero"`
	Policy  *Ruling        `json:"policy,omitzero"`
}

// Ruling says why a mutation ran.
type Ruling struct {
	Class    int    `json:"class"`
	Decision string `json:"decision"`
	Reason   string `json:"reason,omitzero"`
}

// Envelope returns the JSON of the answer's envelope.
func (a Answer) Envelope() []byte {
	envelope := Envelope{Result: a.Result, Error: a.Refusal, AuditID: a.AuditID}
	switch {
	case a.Failure != nil:
		envelope.Error = &Refusal{Code: Code(a.Failure.Code), Reason: a.Failure.Message}
		if a.Failure.Unknown {
			envelope.Error.Hint = "The call may have taken effect. Check before you make it again."
		}
	case a.Refusal == nil && a.Decision != "" && a.Decision != records.DecisionRead:
		envelope.Policy = &Ruling{Class: a.Class, Decision: a.Decision, Reason: a.Reason}
	}
	// Results were encoded strictly already; only a reason can quote bad bytes.
	text, err := json.Marshal(envelope, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return Answer{AuditID: a.AuditID, Refusal: Refuse(Internal, "the answer could not be encoded")}.Envelope()
	}
	return text
}

// AnswerOf returns the answer that carries a result or an error, for work that made no record of its own.
func AnswerOf(result any, err error) Answer {
	var text []byte
	if err == nil {
		text, err = json.Marshal(result)
	}
	if err == nil {
		return Answer{Result: text}
	}
	if refusal := AsRefusal(err); refusal != nil {
		return Answer{Refusal: refusal}
	}
	if errors.Is(err, memory.ErrBusy) {
		return Answer{Refusal: Refuse(Busy, "%v", memory.ErrBusy).WithHint("Try again in a moment.")}
	}
	return Answer{Refusal: Refuse(Busy, "bylaw could not read its database").WithHint("Try again in a moment.")}
}
