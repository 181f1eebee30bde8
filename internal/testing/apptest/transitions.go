package apptest

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
)

// offer runs transitions in order. Each does nothing unless it is due.
func offer[T any](c *Company, id string, transitions ...func(context.Context, string) (T, error)) (item T) {
	c.T.Helper()
	for _, transition := range transitions {
		var err error
		item, err = transition(c.T.Context(), id)
		require.NoError(c.T, err)
	}
	return item
}

// ReviewProposal makes whatever transition of a proposal is due, short of running it.
func (c *Company) ReviewProposal(id string) board.Snapshot {
	return offer(c, id, c.Board.Expire, c.Board.Fail, c.Board.Recount, c.Board.MarkUnknown)
}

// ReviewPayment makes whatever transition of a payment is due, short of sending it.
func (c *Company) ReviewPayment(id string) payments.PaymentSnapshot {
	t := c.Treasury
	return offer(c, id, t.EndUnsigned, t.MarkUnknown, t.StopForPayer, t.Clear, t.SettleInBooks)
}

// SendPayment is ReviewPayment, and then one attempt if that is due.
func (c *Company) SendPayment(id string) payments.PaymentSnapshot {
	c.ReviewPayment(id)
	return offer(c, id, c.Treasury.Send)
}

// ReviewHire makes whatever transition of a hire is due, short of reaching its agent.
func (c *Company) ReviewHire(id string) hiring.Snapshot {
	h := c.Hiring
	return offer(c, id, h.Close, h.Expire, h.Stop, h.MarkUnknown, h.IssueMandate, h.Settle)
}

// DispatchHire sends a hire's task if that is due, with a ReviewHire before and after.
func (c *Company) DispatchHire(id string) hiring.Snapshot {
	c.ReviewHire(id)
	offer(c, id, c.Hiring.Dispatch)
	return c.ReviewHire(id)
}
