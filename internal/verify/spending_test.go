package verify_test

import (
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestSmallPaymentsAreAddedUpAgain(t *testing.T) {
	c := founded()
	// Each claims to be the first of its day. The Class 0 ceiling is 100.
	pay := func(amount string, state lifecycle.PaymentState) string {
		payment := authority.Payment{ID: uuid.NewV4().String(), State: state}
		facts := policy.Facts{Payment: &policy.PaymentFacts{Amount: money.MustParse(amount), Currency: "USD"}}
		c.WriteWithFacts(Call("finance", "payment_intent_execute", 0), facts, payment)
		return payment.ID
	}
	pay("100", lifecycle.PaymentSettled)
	c.Now = c.Now.Add(24 * time.Hour)
	failed := pay("60", lifecycle.PaymentSending)
	c.Write(Step(authority.System("payment"), "payment_result"), authority.Payment{ID: failed, State: lifecycle.PaymentFailed})
	pay("60", lifecycle.PaymentSettled)
	pay("40", lifecycle.PaymentSettled)
	require.Contains(t, judge(t, c, c.WithFacts, verify.Options{}).String(), "24-hour sums over 4 payments")

	pay("0.01", lifecycle.PaymentSettled)
	requireFault(t, judge(t, c, c.WithFacts, verify.Options{}), c.Last, "100.01 USD, above the Class 0 ceiling")
}
