package hiring

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// Headline says what a hire is, for a member.
func Headline(agent string, most money.Amount, currency string) govern.Sentence {
	return govern.Say("Hire %s for up to %s %s", govern.Quoted(agent), most, currency)
}

func explainHire(_, context jsontext.Value) govern.Meaning {
	var terms payments.PaymentTerms
	if json.Unmarshal(context, &terms) != nil || terms.Payee == nil {
		return govern.Meaning{}
	}
	return govern.Meaning{Topic: "agent", Headline: Headline(terms.Payee.Name, terms.Amount, terms.Currency), Change: &terms,
		Effect: "Once approved, and after the objection window, the outside agent gets the task. The money is held until it delivers."}
}
