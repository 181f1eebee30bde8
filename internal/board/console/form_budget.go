package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/money"
)

var budgetForm = form{
	Title: "Set a budget", Section: "company", Lead: "Agents can pay only from a budget, and never more than it has left.",
	Inputs: (*visit).budgetInputs, Draft: (*visit).draftBudget,
}

// currencyInput suggests those that the policy has limits for.
func (v *visit) currencyInput(value string) *input {
	return &input{Name: "currency", Label: "Currency", Value: value, Max: 24, Suggestions: slices.Sorted(maps.Keys(v.Policy.Payments.Limits))}
}

// budgetInputs starts from the budget whose id the address has, if it has one.
func (v *visit) budgetInputs(query url.Values) ([]*input, error) {
	present, total := &payments.Budget{Currency: "USD", Renews: "month"}, ""
	if id, ok := store.ParseID(query.Get("id")); ok {
		found, err := payments.Budgets.Get(v.Tx, id)
		if err != nil {
			return nil, err
		}
		present, total = found, amount(found.Amount)
	}
	return []*input{
		{Name: "name", Label: "What it is for", Value: present.Name, Hint: "A name that is in use changes that budget."},
		{Name: "amount", Label: "Amount", Value: total, IsAmount: true, Hint: "The total for the period, with what is already spent."},
		v.currencyInput(present.Currency),
		{Name: "renews", Label: "Period", Value: cmp.Or(present.Renews, "never"), Choices: []choice{
			{"week", "Each week"}, {"month", "Each month"}, {"quarter", "Each quarter"}, {"year", "Each year"}, {"never", "Once: it never renews"},
		}},
	}, nil
}

func (v *visit) draftBudget(s *sheet) (*draft, error) {
	currency, ok := s.currency()
	if !ok {
		return nil, nil
	}
	d, err := v.draftCall(s, "budget_set", struct {
		Name     string       `json:"name"`
		Amount   money.Amount `json:"amount"`
		Currency string       `json:"currency"`
		Renews   string       `json:"renews"`
	}{s.value("name"), s.amount("amount"), currency, s.value("renews")})
	if err != nil {
		return nil, err
	}
	if wanted, ok := d.Change.(*payments.Budget); ok {
		d.Shift, err = v.totalShift(*wanted)
	}
	return d, err
}
