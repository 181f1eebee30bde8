package payments

import (
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/dates"
	"github.com/bylaw/bylaw/internal/rules/money"
)

func init() { register(budgetSet, budgetList) }

// Budget is an amount that the board has allowed for one purpose. What has been
// drawn on it is kept in counters, so that payments do not make each other stale.
type Budget struct {
	ID       string       `json:"id"`
	Name     string       `json:"name"`
	Amount   money.Amount `json:"amount"`
	Currency string       `json:"currency"`
	// Renews, if set, is the period that the amount is for: a week, month, quarter or year.
	Renews    string    `json:"renews,omitzero"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Balance is a budget with how its amount divides.
type Balance struct {
	Budget
	Reserved  money.Amount `json:"reserved"`
	Spent     money.Amount `json:"spent"`
	Available money.Amount `json:"available"`
	// RenewsAt ends the period that those are of.
	RenewsAt time.Time `json:"renews_at,omitzero"`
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

// drawnCounter sums what is reserved or spent in an account: a budget as a whole, by its id, or one of its periods.
func drawnCounter(account string) string { return "budget:" + account + ":drawn" }
func spentCounter(account string) string { return "budget:" + account + ":spent" }

// account names what the budget's amount limits now, and says when that ends. A period
// goes by its first day, so that a change of time zone moves its end and frees no money.
func (b *Budget) account(c *govern.Call) (name string, ends time.Time) {
	period, renews := dates.Around(b.Renews, c.Now.In(c.Policy.Location()))
	if !renews {
		return b.ID, time.Time{}
	}
	return b.ID + ":" + b.Renews + ":" + period.Start.Format(time.DateOnly), period.End
}

// Balances returns the budgets' balances, as of one moment.
func Balances(c *govern.Call, budgets ...*Budget) ([]*Balance, error) {
	var keys []string
	balances := make([]*Balance, len(budgets))
	for i, budget := range budgets {
		account, ends := budget.account(c)
		keys, balances[i] = append(keys, drawnCounter(account), spentCounter(account)), &Balance{Budget: *budget, RenewsAt: ends}
	}
	sums, err := c.Counters(keys...)
	if err != nil {
		return nil, err
	}
	for i, balance := range balances {
		drawn, spent := sums[2*i], sums[2*i+1]
		balance.Reserved, balance.Spent, balance.Available = drawn.Sub(spent), spent, balance.Amount.Sub(drawn)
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
	Renews   string       `json:"renews,omitzero" enum:"week,month,quarter,year,never" doc:"The period that amount is for."`
}

// budget returns the budget that the input asks for, without an id.
func (in *budgetSetInput) budget() *Budget {
	budget := &Budget{Name: in.Name, Amount: in.Amount, Currency: in.Currency}
	if in.Renews != "never" {
		budget.Renews = in.Renews
	}
	return budget
}

func (in *budgetSetInput) Validate() error { return NormalizeCurrency(&in.Currency) }

var budgetSet = govern.Define(govern.Spec{
	Name: "budget_set", MembersMayPropose: true, Overwrites: true, Replaces: true,
	Explain:     explainBudget,
	Description: "Create a budget or change its total. It needs the board: the refusal holds a draft for proposal_create.",
}, func(c *govern.Call, in budgetSetInput) (*Balance, error) {
	budget := in.budget()
	budget.ID, budget.UpdatedAt = govern.IDOfName(&Budgets, in.Name), c.Now
	c.About(budget.ID)
	was, err := Budgets.Find(c.Tx, budget.ID)
	if err != nil {
		return nil, err
	}
	if was != nil && was.Currency != in.Currency {
		return nil, govern.Refuse(govern.Conflict, "budget %q is in %s", in.Name, was.Currency).WithHint("Use another name for another currency.")
	}
	// Members sign the arguments, so those must say what the amount is for.
	if was != nil && was.Renews != "" && in.Renews == "" {
		return nil, govern.Refuse(govern.Conflict, "budget %q renews each %s", in.Name, was.Renews).WithHint("Give renews too: %s to keep that, or never.", was.Renews)
	}
	account, _ := budget.account(c)
	balances, err := Balances(c, budget)
	if err != nil {
		return nil, err
	}
	// Adding nothing makes the limit hold against a payment that commits first.
	if fits, err := c.Add(ledger.Add{Key: drawnCounter(account), Max: &budget.Amount}); err != nil {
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
	balances, err := Balances(c, page.Items...)
	return store.Page[Balance]{Items: balances, NextCursor: page.NextCursor}, err
})
