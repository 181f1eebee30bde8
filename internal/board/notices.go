package board

import (
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/notice"
)

func (p *Proposal) tell(c *govern.Call, kind notice.Kind, format string, values ...any) error {
	return notice.Post(c, notice.Notice{Kind: kind, ItemID: p.ID, Quote: p.Title, Text: fmt.Sprintf(format, values...)})
}

func (p *Proposal) tellFiled(c *govern.Call) error {
	kind, what := notice.ProposalWaiting, "approve"
	if p.Watcher != nil {
		kind, what = notice.CosignWaiting, "co-sign"
	}
	return p.tell(c, kind, "%s asks the board to %s %s (Class %d) by %s.", p.Requester.Name, what, p.Tool, p.Class, p.ExpiresAt.Format(time.RFC3339))
}

// remind tells the board of a pending proposal once more, when a quarter of its
// time is left. It returns when that will be, if it is still to come.
func (p *Proposal) remind(c *govern.Call) (time.Time, error) {
	if wanted, err := notice.Wanted(c); !wanted || p.State != Pending || p.Reminded {
		return time.Time{}, err
	}
	if at := p.ExpiresAt.Add(-p.ExpiresAt.Sub(p.CreatedAt) / 4); c.Now.Before(at) {
		return at, nil
	}
	p.Reminded = true
	if err := p.save(c); err != nil {
		return time.Time{}, err
	}
	return time.Time{}, p.tell(c, notice.ProposalExpiring, "The request of %s to run %s expires unapproved at %s, unless the board signs.",
		p.Requester.Name, p.Tool, p.ExpiresAt.Format(time.RFC3339))
}
