package hiring

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// MarkUnknownAfterGap is the recovery.MarkUnknown for hires: a task that needed no further signature may
// have been sent. One whose agent has named it goes on, as asking after it repeats nothing.
func MarkUnknownAfterGap(c *govern.Call, id string) error {
	h, err := Hires.Get(c.Tx, id)
	if err != nil || h.State != lifecycle.HireObjectionWindow && h.State != lifecycle.HireMandated && h.State != lifecycle.HireDispatching {
		return err
	}
	c.Wake(Workflow, h.ID)
	return h.markOutcomeUnknown(c)
}
