package payments

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// CancelIntent cancels a payment for bylaw itself, unless it has been executed.
func CancelIntent(c *govern.Call, id, why string) error {
	p, err := Payments.Get(c.Tx, id)
	if err != nil || p.State != lifecycle.PaymentCreated {
		return err
	}
	return new(Treasury).Release(c, p, why)
}
