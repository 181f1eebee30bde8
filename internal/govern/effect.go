package govern

import (
	"context"
	"encoding/json/jsontext"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/server/memory"
)

// Effect does something outside the database, and returns its result as JSON or
// why there is none. It runs at most once, and bounds its own time.
type Effect func(ctx context.Context) (jsontext.Value, *Failure)

// Failure is an outside effect that gave no result.
type Failure struct {
	// Code and Category go in the record; Category is one of the record format's.
	Code     string `json:"code"`
	Category string `json:"category"`
	// Message is for the caller alone.
	Message string `json:"message"`
	// Unknown is set if the effect may have happened all the same.
	Unknown bool `json:"unknown,omitzero"`
	// Passed is an upstream server's own JSON-RPC error, which its caller gets as it is.
	Passed jsontext.Value `json:"passed,omitzero"`
	// RetryAfter is set if the receiver did nothing, and asks to be tried again after that long.
	RetryAfter time.Duration `json:"-"`
}

func (f *Failure) Error() string { return f.Code + ": " + f.Message }

// Then has the effect run once the call's pre_execution record is on disk. Its
// outcome gets a second record, and is the call's answer.
func (c *Call) Then(effect Effect) { c.effect = effect }

func (e *Engine) runEffect(ctx context.Context, call *Call) Answer {
	if call.Approval != nil {
		defer e.effects.hold(e.writer.Pool(), call.ProposalID)()
	}
	answer := call.answer
	// A crash from here until the second record leaves the outcome unknown.
	answer.Result, answer.Failure = call.effect(ctx)

	report := Call{Action: call.Action, caller: call.caller, person: call.person, Approval: call.Approval, attended: call.attended}
	var pending *Refusal
	reported := e.attempt(memory.Unmetered(ctx), report, func(c *Call) (err error) {
		c.answer.Result = answer.Result
		c.shared.quota.bytes = call.shared.quota.bytes
		c.Record.ActionType, c.Record.ActionDetail.ParentCallID = records.TypeToolResponse, call.Record.RecordID
		if failure := answer.Failure; failure != nil {
			detail := &c.Record.ActionDetail
			c.Record.ActionType, c.Record.Outcome = records.TypeError, records.OutcomeFailure
			detail.ErrorCode, detail.ErrorCategory, detail.Recoverable = failure.Code, failure.Category, new(!failure.Unknown)
			detail.ErrorMessage = "the call gave no result"
		}
		if c.Approval != nil {
			if pending, err = e.parts.Approvals.Conclude(c, answer.Result, answer.Failure); err != nil {
				return err
			}
		}
		if pending != nil {
			return c.handKeyTo(c.ProposalID)
		}
		return c.rememberOutsideAnswer(outsideAnswer{Result: answer.Result, Failure: answer.Failure})
	})
	if reported.Refusal != nil {
		answer.Result, answer.Failure = nil, &Failure{
			Code: "UNRECORDED", Category: "internal", Unknown: true,
			Message: "the call was sent on, but its answer could not be recorded and is withheld",
		}
	} else if pending != nil {
		return Answer{AuditID: answer.AuditID, Refusal: pending}
	}
	return answer
}
