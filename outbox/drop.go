package outbox

import (
	"errors"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// DropOrder ends a failed post or batch for good.
var DropOrder = board.DefineOrder(authority.ActionDrop, "/posts/{id}/drop", func(c *govern.Call, id string, _ govern.NoInput) (*View, error) {
	m, ch, err := load(c.Tx, id)
	if err != nil {
		return nil, err
	}
	if m.State != lifecycle.MessageFailed {
		return nil, govern.Refuse(govern.Conflict, "%s %s is %s, and only a failed one can be dropped", ch.table.Kind, m.ID, m.State)
	}
	m.close(c, lifecycle.MessageDropped)
	if err := errors.Join(ch.save(c, m), work.SolveIssue(c, m.IssueID, "A member dropped it.")); err != nil {
		return nil, err
	}
	return ch.view(c, m)
})
