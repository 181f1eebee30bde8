package payments

import (
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/money"
)

func init() { register(budgetSet, budgetList) }

// Budget is an amount that the board has allowed for one purpose. What has been
// drawn on it is kept in counters, so that payments do not make each other stale.
type Budget struct {
	ID        string       `json:"id"`
	Name      string       `json:"name"`
	Amount    money.Amount `json:"amount"`
	Currency  string       `json:"currency"`
	UpdatedAt time.Time    `json:"updated_at"`
}

// Balance is a budget with how its amount divides.
type Balance struct {
	Budget
	Reserved  money.Amount `json:"reserved"`
	Spent     money.Amount `json:"spent"`
	Available money.Amount `json:"available"`
}

// Budgets is every budget. A budget's id follows from its name.
var Budgets = store.Table[Budget]{
	Kind:  "budget",
	Index: func(b *Budget) store.Meta { return store.Meta{ID: b.ID} },
}

// BudgetNamed returns the budget that budget_set would change under this name, or nil.
func BudgetNamed(tx *store.Tx, name string) (*Budget, error) {
	return Budgets.Find(tx, govern.IDOfName(&Budgets, name))
}

// drawnCounter sums what is reserved or spent.
func drawnCounter(budgetID string) string { return "budget:" + budgetID + ":drawn" }
func spentCounter(budgetID string) string { return "budget:" + budgetID + ":spent" }

// Balances returns the budgets' balances, as of one moment.
func Balances(tx *store.Tx, budgets ...*Budget) ([]*Balance, error) {
	var keys []string
	for _, budget := range budgets {
		keys = append(keys, drawnCounter(budget.ID), spentCounter(budget.ID))
	}
	sums, err := tx.Counters(keys...)
	if err != nil {
		return nil, err
	}
	balances := make([]*Balance, len(budgets))
	for i, budget := range budgets {
		drawn, spent := sums[2*i], sums[2*i+1]
		balances[i] = &Balance{Budget: *budget, Reserved: drawn.Sub(spent), Spent: spent, Available: budget.Amount.Sub(drawn)}
	}
	return balances, nil
}

// NormalizeCurrency puts a currency argument in capitals, and checks it.
func NormalizeCurrency(code *string) error {
	*code = strings.ToUpper(*code)
	if err := money.CheckCurrency(*code); err != nil {
		return fmt.Errorf("currency: %w", err)
	}
	return nil
}

type budgetSetInput struct {
	Name     string       `json:"name" max:"100" doc:"What the money is for. An existing name changes that budget."`
	Amount   money.Amount `json:"amount" min:"0" doc:"The total, including what is already spent."`
	Currency string       `json:"currency" max:"32" doc:"Such as USD."`
}

func (in *budgetSetInput) Validate() error { return NormalizeCurrency(&in.Currency) }

var budgetSet = govern.Define(govern.Spec{
	Name: "budget_set", MembersMayPropose: true, Overwrites: true, Replaces: true,
	Explain:     explainBudget,
	Description: "Create a budget or change its total. It needs the board: the refusal holds a draft for proposal_create.",
}, func(c *govern.Call, in budgetSetInput) (*Balance, error) {
	budget := &Budget{ID: govern.IDOfName(&Budgets, in.Name), Name: in.Name, Amount: in.Amount, Currency: in.Currency, UpdatedAt: c.Now}
	c.About(budget.ID)
	was, err := Budgets.Find(c.Tx, budget.ID)
	if err != nil {
		return nil, err
	}
	if was != nil && was.Currency != in.Currency {
		return nil, govern.Refuse(govern.Conflict, "budget %q is in %s", in.Name, was.Currency).WithHint("Use another name for another currency.")
	}
	balances, err := Balances(c.Tx, budget)
	if err != nil {
		return nil, err
	}
	// Adding nothing makes the limit hold against a payment that commits first.
	if fits, err := c.Add(ledger.Add{Key: drawnCounter(budget.ID), Max: &budget.Amount}); err != nil {
		return nil, err
	} else if !fits {
		return nil, govern.Refuse(govern.Conflict, "budget %q has %s spent and %s reserved, which is more than %s",
			in.Name, balances[0].Spent, balances[0].Reserved, in.Amount).WithHint("Ask for at least their sum, or first free some with payment_intent_cancel.")
	}
	return balances[0], Budgets.Put(c.Tx, budget)
})

var budgetList = govern.Define(govern.Spec{
	Name: "budget_list", Read: true, Description: "List budgets with what is reserved, spent and available, newest first.",
}, func(c *govern.Call, in store.Paging) (store.Page[Balance], error) {
	page, err := Budgets.List(c.Tx, store.Query{Paging: in})
	if err != nil {
		return store.Page[Balance]{}, err
	}
	balances, err := Balances(c.Tx, page.Items...)
	return store.Page[Balance]{Items: balances, NextCursor: page.NextCursor}, err
})
