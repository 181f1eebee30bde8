package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("payments", benchPayments) }

// benchPayments has 64 callers make Class 0 payments from one budget, under one
// seat's daily ceiling. A payment is two calls, and the baseline's operation one.
func benchPayments(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{policy: "tools: {budget_set: {class: 0}}\npayments: {objection_window: 0s, limits: {USD: [1000000000, 1000000000, 1000000000]}}\n"})
	if err != nil {
		return err
	}
	baseline := c.baseline(ctx)
	finance := c.overHTTP(ctx, "finance")
	pay, err := c.openAccount(ctx, finance)
	if err != nil {
		return err
	}
	loads, err := b.measure(ctx, 64, baseline, finance.each(func(ctx context.Context, agent *drive.Client) error {
		payment, err := pay(ctx, agent)
		if err == nil && payment.State != "settled" {
			err = fmt.Errorf("a payment is %s", payment.State)
		}
		return err
	}))
	if err != nil {
		return err
	}
	b.compare("64 callers, one budget: calls", "/s", 2*loads[1].rate(), loads[0].rate(), atLeast(2))
	b.compare("64 callers, one budget: whole payments", "/s", loads[1].rate(), loads[0].rate(), atLeast(2))
	return nil
}

// openAccount sets up a budget and a co-signed payee, and returns how to pay it.
func (c *company) openAccount(ctx context.Context, finance dialer) (func(context.Context, *drive.Client) (created, error), error) {
	agent, err := finance()
	if err != nil {
		return nil, err
	}
	budget, err := mutate(ctx, agent, "budget_set", args{"name": "Operations", "amount": "1000000000", "currency": "USD"})
	if err != nil {
		return nil, err
	}
	payee, err := mutate(ctx, agent, "counterparty_create", args{"name": "Hosting", "details": args{"account": "1"}})
	if err != nil {
		return nil, err
	}
	pay := func(ctx context.Context, agent *drive.Client) (created, error) {
		intent, err := mutate(ctx, agent, "payment_intent_create", args{
			"counterparty_id": payee.ID, "budget_id": budget.ID, "amount": "12.34", "currency": "USD",
		})
		if err != nil {
			return intent, err
		}
		return mutate(ctx, agent, "payment_intent_execute", args{"id": intent.ID})
	}
	first, err := pay(ctx, agent)
	if err != nil {
		return nil, err
	}
	var cosignature drive.Proposal
	if err := agent.Do(ctx, "proposal_get", args{"id": first.ProposalID}, &cosignature); err != nil {
		return nil, err
	}
	if err := c.Vote(ctx, c.board[0], cosignature, "approve"); err != nil {
		return nil, err
	}
	return pay, awaitSettlement(ctx, agent, first.ID)
}

// awaitSettlement polls, as no tool waits for a payment.
func awaitSettlement(ctx context.Context, agent *drive.Client, id string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		var page struct {
			Items []created `json:"items"`
		}
		if err := agent.Do(ctx, "payment_list", args{"id": id}, &page); err != nil || page.Items[0].State == "settled" {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
