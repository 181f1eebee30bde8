package company

import (
	"cmp"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// news is an approved proposal of the caller's that came to nothing.
type news struct {
	ID     string `json:"id"`
	State  string `json:"state"`
	Title  string `json:"title"`
	Reason string `json:"reason"`
}

// gatherNews shows such a proposal for as long as a proposal lasts, since its requester was told that it would run by itself.
func (s *seatContext) gatherNews(c *govern.Call) error {
	ended, err := board.Proposals.List(c.Tx, store.Query{
		Owner: c.Caller().String(), States: store.In(lifecycle.ProposalFailed, lifecycle.ProposalExpired), Paging: store.Paging{Limit: briefsPerKind},
	})
	for _, p := range ended.Items {
		if !p.FailedAfterApproval || p.Requester != c.Caller() || c.Now.Sub(p.ClosedAt) > c.Policy.Proposals.TTL.Std() {
			continue
		}
		reason := "it was approved, and expired before it ran"
		if p.Error != nil {
			reason = "it was approved, and failed: " + cmp.Or(p.Error.Reason, p.Error.Code)
		}
		s.News = append(s.News, news{p.ID, string(p.State), cmp.Or(p.Title, p.Tool), reason})
	}
	return err
}
