package policy

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strconv"
	"strings"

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
}

// IsZero reports whether there is nothing to keep.
func (f Facts) IsZero() bool {
	return len(f.Arguments) == 0 && f.Payment == nil && !f.Loosens && f.Paths == nil && len(f.Slips) == 0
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

// ArgumentFacts picks out the arguments that the tool's rule names.
func (p *Policy) ArgumentFacts(tool string, canonicalArgs []byte) (map[string]any, error) {
	names := p.ruleFor(tool).Facts
	if len(names) == 0 {
		return nil, nil
	}
	var arguments map[string]jsontext.Value
	if err := json.Unmarshal(canonicalArgs, &arguments); err != nil {
		return nil, fmt.Errorf("read the arguments: %w", err)
	}
	facts, size := make(map[string]any, len(names)), 0
	for _, name := range names {
		for given, text := range arguments {
			if !strings.EqualFold(given, name) {
				continue
			}
			// A server that ignores case would act on a value that no rule saw.
			if given != name {
				return nil, fmt.Errorf("the argument %q differs only in case from %q, which the policy reads", given, name)
			}
			size += len(text)
			if size > MaxFactsSize {
				return nil, fmt.Errorf("%s is too long: the arguments that the policy reads may have %d bytes in all", name, MaxFactsSize)
			}
			var value any
			if err := json.Unmarshal(text, &value); err != nil {
				return nil, fmt.Errorf("read the argument %s: %w", name, err)
			}
			facts[name] = value
		}
	}
	return facts, nil
}

// Classify computes a call's class. An error means that the call must be refused.
func (p *Policy) Classify(tool string, facts Facts) (Verdict, error) {
	rule := p.ruleFor(tool)
	verdict := Verdict{rule.Class, rule.reason}
	for i := range rule.conditions {
		condition := &rule.conditions[i]
		isTrue, err := condition.applies(facts.Arguments, facts.Paths.fileSystem())
		if err != nil {
			return Verdict{}, err
		}
		if isTrue {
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
