package bench

import (
	"context"
	"crypto/ed25519"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

// hireBudget names the budget that hires are paid from.
const hireBudget = "Hires"

// echoAgent is the sandbox's simplest outside agent.
type echoAgent struct {
	url string
	// key is the JWK that signed and certified its card.
	key jsontext.Value
}

func (b *bench) serveEcho() (echo echoAgent, err error) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, err := card.NewSigner(key)
	if err != nil {
		return echo, err
	}
	// The card names the agent's address, so the handler comes second.
	routes := http.NewServeMux()
	echo.url = b.listen(routes)
	signed, err := agents.Echo.Card(echo.url, signer, signer)
	if err != nil {
		return echo, err
	}
	routes.Handle("/", agents.Echo.Handler(signed))
	echo.key, err = json.Marshal(signer.Public)
	return echo, err
}

// policy is the section that lets a company hire the agent.
func (e echoAgent) policy() string {
	return fmt.Sprintf("hiring: {hosts: [127.0.0.1], trusted_keys: [%s], certifiers: {bench: [%[1]s]}}\n", e.key)
}

// task is the arguments of gateway_delegate.
func (e echoAgent) task(text string) args {
	return args{"url": e.url, "skill": "echo", "task": text, "budget_id": hireBudget, "budget_cap": "0.01", "currency": "TEST-CREDITS"}
}

// hire takes one hire from the call to its settlement.
func (e echoAgent) hire(ctx context.Context, agent *drive.Client) error {
	hire, err := mutate(ctx, agent, "gateway_delegate", e.task("Say this back."))
	if err != nil {
		return err
	}
	return awaitHire(ctx, agent, hire.ID)
}

func awaitHire(ctx context.Context, agent *drive.Client, id string) error {
	var hire created
	err := agent.Do(ctx, "hire_get", args{"id": id, "wait_seconds": 50}, &hire)
	if err == nil && hire.State != "settled" {
		err = fmt.Errorf("hire %s is %s", id, hire.State)
	}
	return err
}
