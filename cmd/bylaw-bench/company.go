package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bylaw/bylaw/internal/drive"
)

func init() {
	register("payments", benchPayments)
	register("company", benchLargeCompany)
}

type created struct {
	ID         string `json:"id"`
	State      string `json:"state"`
	ProposalID string `json:"proposal_id"`
}

func mutate(ctx context.Context, agent *drive.Client, tool string, arguments drive.Args) (item created, err error) {
	arguments["idempotency_key"] = newKey()
	err = agent.Do(ctx, tool, arguments, &item)
	return item, err
}

// benchPayments has 64 callers make Class 0 payments from one budget, under one
// seat's daily ceiling. A payment is two calls, and the baseline's operation one.
func benchPayments(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{policy: "tools: {budget_set: {class: 0}}\npayments: {limits: {USD: [1000000000, 1000000000, 1000000000]}}\n"})
	if err != nil {
		return err
	}
	baseline, err := c.baseline(ctx)
	if err != nil {
		return err
	}
	finance, err := c.overHTTP(ctx, "finance")
	if err != nil {
		return err
	}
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
	budget, err := mutate(ctx, agent, "budget_set", drive.Args{"name": "Operations", "amount": "1000000000", "currency": "USD"})
	if err != nil {
		return nil, err
	}
	payee, err := mutate(ctx, agent, "counterparty_create", drive.Args{"name": "Hosting", "details": drive.Args{"account": "1"}})
	if err != nil {
		return nil, err
	}
	pay := func(ctx context.Context, agent *drive.Client) (created, error) {
		intent, err := mutate(ctx, agent, "payment_intent_create", drive.Args{
			"counterparty_id": payee.ID, "budget_id": budget.ID, "amount": "12.34", "currency": "USD",
		})
		if err != nil {
			return intent, err
		}
		return mutate(ctx, agent, "payment_intent_execute", drive.Args{"id": intent.ID})
	}
	first, err := pay(ctx, agent)
	if err != nil {
		return nil, err
	}
	var cosignature drive.Proposal
	if err := agent.Do(ctx, "proposal_get", drive.Args{"id": first.ProposalID}, &cosignature); err != nil {
		return nil, err
	}
	if err := c.Vote(ctx, c.board[0], cosignature, "approve"); err != nil {
		return nil, err
	}
	return pay, agent.Do(ctx, "proposal_get", drive.Args{"id": first.ProposalID, "wait_seconds": 30}, nil)
}

const largeCompanyRows = 100_000

// benchLargeCompany compares reads at 100,000 issues with the same at 100, and
// then times the impact report over the calls that made them.
func benchLargeCompany(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{})
	if err != nil {
		return err
	}
	integrator, err := c.overHTTP(ctx, "integrator")
	if err != nil {
		return err
	}
	agent, err := integrator()
	if err != nil {
		return err
	}
	// The filters pick the oldest rows, which a scan from the newest would reach last.
	for range 50 {
		if _, err := mutate(ctx, agent, "issue_create", drive.Args{"title": "An old issue", "owner": "integrator"}); err != nil {
			return err
		}
	}
	read := func(tool string, arguments drive.Args) workload {
		return integrator.each(func(ctx context.Context, agent *drive.Client) error { return agent.Do(ctx, tool, arguments, nil) })
	}
	var samples [2][]sample
	for i, more := range []int64{50, largeCompanyRows - 100} {
		if err := integrator.repeat(ctx, more, createIssue); err != nil {
			return err
		}
		// The report is timed first: reads are calls too, and would crowd out those that flip.
		if i == 1 {
			if err := b.timeImpactReport(ctx, agent); err != nil {
				return err
			}
		}
		samples[i], err = b.measure(ctx, 1, read("issue_list", drive.Args{}), read("issue_list", drive.Args{"owner": "integrator", "state": "open"}), read("get_context", drive.Args{}))
		if err != nil {
			return err
		}
	}
	for i, name := range []string{"issue_list", "issue_list, filtered", "get_context"} {
		b.compare(name+" at 100,000 rows, against 100: p50", "ms", samples[1][i].percentile(50), samples[0][i].percentile(50), atMost(1.25))
	}
	return nil
}

func (b *bench) timeImpactReport(ctx context.Context, integrator *drive.Client) error {
	var proposal struct {
		Refers struct {
			Impact struct {
				Calls   int `json:"calls"`
				Flipped int `json:"flipped"`
			} `json:"impact"`
		} `json:"refers"`
	}
	start := time.Now()
	err := integrator.Do(ctx, "proposal_create", drive.Args{
		"idempotency_key": newKey(), "title": "Tell the board of each issue", "tool": "policy_update",
		"arguments": jsontext.Value(`{"policy":{"tools":{"issue_create":{"class":1}}}}`),
	}, &proposal)
	if err != nil {
		return err
	}
	if impact := proposal.Refers.Impact; impact.Calls != largeCompanyRows || impact.Flipped < largeCompanyRows-100 {
		return fmt.Errorf("the report replayed %d calls, and %d flipped", impact.Calls, impact.Flipped)
	}
	b.report("impact report over 100,000 calls", "s", time.Since(start).Seconds(), atMost(3))
	return nil
}
