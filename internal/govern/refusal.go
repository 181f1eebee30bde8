package govern

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/ledger/store"
)

// Code is the kind of a refusal. Programs depend on these spellings.
type Code string

// The codes of a refusal.
const (
	Unauthenticated     Code = "UNAUTHENTICATED"
	Forbidden           Code = "FORBIDDEN"
	Invalid             Code = "INVALID"
	NotFound            Code = "NOT_FOUND"
	Conflict            Code = "CONFLICT"
	IdempotencyConflict Code = "IDEMPOTENCY_CONFLICT"
	Paused              Code = "PAUSED"
	ProposalRequired    Code = "PROPOSAL_REQUIRED"
	ProposalMismatch    Code = "PROPOSAL_MISMATCH"
	// Pending means that the call's proposal is open. The same call joins it.
	Pending Code = "PENDING"
	// Rejected means that the board said no to this very action.
	Rejected       Code = "REJECTED"
	BudgetExceeded Code = "BUDGET_EXCEEDED"
	ScopeExpansion Code = "SCOPE_EXPANSION"
	NotAttested    Code = "NOT_ATTESTED"
	Quarantined    Code = "QUARANTINED"
	Terminated     Code = "TERMINATED"
	NotCertified   Code = "NOT_CERTIFIED"
	// RateLimited means that the seat has used up a quota. The reason says when to come back.
	RateLimited Code = "RATE_LIMITED"
	// Busy means that the same call, with the same key, is worth trying again.
	Busy Code = "BUSY"
	// Internal is a fault in bylaw. Its cause is in the server's log.
	Internal Code = "INTERNAL"
)

// Refusal is an expected "no". An action returns one as its error; the call is
// then recorded as denied, and what the action staged is dropped.
type Refusal struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason,omitzero"`
	// Hint says what to call next.
	Hint           string         `json:"hint,omitzero"`
	ProposalID     string         `json:"proposal_id,omitzero"`
	SuggestedClass int            `json:"suggested_class,omitzero"`
	DraftProposal  *Draft         `json:"draft_proposal,omitzero"`
	OriginalResult jsontext.Value `json:"original_result,omitzero"`
	// RetryAfterSeconds is set in a RateLimited that time alone ends.
	RetryAfterSeconds int `json:"retry_after_seconds,omitzero"`
	// Held makes an approved proposal wait for the next ReleaseHeld, as a pause does.
	Held bool `json:"-"`
	// Unreachable marks a Busy that lasts until an outside server is back.
	Unreachable bool `json:"-"`
	// Waiter, in a Pending, is the id under which the call is known to wait.
	Waiter string `json:"-"`
	// blocked is set in a Pending whose proposal is approved, but could not run just now.
	blocked bool
	// quota names what a RateLimited is past, and usedUp says so to the board.
	quota, usedUp string
}

// Draft is an input to proposal_create that lacks only an idempotency key.
type Draft struct {
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Title     string         `json:"title"`
}

// Refuse returns a refusal with a reason made as by fmt.Sprintf.
func Refuse(code Code, format string, values ...any) *Refusal {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, values...)}
}

// WithHint sets the hint.
func (r *Refusal) WithHint(format string, values ...any) *Refusal {
	r.Hint = fmt.Sprintf(format, values...)
	return r
}

func (r *Refusal) Error() string {
	text := string(r.Code) + ": " + r.Reason
	if r.Hint != "" {
		text += " (" + r.Hint + ")"
	}
	return text
}

// AsRefusal returns the refusal that an error stands for, or nil for a fault.
func AsRefusal(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if missing, ok := errors.AsType[*store.NotFoundError](err); ok {
		return Refuse(NotFound, "%v", missing).WithHint("Take ids from the list tools.")
	}
	if errors.Is(err, store.ErrBadCursor) {
		return Refuse(Invalid, "%v", store.ErrBadCursor)
	}
	return nil
}
