package work

import (
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
)

// deadline reads a due_at argument. A date is due by its end, in the company's time zone.
func deadline(c *govern.Call, due args.Moment) time.Time { return due.Deadline(c.Policy.Location()) }

func requireFuture(c *govern.Call, dueAt time.Time) error {
	if !c.Now.Before(dueAt) {
		return govern.Refuse(govern.Invalid, "due_at: must be in the future; it is now %s", c.Now.UTC().Format(time.RFC3339))
	}
	return nil
}
