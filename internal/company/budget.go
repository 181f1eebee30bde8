package company

import (
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/money"
	"github.com/bylaw/bylaw/internal/store"
)

// Budget is an amount that the board has allowed for one purpose.
type Budget struct {
	ID        string       `json:"id"`
	Name      string       `json:"name"`
	Amount    money.Amount `json:"amount"`
	Currency  string       `json:"currency"`
	UpdatedAt time.Time    `json:"updated_at"`
}

// Budgets is every budget. A budget's id follows from its name.
var Budgets = store.Table[Budget]{
	Kind:  "budget",
	Index: func(b *Budget) store.Meta { return store.Meta{ID: b.ID} },
}

type budgetSetInput struct {
	Name     string       `json:"name" max:"100" doc:"What the money is for. An existing name changes that budget."`
	Amount   money.Amount `json:"amount" min:"0" doc:"The total, as a decimal string."`
	Currency string       `json:"currency" max:"32" doc:"Such as USD."`
}

func (in *budgetSetInput) Validate() error {
	in.Currency = strings.ToUpper(in.Currency)
	return nil
}

var budgetSet = govern.Define(govern.Spec{
	Name: "budget_set", Overwrites: true,
	Description: "Create a budget or change its total. It needs the board: the refusal holds a draft for proposal_create.",
}, func(c *govern.Call, in budgetSetInput) (*Budget, error) {
	budget := &Budget{ID: Budgets.NamedID(in.Name), Name: in.Name, Amount: in.Amount, Currency: in.Currency, UpdatedAt: c.Now}
	was, err := Budgets.Find(c.Tx, budget.ID)
	if err != nil {
		return nil, err
	}
	if was != nil && was.Currency != in.Currency {
		return nil, govern.Refuse(govern.Conflict, "budget %q is in %s", in.Name, was.Currency).WithHint("Use another name for another currency.")
	}
	c.About(budget.ID)
	return budget, Budgets.Put(c.Tx, budget)
})

var budgetList = govern.Define(govern.Spec{
	Name: "budget_list", Read: true, Description: "List budgets, newest first.",
}, func(c *govern.Call, in store.Paging) (store.Page[Budget], error) {
	return Budgets.List(c.Tx, store.Query{Paging: in})
})
