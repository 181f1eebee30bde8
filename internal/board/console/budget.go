package console

import (
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func init() {
	register(kind[payments.Budget]{
		Table: &payments.Budgets, Name: "budget", Plural: "budgets", Icon: "money", Section: "company",
		Prepare: func(v *visit, budgets []*payments.Budget) error {
			_, err := payments.Balances(v.Call, budgets...)
			return err
		},
		Entry: (*visit).budgetEntry, Page: (*visit).showBudget,
	})
	register(kind[payments.Counterparty]{
		Table: &payments.Counterparties, Name: "payee", Plural: "payees", Icon: "wallet", Section: "company",
		Entry: (*visit).payeeEntry, Page: (*visit).showPayee,
	})
}

func (v *visit) budgetEntry(b *payments.Budget) (entry, error) {
	balances, err := payments.Balances(v.Call, b)
	if err != nil {
		return entry{}, err
	}
	left := sentence("%s of %s %s left", balances[0].Available, b.Amount, b.Currency)
	if b.Renews != "" {
		left += sentence(" this %s", b.Renews)
	}
	return entry{Headline: quoted(b.Name), By: left, At: b.UpdatedAt}, nil
}

// spentURL and reservedURL list the payments that make up those sums of a budget.
func spentURL(budgetID string) string {
	return listURL(payments.Payments.Kind, store.Query{Parent: budgetID, States: store.In(lifecycle.PaymentSettled)})
}

func reservedURL(budgetID string) string {
	query := store.Query{Parent: budgetID}
	for _, state := range lifecycle.Payment.States() {
		if !lifecycle.Payment.IsFinal(lifecycle.PaymentState(state)) {
			query.States = append(query.States, state)
		}
	}
	return listURL(payments.Payments.Kind, query)
}

func (v *visit) showBudget(b *payments.Budget, it *item) error {
	balances, err := payments.Balances(v.Call, b)
	if err != nil {
		return err
	}
	it.Template, it.Detail = "budget", balances[0]
	it.fact("Total", sentence("%s %s", b.Amount, b.Currency))
	if b.Renews != "" {
		it.fact("Renews", sentence("Each %s, next ", b.Renews)+when(balances[0].RenewsAt)+". The sums are this period’s, and their lists hold every period’s payments.")
	}
	it.moment("Last set", b.UpdatedAt)
	return v.addListing(it, "Its payments", payments.Payments.Kind, store.Query{Parent: b.ID})
}

func (v *visit) payeeEntry(p *payments.Counterparty) (entry, error) {
	view, err := p.View(v.Tx)
	e := entry{Headline: quoted(p.Name), At: p.UpdatedAt, Status: status{Words: "Needs a co-signature"}}
	if view.Cosigned {
		e.Status = status{Outcome: "trusted", Words: "Trusted"}
	}
	return e, err
}

func (v *visit) showPayee(p *payments.Counterparty, it *item) error {
	it.Note = "Every payment to this name and these details needs a member’s signature, until one has outlived its objection window."
	if it.Status.Outcome != "" {
		it.Note = "A co-signed payment to this name and these details has gone through, so small ones need no signature."
	}
	err := it.data("Details", p.Details)
	it.moment("Last changed", p.UpdatedAt)
	return err
}
