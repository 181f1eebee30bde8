package work

import "github.com/bylaw/bylaw/internal/govern"

// An open item counts towards the quota of the seat that made it, whoever has been given it.

func countedIf(open bool, author string) string {
	if !open {
		return ""
	}
	return govern.OpenItemsOf(author)
}

func (i *Issue) counter() string   { return countedIf(i.State == IssueOpen, i.RaisedBy) }
func (t *Todo) counter() string    { return countedIf(t.State == "open", t.CreatedBy) }
func (h *Handoff) counter() string { return countedIf(h.ClosedAt.IsZero(), h.FromSeat) }
func (r *Rock) counter() string {
	return countedIf(r.State != "done" && r.State != "dropped", r.CreatedBy)
}
