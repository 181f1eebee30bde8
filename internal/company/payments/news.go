package payments

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// tellPayer gives the payer news of a payment that has ended, or whose outcome is unknown.
func (p *Payment) tellPayer(c *govern.Call) error {
	// A hire's payment is told of by the hire.
	if p.Escrow != nil || p.ClosedAt.IsZero() && p.State != lifecycle.PaymentUnknown {
		return nil
	}
	return news.Add(c, p.Payer, news.News{
		Kind: news.Payment, ItemID: p.ID, State: string(p.State), Title: p.Amount.String() + " " + p.Currency + " from " + p.BudgetName, Reason: p.Note,
	})
}
