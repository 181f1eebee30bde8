package company_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/money"
	"github.com/bylaw/bylaw/internal/rail"
	"github.com/bylaw/bylaw/internal/store"
)

type escrowInput struct {
	Cap money.Amount `json:"cap"`
}

// escrowTool is the least that a tool needs in order to pay on delivery.
func escrowTool(treasury *company.Treasury) *govern.Tool {
	examined := func(c *govern.Call, in escrowInput) (*company.Payment, error) {
		p, err := treasury.Cosigning(c)
		if p == nil && err == nil {
			p, err = company.Draft(c, company.PaymentTerms{Amount: in.Cap, Currency: "USD", BudgetID: "Operations", Payee: &rail.Payee{ID: "agent", Name: "An agent"}})
		}
		if err != nil {
			return nil, err
		}
		return p, treasury.Examine(c, p)
	}
	return govern.DefineExamined(govern.Spec{Name: "gateway_delegate"}, func(c *govern.Call, in escrowInput) error {
		_, err := examined(c, in)
		return err
	}, func(c *govern.Call, in escrowInput) (*company.PaymentView, error) {
		p, err := examined(c, in)
		if err == nil && p.State == authority.PaymentCreated {
			p.Escrow = &board.Watcher{Workflow: "hire", ID: store.NewID()}
			err = treasury.Reserve(c, p)
		}
		if err != nil {
			return nil, err
		}
		return p.View(), treasury.Execute(c, p)
	})
}

func (f *account) settle(id string, amount int64) error {
	return f.Engine.Do(f.T.Context(), authority.System("hire"), "deliver", func(c *govern.Call) error {
		p, err := company.Payments.Get(c.Tx, id)
		return cmp.Or(err, f.Treasury.Settle(c, p, money.FromInt(amount)))
	}).Err()
}

func TestAnEscrowPassesTheBoardAndSettlesOnceWithinItsCap(t *testing.T) {
	f := openAccount(t, "1000")
	f.Engine.Register(escrowTool(f.Treasury))
	hire := func(limit string) company.PaymentView {
		return as[company.PaymentView](f.do("delivery", "gateway_delegate", object{"cap": limit}))
	}

	small := hire("100")
	require.Equal(t, "held", small.State)
	f.Refused(govern.Conflict, "finance", "payment_intent_cancel", object{"id": small.ID})
	require.ErrorContains(t, f.settle(small.ID, 101), "at most 100.00")
	require.NoError(t, f.settle(small.ID, 40))
	require.ErrorContains(t, f.settle(small.ID, 40), "is settled")
	f.requireBalance("0", "40")
	require.Equal(t, "held", hire("60").State, "only what was paid counts towards the ceiling")

	large := hire("400")
	f.Refused(govern.Conflict, "delivery", "gateway_delegate", object{"cap": "400"})
	require.ErrorContains(t, f.settle(large.ID, 400), "is awaiting_cosign")
	f.pass(large.ProposalID, 1)
	f.Advance(time.Hour)
	require.Equal(t, "held", f.review(large.ID).State)

	f.SetPaused(true)
	require.NoError(t, f.settle(large.ID, 400))
	require.True(t, f.review(large.ID).Held)
	f.SetPaused(false)
	require.Equal(t, "settled", f.review(large.ID).State)
	f.requireBalance("60", "440")
}
