package payments

import (
	"cmp"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

type paymentListInput struct {
	ID       string `json:"id,omitzero" max:"64" doc:"Only this payment."`
	State    string `json:"state,omitzero" enum:"created,awaiting_cosign,objection_window,held,sending,settled,objected,failed,unknown,cancelled,received" doc:"received lists income."`
	BudgetID string `json:"budget_id,omitzero" max:"100"`
	Payee    string `json:"payee,omitzero" max:"200" doc:"Its id, or part of its name."`
	govern.Dates
	store.Paging
}

func listBooks(c *govern.Call, in paymentListInput) (any, error) {
	switch {
	case in.State != "received":
		return listPayments(c, in)
	case in.ID != "" || in.BudgetID != "":
		return nil, govern.Refuse(govern.Invalid, "income is listed by payee, since and until, and not by id or budget_id")
	}
	return listIncome(c, in)
}

func listPayments(c *govern.Call, in paymentListInput) (page store.Page[PaymentView], err error) {
	if in.ID != "" {
		p, err := Payments.Get(c.Tx, in.ID)
		if err == nil {
			page.Items = append(page.Items, p.View())
		}
		return page, err
	}
	query := in.Narrow(c, store.Query{Paging: in.Paging, States: store.In(in.State)})
	if in.BudgetID != "" {
		budget, err := govern.GetNamed(c, &Budgets, in.BudgetID, "budget_list")
		if err != nil {
			return page, err
		}
		query.Parent = budget.ID
	}
	var payments store.Page[Payment]
	if in.Payee == "" {
		payments, err = Payments.List(c.Tx, query)
	} else {
		payments, err = listByPayee(c, query, in.Payee)
	}
	return store.MapPage(payments, (*Payment).View), err
}

// nameHolds reports whether a name has a part, in any case or spacing.
func nameHolds(name, part string) bool { return strings.Contains(canon.Fold(name), canon.Fold(part)) }

// listByPayee goes by a counterparty's present name, and by the one that a payment was made to.
func listByPayee(c *govern.Call, query store.Query, payee string) (store.Page[Payment], error) {
	parties, err := Counterparties.All(c.Tx, store.Query{})
	if err != nil {
		return store.Page[Payment]{}, err
	}
	named := map[string]bool{}
	for _, party := range parties {
		named[party.ID] = strings.EqualFold(party.ID, payee) || nameHolds(party.Name, payee)
	}
	return listWhere(c, &Payments, query, func(p *Payment) bool {
		return named[p.CounterpartyID] || p.Payee != nil && nameHolds(p.Payee.Name, payee)
	})
}

// maxScanned is how many items a list reads for one page. The page then ends early, with a cursor.
const maxScanned = 20_000

// listWhere is List for a filter that no index serves.
func listWhere[T any](c *govern.Call, table *store.Table[T], query store.Query, keep func(*T) bool) (store.Page[T], error) {
	found, limit := store.Page[T]{Items: []*T{}}, cmp.Or(query.Limit, 50)
	query.Limit = 500
	for range maxScanned / query.Limit {
		page, err := table.List(c.Tx, query)
		if err != nil {
			return found, err
		}
		for _, item := range page.Items {
			if !keep(item) {
				continue
			}
			if len(found.Items) == limit {
				found.NextCursor = table.Index(found.Items[limit-1]).ID
				return found, nil
			}
			found.Items = append(found.Items, item)
		}
		query.Cursor, found.NextCursor = page.NextCursor, page.NextCursor
		if page.NextCursor == "" {
			break
		}
	}
	return found, nil
}
