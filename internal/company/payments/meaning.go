package payments

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/bylaw/bylaw/internal/govern"
)

// Headline says what the payment is, for a member.
func (t PaymentTerms) Headline() govern.Sentence {
	if t.Payee == nil {
		return govern.Say("Reserve %s %s", t.Amount, t.Currency)
	}
	return govern.Say("Pay %s %s to %s", t.Amount, t.Currency, govern.Quoted(t.Payee.Name))
}

func explainPayment(_, context jsontext.Value) govern.Meaning {
	var terms PaymentTerms
	if json.Unmarshal(context, &terms) != nil || terms.Payee == nil {
		return govern.Meaning{Topic: "money", Headline: govern.Say("Make a payment")}
	}
	return govern.Meaning{Topic: "money", Headline: terms.Headline(), Change: &terms,
		Effect: "Once approved, it waits out the objection window, and is then paid."}
}

func explainBudget(arguments, _ jsontext.Value) govern.Meaning {
	var in budgetSetInput
	if json.Unmarshal(arguments, &in) != nil {
		return govern.Meaning{}
	}
	budget := in.budget()
	if budget.Renews != "" {
		return govern.Meaning{
			Topic: "money", Headline: govern.Say("Set the budget %s to %s %s each %s", govern.Quoted(in.Name), in.Amount, in.Currency, budget.Renews), Change: budget,
			Effect: "No money moves yet. Payments from this budget can add up to this much in every period, until the board changes it, each under the usual limits. " +
				"If its period is new, what was spent before does not count.",
		}
	}
	return govern.Meaning{
		Topic: "money", Headline: govern.Say("Set the budget %s to %s %s", govern.Quoted(in.Name), in.Amount, in.Currency),
		Change: budget,
		Effect: "No money moves yet. Payments from this budget can add up to this total, each under the usual limits.",
	}
}

func explainPayeeChange(_, _ jsontext.Value) govern.Meaning {
	return govern.Meaning{
		Topic: "money", Headline: govern.Say("Change a payee’s details"), OfItem: "Change the details of the payee %s",
		Effect: "No money moves. The next payment to this payee needs a co-signature.",
	}
}
