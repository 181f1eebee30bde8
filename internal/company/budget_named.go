package company

import "github.com/bylaw/bylaw/internal/store"

// BudgetNamed returns the budget that budget_set would change under this name, or nil.
func BudgetNamed(tx *store.Tx, name string) (*Budget, error) {
	return Budgets.Find(tx, idOfName(&Budgets, name))
}
