package bench

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("proposals", benchProposals) }

// benchProposals takes a Class 3 proposal from filing through two signed votes to
// its execution. The textbook workflow beside it does none of that work.
func benchProposals(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{})
	if err != nil {
		return err
	}
	textbook := c.textbook(ctx)
	integrator := c.overHTTP(ctx, "integrator")

	agent, err := integrator()
	if err != nil {
		return err
	}
	var lastVote sample
	for start := time.Now(); time.Since(start) < b.duration; {
		// People do not vote back to back: the last vote finds the workflow asleep.
		took, err := c.passProposal(ctx, agent, 150*time.Millisecond)
		if err != nil {
			return err
		}
		lastVote.latencies = append(lastVote.latencies, took)
	}
	alone, err := b.measure(ctx, 1, textbook)
	if err != nil {
		return err
	}
	b.compare("idle, last vote to effect: p50", "ms", lastVote.percentile(50), alone[0].percentile(50), atMost(0.33))

	loads, err := b.measure(ctx, workflowCallers, textbook, integrator.each(func(ctx context.Context, agent *drive.Client) error {
		_, err := c.passProposal(ctx, agent, 0)
		return err
	}))
	if err != nil {
		return err
	}
	b.compareLoads(fmt.Sprintf("%d callers, filing to effect", workflowCallers), loads[1], loads[0], atLeast(2), noTarget)
	return nil
}

// passProposal returns the time from sending the last vote until the requester has the result.
func (c *company) passProposal(ctx context.Context, agent *drive.Client, betweenVotes time.Duration) (time.Duration, error) {
	key := newKey()
	var proposal drive.Proposal
	err := agent.Do(ctx, "proposal_create", args{
		"idempotency_key": key,
		"title":           "Publish a skill",
		// Proposals that replace the same item would make each other stale.
		"tool":            "skill_publish",
		"arguments":       args{"name": "s" + strings.ToLower(key), "description": "A skill.", "body": key},
		"requested_class": 3,
	}, &proposal)
	if err != nil {
		return 0, err
	}
	if err := c.Vote(ctx, c.board[0], proposal, "approve"); err != nil {
		return 0, err
	}
	time.Sleep(betweenVotes)
	start := time.Now()
	if err := c.Vote(ctx, c.board[1], proposal, "approve"); err != nil {
		return 0, err
	}
	for proposal.State != "executed" {
		if proposal.State != "pending" && proposal.State != "approved" || time.Since(start) > time.Minute {
			return 0, fmt.Errorf("proposal %s is %s after %s", proposal.ID, proposal.State, time.Since(start))
		}
		if err := agent.Do(ctx, "proposal_get", args{"id": proposal.ID, "wait_seconds": 10}, &proposal); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}
