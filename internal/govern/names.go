package govern

import (
	"strings"

	"github.com/bylaw/bylaw/internal/ledger/store"
)

// IDOfName gives one id to names that differ only in case or spacing.
func IDOfName[T any](table *store.Table[T], name string) string {
	return table.NamedID(strings.ToLower(strings.Join(strings.Fields(name), " ")))
}

// GetNamed returns the item with this id or name. listTool is where a caller can find them.
func GetNamed[T any](c *Call, table *store.Table[T], idOrName, listTool string) (*T, error) {
	item, err := table.Find(c.Tx, idOrName)
	if item == nil && err == nil {
		item, err = table.Find(c.Tx, IDOfName(table, idOrName))
	}
	if item == nil && err == nil {
		return nil, Refuse(NotFound, "no %s has the name or id %q", table.Kind, idOrName).WithHint("%s shows them.", listTool)
	}
	return item, err
}
