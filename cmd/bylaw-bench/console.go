package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bylaw/bylaw/internal/drive"
)

func init() { register("console", benchConsole) }

// benchConsole times the console's pages on a large company, with 50 proposals waiting.
func benchConsole(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{})
	if err != nil {
		return err
	}
	if _, err := c.Output(ctx, "seed"); err != nil {
		return err
	}
	proposal, err := c.leaveProposals(ctx, 50)
	if err != nil {
		return err
	}
	early := time.Now().UTC().Add(time.Minute).Format("2006-01-02T15:04")
	if err := c.grow(ctx); err != nil {
		return err
	}
	var session struct {
		Token string `json:"token"`
	}
	// login keeps its session in the user's cache, so it gets a home of its own.
	member := c.Program
	member.Env = []string{"HOME=" + c.Dir, "XDG_CACHE_HOME=" + c.Dir}
	login, err := member.Output(ctx, "board", "login", "--json", "--key-file", c.board[1].KeyFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(login), &session); err != nil {
		return err
	}

	consoleURL := strings.Replace(c.BridgeURL, "127.0.0.1", "localhost", 1) + "/console/"
	for _, page := range [][2]string{
		{"inbox", ""}, {"proposal", "items/" + proposal}, {"company", "company"}, {"agents", "agents"}, {"board", "board"},
		{"ledger", "ledger"}, {"record", fmt.Sprint("ledger/", largeRecords/2)}, {"search by time", "ledger?until=" + early},
		{"search by a rare seat", "ledger?seat=finance"}, {"search by a common tool", "ledger?tool=issue_create"},
		{"search with no match", "ledger?seat=growth&tool=list_claims&outcome=denied"},
	} {
		var took sample
		get := func(ctx context.Context) error { return getPage(ctx, consoleURL+page[1], session.Token) }
		if err := took.add(ctx, []operation{get}, b.duration/2); err != nil {
			return err
		}
		b.report(page[0]+": p50", "ms", took.percentile(50), noTarget)
		b.report(page[0]+": p99", "ms", took.percentile(99), atMost(100))
	}
	return nil
}

// leaveProposals files proposals that each get one of their two votes, and returns the last one's id.
func (c *company) leaveProposals(ctx context.Context, count int) (string, error) {
	dial, err := c.overHTTP(ctx, "integrator")
	if err != nil {
		return "", err
	}
	agent, err := dial()
	var proposal drive.Proposal
	for i := 0; err == nil && i < count; i++ {
		filing := drive.Args{"idempotency_key": newKey(), "title": "Adopt a new plan", "tool": "vto_update", "arguments": drive.Args{"vto": drive.Args{"draft": i}}}
		if err = agent.Do(ctx, "proposal_create", filing, &proposal); err == nil {
			err = c.Vote(ctx, c.board[0], proposal, "approve")
		}
	}
	return proposal.ID, err
}

func getPage(ctx context.Context, url, session string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+session)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return err
}
