package board

import (
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

func (p *Proposal) tell(c *govern.Call, kind notice.Kind, format string, values ...any) error {
	if wanted, err := notice.Wanted(c); !wanted {
		return err
	}
	var seat string
	if p.Requester.Kind == authority.KindSeat {
		seat = p.Requester.Name
	}
	return notice.Post(c, notice.Notice{
		Kind: kind, Seat: seat, ItemID: p.ID, Headline: noticeHeadline(p.Meaning(c)), Text: fmt.Sprintf(format, values...), Quote: OwnTitle(p.Title, p.Tool),
	})
}

func (p *Proposal) tellFiled(c *govern.Call) error {
	kind, what := notice.ProposalWaiting, "approve"
	if p.Watcher != nil {
		kind, what = notice.CosignWaiting, "co-sign"
	}
	return p.tell(c, kind, "%s asks the board to %s %s (Class %d) by %s.", p.asker(), what, p.Tool, p.Class, p.ExpiresAt.Format(time.RFC3339))
}

// remindAt returns when a quarter of a pending proposal's time is left, if the board is yet to be told so.
func (p *Proposal) remindAt(c *govern.Call) (time.Time, error) {
	if wanted, err := notice.Wanted(c); !wanted || p.State != lifecycle.ProposalPending || p.Reminded {
		return time.Time{}, err
	}
	return p.ExpiresAt.Add(-p.ExpiresAt.Sub(p.CreatedAt) / 4), nil
}

func (p *Proposal) remind(c *govern.Call) error {
	if at, err := p.remindAt(c); at.IsZero() || c.Now.Before(at) {
		return err
	}
	p.Reminded = true
	if err := p.save(c); err != nil {
		return err
	}
	return p.tell(c, notice.ProposalExpiring, "The request of %s to run %s expires unapproved at %s, unless the board signs.",
		p.asker(), p.Tool, p.ExpiresAt.Format(time.RFC3339))
}
