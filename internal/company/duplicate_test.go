package company_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
)

func (f *account) invoice(amount, reference, memo string) object {
	arguments := f.intentArguments(amount)
	for name, text := range map[string]string{"source_ref": reference, "memo": memo} {
		if text != "" {
			arguments[name] = text
		}
	}
	return arguments
}

func TestAnInvoiceIsPaidOnce(t *testing.T) {
	f := openAccount(t, "1000")
	create := func(arguments object) string {
		return as[govern.ByID](f.do("finance", "payment_intent_create", arguments)).ID
	}
	first := create(f.invoice("10", "Caf\u00e9-Stra\u00dfe 7", ""))
	for _, spelling := range []string{
		"Caf\u00e9-Stra\u00dfe 7", "CAF\u00c9-STRASSE7", " cafe\u0301 -\tstrasse\u00a07 ", "\uff23af\u00e9\u2013Stra\u00dfe \uff17", "Ca\u200bf\u00e9\u2212Stra\u00ad\u00dfe 7\ufe0f",
	} {
		require.Contains(t, f.Refused(govern.Conflict, "finance", "payment_intent_create", f.invoice("11", spelling, "")).Reason, first)
	}
	f.Refused(govern.Invalid, "finance", "payment_intent_create", f.invoice("11", " \u200b", ""))
	f.requireBalance("10", "0")

	f.do("finance", "payment_intent_cancel", object{"id": first})
	paid := as[payments.PaymentView](f.do("finance", "payment_intent_execute", object{"id": create(f.invoice("10", "caf\u00e9-strasse 7", ""))}))
	require.Contains(t, string(f.Proposal(paid.ProposalID).SignedContext), `"source_ref":"caf`, "members sign it")
	f.pass(paid.ProposalID, 1)
	f.Advance(400 * 24 * time.Hour)
	require.EqualValues(t, "settled", f.review(paid.ID).State)
	f.do("finance", "counterparty_update", object{"id": f.payee, "name": "Hosting Ltd"})
	f.Refused(govern.Conflict, "finance", "payment_intent_create", f.invoice("10", "Caf\u00e9-Stra\u00dfe 7", ""))

	f.payee = as[govern.ByID](f.do("finance", "counterparty_create", object{"name": "Hosting"})).ID
	create(f.invoice("10", "Caf\u00e9-Stra\u00dfe 7", ""))
}

func TestARepeatedMemoOrPayeeIsRefused(t *testing.T) {
	f := openAccount(t, "1000")
	f.do("finance", "payment_intent_create", f.invoice("10", "", "Hosting, invoice 1"))
	f.Refused(govern.Conflict, "finance", "payment_intent_create", f.invoice("10.00", "", "hosting,  Invoice 1"))
	f.do("finance", "payment_intent_create", f.invoice("11", "", "Hosting, invoice 1"))
	f.do("finance", "payment_intent_create", f.invoice("10", "2", "Hosting, invoice 1"))
	f.Advance(28 * 24 * time.Hour)
	f.do("finance", "payment_intent_create", f.invoice("10", "", "Hosting, invoice 1"))

	require.Contains(t, f.Refused(govern.Conflict, "finance", "counterparty_create", object{"name": " HOSTING"}).Reason, f.payee)
	other := as[govern.ByID](f.do("finance", "counterparty_create", object{"name": "Other"})).ID
	f.Refused(govern.Conflict, "finance", "counterparty_update", object{"id": other, "name": "hosting"})
	f.do("finance", "counterparty_update", object{"id": other, "name": "OTHER"})
}

func TestOneOfManyRacingRepeatsPasses(t *testing.T) {
	f := openAccount(t, "1000")
	for tool, arguments := range map[string]object{"payment_intent_create": f.invoice("7", "INV-1", ""), "counterparty_create": {"name": "Twin"}} {
		var passed atomic.Int64
		var group sync.WaitGroup
		for range 16 {
			group.Go(func() {
				if answer := f.Try("finance", tool, arguments); answer.Refusal == nil {
					passed.Add(1)
				} else {
					assert.Equal(t, govern.Conflict, answer.Refusal.Code)
				}
			})
		}
		group.Wait()
		require.EqualValues(t, 1, passed.Load(), tool)
	}
	f.requireBalance("7", "0")
}
