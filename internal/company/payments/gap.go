package payments

import (
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// MarkUnknownAfterGap is the recovery.MarkUnknown for payments: one that was cleared for a rail
// may have been paid. The books were restored with the rest, so they hold no doubt.
func MarkUnknownAfterGap(c *govern.Call, id string) error {
	p, err := Payments.Get(c.Tx, id)
	if err != nil || p.Rail == (rail.Books{}).Name() {
		return err
	}
	// An escrow is not cleared by its window alone.
	if p.State == lifecycle.PaymentSending || p.State == lifecycle.PaymentObjectionWindow && p.Escrow == nil {
		return p.markOutcomeUnknown(c, "the ledger's newest records were lost")
	}
	return nil
}
