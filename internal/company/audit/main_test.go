package audit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type args = apptest.Args

// books is a company with a budget and a payee.
type books struct {
	*apptest.Company
	payee string
}

func openBooks(t *testing.T, options apptest.Options) *books {
	t.Parallel()
	b := &books{Company: apptest.New(t, options)}
	apptest.Pass[args](b.Company, "finance", "budget_set", args{"name": "Operations", "amount": "100000", "currency": "USD"})
	b.payee = apptest.Call[govern.ByID](b.Company, "finance", "counterparty_create", args{"name": "Café Hosting", "details": args{"account": "A-1"}}).ID
	return b
}

func (b *books) intent(amount, memo string) args {
	return args{"id": apptest.Call[govern.ByID](b.Company, "finance", "payment_intent_create",
		args{"counterparty_id": b.payee, "budget_id": "Operations", "amount": amount, "currency": "USD", "memo": memo}).ID}
}

// pay takes a payment to its end, with whatever signatures it needs.
func (b *books) pay(amount, memo string) string {
	intent := b.intent(amount, memo)
	if answer := b.Try("finance", "payment_intent_execute", intent); answer.Refusal != nil {
		b.Approve(b.Propose("finance", "payment_intent_execute", intent).ID)
	} else if id := apptest.ResultOf[payments.PaymentView](b.T, answer).ProposalID; id != "" {
		b.Approve(id)
	}
	b.Advance(time.Hour)
	id := intent["id"].(string)
	require.EqualValues(b.T, "settled", b.ReviewPayment(id).State)
	return id
}

func (b *books) proposeSkill(name string) string {
	return b.Propose("growth", "skill_publish", args{"name": name, "body": "The text of " + name}).ID
}
