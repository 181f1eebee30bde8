package outbox

import (
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

// MarkUnknownAfterGap is the recovery.MarkUnknown for posts.
func MarkUnknownAfterGap(c *govern.Call, id string) error {
	m, err := Posts.Get(c.Tx, id)
	if err != nil || m.State != lifecycle.MessagePending {
		return err
	}
	m.close(c, lifecycle.MessageUnknown)
	m.Sending, m.DeliveryError = "", "the ledger's newest records were lost, so the forum may have it already"
	c.Wake(Workflow, m.ID)
	if err := forumChannel.save(c, m); err != nil {
		return err
	}
	return notice.Post(c, notice.Notice{
		Kind: notice.OutcomeUnknown, ItemID: m.ID, Quote: m.Title,
		Text: "A forum post by " + m.Author + " may or may not have been published. A member must resolve or requeue it.",
	})
}

// ResolvePost is the board.Resolver for posts.
func ResolvePost(c *govern.Call, id string, published bool) (any, error) {
	m, err := Posts.Get(c.Tx, id)
	if err != nil {
		return nil, err
	} else if m.State != lifecycle.MessageUnknown {
		return nil, govern.Refuse(govern.Conflict, "post %s is %s, not unknown", m.ID, m.State)
	}
	m.close(c, lifecycle.MessageFailed)
	m.DeliveryError = c.Caller().String() + " found that it was not published"
	if published {
		m.State, m.DeliveryError = lifecycle.MessageDelivered, ""
		if err := work.SolveIssue(c, m.IssueID, c.Caller().String()+" found that it was published."); err != nil {
			return nil, err
		}
	}
	return &m.View, forumChannel.save(c, m)
}
