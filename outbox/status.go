package outbox

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Backlog is how one kind of message stands.
type Backlog struct {
	Pending, Failed int
	// Held says why messages of this kind wait, or would.
	Held string
}

// Status is how the outbox stands.
type Status struct {
	// ForumSender is who signs posts, and for which forum.
	ForumSender          string
	Posts, NoticeBatches Backlog
}

// ReadStatus counts what has not been delivered.
func ReadStatus(c *govern.Call) (status Status, err error) {
	if status.Posts, err = forumChannel.backlog(c); err != nil {
		return status, err
	}
	if status.NoticeBatches, err = noticeChannel.backlog(c); err != nil {
		return status, err
	}
	status.ForumSender, err = forumSender(c)
	return status, err
}

func (ch *channel) backlog(c *govern.Call) (backlog Backlog, err error) {
	if backlog.Pending, err = ch.table.Count(c.Tx, string(lifecycle.MessagePending)); err != nil {
		return backlog, err
	}
	if backlog.Failed, err = ch.table.Count(c.Tx, string(lifecycle.MessageFailed)); err != nil {
		return backlog, err
	}
	backlog.Held, err = ch.hold(c)
	return backlog, err
}
