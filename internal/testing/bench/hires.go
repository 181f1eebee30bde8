package bench

import (
	"context"
	"fmt"
)

func init() { register("hires", benchHires) }

// benchHires takes a hire of a local echo agent from the call to its settlement:
// fetching and verifying the card, the mandate, the A2A calls and the payment.
func benchHires(ctx context.Context, b *bench) error {
	echo, err := b.serveEcho()
	if err != nil {
		return err
	}
	c, err := b.up(ctx, setup{policy: echo.policy() + "tools: {budget_set: {class: 0}}\n"})
	if err != nil {
		return err
	}
	finance, err := c.agent(ctx, "finance")
	if err == nil {
		_, err = mutate(ctx, finance, "budget_set", args{"name": hireBudget, "amount": "100", "currency": "TEST-CREDITS"})
	}
	if err != nil {
		return err
	}
	loads, err := b.measure(ctx, workflowCallers, c.textbook(ctx), c.overHTTP(ctx, "integrator").each(echo.hire))
	if err != nil {
		return err
	}
	b.compareLoads(fmt.Sprintf("%d callers, call to settlement", workflowCallers), loads[1], loads[0], atLeast(1), noTarget)
	return nil
}
