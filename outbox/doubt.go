package outbox

import (
	"cmp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/notice"
)

// DoubtPost is the gap.Doubter for posts.
func DoubtPost(c *govern.Call, id string) error {
	m, err := Posts.Get(c.Tx, id)
	if err != nil || m.State != Pending {
		return err
	}
	m.close(c, Unknown)
	m.Sending, m.DeliveryError = "", "the ledger's newest records were lost, so the forum may have it already"
	c.Wake(Workflow, m.ID)
	return cmp.Or(forumChannel.save(c, m), notice.Post(c, notice.Notice{
		Kind: notice.OutcomeUnknown, ItemID: m.ID, Quote: m.Title,
		Text: "A forum post by " + m.Author + " may or may not have been published. A member must resolve or requeue it.",
	}))
}

// ResolvePost is the board.Resolver for posts.
func ResolvePost(c *govern.Call, id string, published bool) (any, error) {
	m, err := Posts.Get(c.Tx, id)
	if err != nil {
		return nil, err
	} else if m.State != Unknown {
		return nil, govern.Refuse(govern.Conflict, "post %s is %s, not unknown", m.ID, m.State)
	}
	m.close(c, Failed)
	if m.DeliveryError = c.Caller.String() + " found that it was not published"; published {
		m.State, m.DeliveryError = Delivered, ""
	}
	return &m.View, forumChannel.save(c, m)
}
