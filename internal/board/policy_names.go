package board

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// checkNames refuses a change, before it is filed, whose rules name what no known tool has.
func checkNames(c *govern.Call, next *policy.Policy) error {
	known, err := c.KnownTools()
	if err != nil {
		return err
	}
	if err := c.Policy.CheckNames(next, known); err != nil {
		return govern.Refuse(govern.Invalid, "policy: %.1000v", err)
	}
	return nil
}
