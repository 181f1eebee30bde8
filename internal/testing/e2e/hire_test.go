package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/server/keys"
)

func TestHiringFromTheShellAndThroughAKill(t *testing.T) {
	t.Parallel()
	c := up(t, setup{args: []string{"--sandbox"}, policy: "hiring: {hosts: [127.0.0.1]}\npayments: {objection_window: 1s}"})
	integrator := c.seat("integrator")
	pass := func(id string) {
		c.approve(id)
		integrator.await("proposal_get", id, "executed")
	}
	pass(integrator.propose("budget_set", args{"name": "Help", "amount": "1000", "currency": "TEST-CREDITS"}).ID)
	endpoints, err := os.ReadFile(filepath.Join(c.Data(), "endpoints.json"))
	require.NoError(t, err)
	urls := decode[struct {
		Agents map[string]string `json:"practice_agents"`
	}](t, endpoints).Agents
	job := func(agent, skill, limit string, more ...string) []string {
		return append([]string{"hire", "start", agent, "--skill", skill, "--task", "A task", "--budget", "Help", "--cap", limit, "--currency", "TEST-CREDITS"}, more...)
	}
	hired := func(command ...string) hiring.View { return decode[hiring.View](t, []byte(c.run(command...))) }
	ends := func(h hiring.View, state lifecycle.HireState, history string) {
		c.finish(c.workflowID(hiring.Workflow, h.ID), history)
		require.EqualValues(t, state, hired("hire", "get", h.ID, "--wait", "5").State)
	}

	own := c.run("card", "sign", "audit")
	require.Contains(t, c.run("card", "verify", c.write("own.json", "\ufeff"+strings.ReplaceAll(own, "\n", "\r\n"))), `"valid": true`)
	makerKeys := filepath.Join(c.Data(), "sandbox", "agents.jwks.json")
	require.Contains(t, c.fails(1, "card", "verify", "own.json", "--keys", makerKeys), "no trusted key")
	require.Contains(t, c.fails(1, job(urls["research"], "research", "20")...), "NOT_CERTIFIED")
	pass(hired("card", "certify", urls["research"], "--keys", makerKeys, "--skills", "research", "--expires", "24h").ID)
	cosigned := hired(job(urls["research"], "research", "200")...)
	silent := hired(job(urls["silent"], "research", "20", "--expires", "3s", "--seat", "delivery")...)
	pass(cosigned.ProposalID)
	ends(cosigned, lifecycle.HireSettled, "cosigned")
	ends(silent, lifecycle.HireExpired, "expired")

	// This agent has the task, and bylaw is killed before it answers.
	var tasks atomic.Int64
	arrived := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if tasks.Add(1) == 1 {
			close(arrived)
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	key, err := keys.Folder{Dir: filepath.Join(c.Data(), "sandbox")}.P256("agents")
	require.NoError(t, err)
	maker, err := card.NewSigner(key)
	require.NoError(t, err)
	signed, err := agents.Echo.Card(server.URL, maker, nil)
	require.NoError(t, err)
	cardFile := c.write("stalling.json", string(signed.JSON))
	pass(hired("card", "certify", cardFile, "--keys", makerKeys, "--skills", "echo", "--expires", "24h").ID)
	interrupted := hired(job(cardFile, "echo", "20")...)
	select {
	case <-arrived:
	case <-patient(t).Done():
		t.Fatal("the task was never sent")
	}
	c.kill()
	c.start()
	ends(hired(job(urls["echo"], "echo", "5")...), lifecycle.HireSettled, "settled")
	integrator.await("hire_get", interrupted.ID, string(lifecycle.HireUnknown))
	require.Contains(t, c.run("status"), "bylaw board resolve "+interrupted.ID)
	c.run("board", "resolve", interrupted.ID, "failed", "--key-file", c.board[0].KeyFile)
	ends(interrupted, lifecycle.HireFailed, "crashed")
	require.EqualValues(t, 1, tasks.Load())

	require.Contains(t, c.run("hire", "receipts"), `"chain_valid": true`)
	require.Contains(t, c.run("verify"), "4 hires: each of the 2 paid")
	info, err := os.Stat(filepath.Join(c.Data(), "keys", "cards.pem"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
}
