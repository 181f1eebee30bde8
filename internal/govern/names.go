package company

import (
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/store"
)

// idOfName gives one id to names that differ only in case or spacing.
func idOfName[T any](table *store.Table[T], name string) string {
	return table.NamedID(strings.ToLower(strings.Join(strings.Fields(name), " ")))
}

// getNamed returns the item with this id or name. listTool is where a caller can find them.
func getNamed[T any](c *govern.Call, table *store.Table[T], idOrName, listTool string) (*T, error) {
	item, err := table.Find(c.Tx, idOrName)
	if item == nil && err == nil {
		item, err = table.Find(c.Tx, idOfName(table, idOrName))
	}
	if item == nil && err == nil {
		return nil, govern.Refuse(govern.NotFound, "no %s has the name or id %q", table.Kind, idOrName).WithHint("%s shows them.", listTool)
	}
	return item, err
}
