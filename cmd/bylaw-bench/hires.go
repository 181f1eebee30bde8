package main

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http/httptest"

	"github.com/go-json-experiment/json"

	"github.com/bylaw/bylaw/internal/card"
	"github.com/bylaw/bylaw/internal/drive"
	"github.com/bylaw/bylaw/internal/sandbox/agents"
)

func init() { register("hires", benchHires) }

// benchHires takes a hire of a local echo agent from the call to its settlement:
// fetching and verifying the card, the mandate, the A2A calls and the payment.
func benchHires(ctx context.Context, b *bench) error {
	url, key, err := b.serveEcho()
	if err != nil {
		return err
	}
	c, err := b.up(ctx, setup{policy: fmt.Sprintf("hiring: {hosts: [127.0.0.1], trusted_keys: [%s], certifiers: {bench: [%[1]s]}}", key)})
	if err != nil {
		return err
	}
	textbook, err := c.textbook(ctx)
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
	if err := c.approveBudget(ctx, agent); err != nil {
		return err
	}

	loads, err := b.measure(ctx, workflowCallers, textbook, integrator.each(func(ctx context.Context, agent *drive.Client) error {
		var hire struct {
			ID    string `json:"id"`
			State string `json:"state"`
		}
		err := agent.Do(ctx, "gateway_delegate", drive.Args{
			"idempotency_key": newKey(), "url": url, "skill": "echo", "task": "Say this back.",
			"budget_id": "Hires", "budget_cap": "0.01", "currency": "TEST-CREDITS",
		}, &hire)
		if err == nil {
			err = agent.Do(ctx, "hire_get", drive.Args{"id": hire.ID, "wait_seconds": 50}, &hire)
		}
		if err == nil && hire.State != "settled" {
			err = fmt.Errorf("hire %s is %s", hire.ID, hire.State)
		}
		return err
	}))
	if err != nil {
		return err
	}
	b.compareLoads(fmt.Sprintf("%d callers, call to settlement", workflowCallers), loads[1], loads[0], atLeast(1), noTarget)
	return nil
}

// serveEcho returns the agent's address, and the JWK that signed and certified its card.
func (b *bench) serveEcho() (url string, jwk []byte, err error) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, err := card.NewSigner(key)
	if err != nil {
		return "", nil, err
	}
	server := httptest.NewUnstartedServer(nil)
	b.onClose(func() error { server.Close(); return nil })
	url = "http://" + server.Listener.Addr().String()
	signed, err := agents.Echo.Card(url, signer, signer)
	if err != nil {
		return "", nil, err
	}
	server.Config.Handler = agents.Echo.Handler(signed)
	server.Start()
	jwk, err = json.Marshal(signer.Public)
	return url, jwk, err
}

func (c *company) approveBudget(ctx context.Context, agent *drive.Client) error {
	var proposal drive.Proposal
	err := agent.Do(ctx, "proposal_create", drive.Args{
		"idempotency_key": newKey(), "title": "A budget for hires", "tool": "budget_set",
		"arguments": drive.Args{"name": "Hires", "amount": "100", "currency": "TEST-CREDITS"},
	}, &proposal)
	if err == nil {
		err = c.Vote(ctx, c.board[0], proposal, "approve")
	}
	if err != nil {
		return err
	}
	return agent.Do(ctx, "proposal_get", drive.Args{"id": proposal.ID, "wait_seconds": 30}, nil)
}
