package policy

import (
	"fmt"
	"strconv"

	"github.com/bylaw/bylaw/internal/rules/money"
)

// MaxFactsSize is the most bytes of arguments that one call may have kept as facts.
const MaxFactsSize = 16 << 10

// Facts is all that the classifier sees of a call. It is kept beside the call's
// record, so that the verifier and the impact report can classify it again.
type Facts struct {
	Arguments map[string]any `json:"arguments,omitempty"` // those that the tool's rule names
	Payment   *PaymentFacts  `json:"payment,omitzero"`
	Loosens   bool           `json:"loosens,omitzero"` // the caller asks for looser terms than it has
	Paths     *Paths         `json:"paths,omitzero"`
	Slips     []Slip         `json:"slips,omitempty"`
	Caller    *Caller        `json:"caller,omitzero"` // if the tool's conditions read any of it
	Scope     *ScopeFacts    `json:"scope,omitzero"`  // if a standing approval's condition let the call run
}

// IsZero reports whether there is nothing to keep.
func (f Facts) IsZero() bool {
	return len(f.Arguments) == 0 && f.Payment == nil && !f.Loosens && f.Paths == nil && len(f.Slips) == 0 && f.Caller == nil && f.Scope == nil
}

// PaymentFacts describes a payment or a hire.
type PaymentFacts struct {
	Amount   money.Amount `json:"amount"`
	Currency string       `json:"currency"`
	// Spent[k] is what the seat paid at Class k or below in the last 24 hours.
	Spent [3]money.Amount `json:"spent"`
	// SpentAbove is what it paid at higher classes, which counts towards no ceiling.
	SpentAbove money.Amount `json:"spent_above,omitzero"`
	NewPayee   bool         `json:"new_payee,omitzero"` // no co-signed payment to its present details has outlived its window
	// Purpose plays no part in the class. Release 1 did not keep it.
	Purpose PaymentPurpose `json:"purpose,omitzero"`
}

// PaymentPurpose says who is paid and for what, so that a verifier can compare that with what members signed.
type PaymentPurpose struct {
	Payee string `json:"payee"`
	// PayeeDigest covers the payee's id, name and details.
	PayeeDigest string `json:"payee_digest"`
	Memo        string `json:"memo,omitzero"`
	SourceRef   string `json:"source_ref,omitzero"`
}

// Verdict is a call's class, and why. Class 0 needs no reason.
type Verdict struct {
	Class  int
	Reason string
}

func (v *Verdict) raise(class int, reason string) {
	if class > v.Class {
		*v = Verdict{class, reason}
	}
}

func className(class int) string { return "Class " + strconv.Itoa(class) }

// RefusedError is a condition with refuse: true that applies to a call.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return "the policy refuses this call: " + e.Reason }

// Classify computes a call's class. An error means that the call must be refused:
// by a *RefusedError, or because a rule could not judge it.
func (p *Policy) Classify(tool string, facts Facts) (Verdict, error) {
	if p.RecordsOnly(tool) {
		return Verdict{}, nil
	}
	rule := p.ruleFor(tool)
	verdict := Verdict{rule.Class, rule.reason}
	if IsHost(tool) {
		if err := p.classifyParts(&verdict, rule, facts); err != nil {
			return Verdict{}, err
		}
	}
	for i := range rule.conditions {
		condition := &rule.conditions[i]
		if condition.readsPart && IsHost(tool) {
			continue
		}
		isTrue, err := condition.applies(variables{facts: facts.Arguments, caller: facts.Caller}, facts.Paths.fileSystem())
		switch {
		case err != nil:
			return Verdict{}, err
		case isTrue && condition.Refuse:
			return Verdict{}, &RefusedError{condition.Reason}
		case isTrue:
			verdict.raise(condition.Class, condition.Reason)
		}
	}
	for _, slip := range facts.Slips {
		p.classifySlip(&verdict, slip)
	}
	if facts.Loosens {
		verdict.raise(2, "an agent cannot loosen its own terms")
	}
	if facts.Payment != nil {
		verdict = p.classifyPayment(verdict, facts.Payment)
	}
	if tool == ConsentTool || tool == ConnectTool {
		verdict.raise(ConsentClass, "it gives a seat to an outside client")
	}
	if tool == UpdateTool {
		verdict = Verdict{MaxClass, "a policy change is always Class 4"}
	}
	return verdict, nil
}

// classifyPayment finds the lowest class, from floor up, whose ceiling has room.
// A payment that something else lifted must fit the ceiling of the class that it
// was lifted to, or small payments to a new payee could add up without bound.
func (p *Policy) classifyPayment(floor Verdict, payment *PaymentFacts) Verdict {
	verdict := floor
	if payment.NewPayee {
		verdict.raise(1, "the board has never co-signed a payment to this payee's present details that outlived its objection window")
	}
	ceilings, limited := p.Payments.Limits[payment.Currency]
	if !limited {
		verdict.raise(len(ceilings), "the policy has no limits for "+payment.Currency)
		return verdict
	}
	class := verdict.Class
	for class < len(ceilings) && payment.Amount.Add(payment.Spent[class]).Cmp(ceilings[class]) > 0 {
		class++
	}
	if class == verdict.Class {
		return verdict
	}
	passed := class - 1
	subject := payment.Amount.String() + " " + payment.Currency
	counted, total := payment.Spent[passed], payment.Spent[len(ceilings)-1].Add(payment.SpentAbove)
	switch {
	case total.Cmp(counted) > 0:
		subject += fmt.Sprintf(", with %s paid in the last 24 hours (%s of it at %s or below),", total, counted, className(passed))
	case counted.Sign() > 0:
		subject += ", with " + counted.String() + " paid in the last 24 hours,"
	}
	return Verdict{class, subject + " is above the " + className(passed) + " ceiling of " + ceilings[passed].String()}
}
