package company_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/money"
)

func TestABudgetRenewsAtTheCompanysMidnight(t *testing.T) {
	f := openAccount(t, "100", "time_zone: Asia/Tokyo").trustPayee()
	set := func(amount, renews string) object {
		return object{"name": "Operations", "amount": amount, "currency": "USD", "renews": renews}
	}
	proposal := f.propose("finance", "budget_set", set("100", "month"))
	require.Equal(t, "Set the budget “Operations” to 100.00 USD each month", f.Proposal(proposal.ID).Meaning.Headline.String())
	f.pass(proposal.ID, 1)
	renewsAt := as[payments.Balance](govern.Answer{Result: f.Proposal(proposal.ID).Result}).RenewsAt
	require.Equal(t, "01 00:00 +09:00", renewsAt.Format("02 15:04 Z07:00"))

	f.pay("50")
	paidLater, freedLater := f.intent("30"), f.intent("20")
	f.Advance(renewsAt.Sub(f.Writer.Now()) - time.Minute)
	require.Contains(t, f.Refused(govern.BudgetExceeded, "finance", "payment_intent_create", f.intentArguments("1")).Reason, "which renews at")
	f.requireBalance("50", "50")

	f.Advance(25 * time.Hour)
	f.do("finance", "payment_intent_execute", object{"id": paidLater})
	f.do("finance", "payment_intent_cancel", object{"id": freedLater})
	f.requireBalance("0", "0")
	f.Refused(govern.BudgetExceeded, "finance", "payment_intent_create", f.intentArguments("100.01"))
	f.pay("60")
	f.requireBalance("0", "60")

	f.Refused(govern.Conflict, "finance", "budget_set", object{"name": "Operations", "amount": "500", "currency": "USD"})
	f.Refused(govern.Conflict, "finance", "budget_set", set("59", "month"))
	f.pass(f.propose("finance", "budget_set", set("500", "never")).ID, 1)
	f.requireBalance("0", "140")
}

func TestPaymentsAreListedByPayeeAndDate(t *testing.T) {
	f := openAccount(t, "1000")
	list := func(filter object) (ids []string, cursor string) {
		page := as[store.Page[payments.PaymentView]](f.do("finance", "payment_list", filter))
		for _, p := range page.Items {
			ids = append(ids, p.ID)
		}
		return ids, page.NextCursor
	}
	hosting, early := f.payee, f.intent("1")
	f.Advance(72 * time.Hour)
	late := f.intent("2")
	f.payee = as[govern.ByID](f.do("finance", "counterparty_create", object{"name": "Printer"})).ID
	f.intent("3")

	first, cursor := list(object{"payee": "HOST", "limit": 1})
	rest, end := list(object{"payee": hosting, "cursor": cursor})
	require.Equal(t, []any{[]string{late}, []string{early}, ""}, []any{first, rest, end})
	yesterday := f.Writer.Now().AddDate(0, 0, -1).Format(time.DateOnly)
	since, _ := list(object{"payee": "hosting", "since": yesterday})
	until, _ := list(object{"until": yesterday})
	require.Equal(t, [][]string{{late}, {early}}, [][]string{since, until})
}

func TestIncomeIsRecordedOnceAndAddsUp(t *testing.T) {
	f := found(t, "time_zone: America/New_York")
	income := func(amount, payer, reference, day string) object {
		return object{"amount": amount, "currency": "usd", "payer": payer, "source_ref": reference, "received_at": day}
	}
	f.do("finance", "income_record", income("100", "Clinic", "A-1", "2025-01-31"))
	f.do("finance", "income_record", income("-10.50", "Clinic", "A-1 refund", "2025-02-01T02:00:00Z"))
	f.do("finance", "income_record", income("7", "School", "A-1", "2025-02-01"))
	f.Refused(govern.Conflict, "finance", "income_record", income("100", "clinic ", "a – 1", "2025-02-02"))
	f.Refused(govern.Invalid, "finance", "income_record", income("0", "Clinic", "A-2", "2025-02-02"))
	f.Refused(govern.Invalid, "finance", "income_record", income("1", "Clinic", "A-2", "2999-01-01"))

	january := as[payments.IncomePage](f.do("board", "payment_list", object{"state": "received", "since": "2025-01-01", "until": "2025-01-31", "limit": 1}))
	require.Len(t, january.Items, 1)
	require.NotEmpty(t, january.NextCursor)
	require.Equal(t, map[string]money.Amount{"USD": money.MustParse("89.50")}, january.Totals)
	require.Equal(t, "7.00", as[payments.IncomePage](f.do("finance", "payment_list", object{"state": "received", "payee": "school"})).Totals["USD"].String())
}
