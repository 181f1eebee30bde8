package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("held", benchHeld) }

const (
	waiterCount, awaitedProposals = 1000, 50
	// statisticsDelay is how long an idle backend of Postgres may keep its counts to itself.
	statisticsDelay = 11 * time.Second
)

// holding is a company whose tool "held" needs one member's signature.
type holding struct {
	*company
	// impatient is an agent whose held calls do not wait.
	impatient *drive.Client
}

// benchHeld measures calls that wait for the board, and those that a standing approval spares the wait.
func benchHeld(ctx context.Context, b *bench) error {
	server, err := b.serveUpstream(ctx)
	if err != nil {
		return err
	}
	const policy = `tools: {"bench__*": {seats: [all], class: 0}, bench__held: {seats: [all], class: 2}}`
	c, err := b.up(ctx, setup{policy: policy, args: []string{"--upstreams", server.config}})
	if err != nil {
		return err
	}
	h := holding{company: c}
	h.impatient, err = c.as(ctx, "delivery", func(token string) (*drive.Client, error) { return drive.HTTP(c.MCPURL+"?wait=0", token) })()
	if err != nil {
		return err
	}
	for _, part := range []func(context.Context) error{h.measureWaiters, h.measureVoteToResult, h.measureStanding} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

// file makes a new held call, and returns its arguments and its proposal.
func (h holding) file(ctx context.Context) (arguments args, proposal drive.Proposal, err error) {
	arguments = args{"text": newKey()}
	answer, err := h.impatient.Call(ctx, governed+"held", arguments)
	if err != nil {
		return nil, proposal, err
	}
	if answer.Error == nil {
		return nil, proposal, errors.New("a call was not held")
	} else if answer.Error.Code != "PENDING" {
		return nil, proposal, fmt.Errorf("a call was not held: %w", answer.Error)
	}
	err = h.impatient.Do(ctx, "proposal_get", args{"id": answer.Error.ProposalID}, &proposal)
	return arguments, proposal, err
}

func (h holding) measureVoteToResult(ctx context.Context) error {
	agent, err := h.agent(ctx, "delivery")
	if err != nil {
		return err
	}
	var took sample
	for start := time.Now(); time.Since(start) < h.bench.duration; {
		arguments, proposal, err := h.file(ctx)
		if err != nil {
			return err
		}
		var answered time.Time
		var call errgroup.Group
		call.Go(func() error {
			_, err := callUpstream(ctx, agent, governed+"held", arguments)
			answered = time.Now()
			return err
		})
		time.Sleep(150 * time.Millisecond) // the vote finds the call and the workflow asleep
		voted := time.Now()
		if err := h.Vote(ctx, h.board[0], proposal, "approve"); err != nil {
			return err
		}
		if err := call.Wait(); err != nil {
			return err
		}
		took.latencies = append(took.latencies, answered.Sub(voted))
	}
	h.bench.report("deciding vote to the waiting caller's result: p50", "ms", took.percentile(50), atMost(30))
	h.bench.report("deciding vote to the waiting caller's result: p90", "ms", took.percentile(90), noTarget)
	return nil
}

// measureWaiters compares how often Postgres reads items with and without calls that wait.
func (h holding) measureWaiters(ctx context.Context) error {
	g, err := h.newGauge(ctx)
	if err != nil {
		return err
	}
	arguments, proposals := make([]args, awaitedProposals), make([]drive.Proposal, awaitedProposals)
	for i := range proposals {
		if arguments[i], proposals[i], err = h.file(ctx); err != nil {
			return err
		}
	}
	window := min(h.bench.duration, 10*time.Second) // so that it ends within the default wait
	if err := g.settle(ctx); err != nil {
		return err
	}
	idle, err := g.itemReads(ctx, window)
	if err != nil {
		return err
	}

	calls, ctx := errgroup.WithContext(ctx)
	calls.Go(func() error {
		for i := range waiterCount {
			agent, err := h.agent(ctx, "delivery")
			if err != nil {
				return err
			}
			calls.Go(func() error {
				_, err := callUpstream(ctx, agent, governed+"held", arguments[i%awaitedProposals])
				return err
			})
		}
		for waiting := 0; waiting < waiterCount; time.Sleep(50 * time.Millisecond) {
			if err := g.db.QueryRow(ctx, `select count(*) from items where kind = 'waiter'`).Scan(&waiting); err != nil {
				return err
			}
		}
		busy, err := g.itemReads(ctx, window)
		if err != nil {
			return err
		}
		h.bench.report("reads of items with no waiter", "/s", idle, noTarget)
		// Housekeeping can fall in either window. A poll each minute by each waiter would be 17 a second.
		h.bench.report("further reads of items with 1,000 waiters", "/s", max(0, busy-idle), atMost(10))
		for _, proposal := range proposals {
			if err := h.Vote(ctx, h.board[0], proposal, "approve"); err != nil {
				return err
			}
		}
		return nil
	})
	return calls.Wait()
}

// itemReads returns how many times a second Postgres reads the table of items, once earlier work is counted.
func (g *gauge) itemReads(ctx context.Context, window time.Duration) (float64, error) {
	var scans [2]int64
	for i, pause := range []time.Duration{statisticsDelay, window} {
		time.Sleep(pause)
		if err := g.db.QueryRow(ctx, `select seq_scan + idx_scan from pg_stat_user_tables where relname = 'items'`).Scan(&scans[i]); err != nil {
			return 0, err
		}
	}
	return float64(scans[1]-scans[0]) / window.Seconds(), nil
}

func (h holding) measureStanding(ctx context.Context) error {
	_, filed, err := h.file(ctx)
	if err != nil {
		return err
	}
	chair := &member.Client{URL: h.BridgeURL, Key: h.board[0].Key()}
	proposal, err := chair.Proposal(ctx, filed.ID)
	if err != nil {
		return err
	}
	terms := authority.StandingTerms{Seconds: 3600, When: `facts.text != "forbidden"`}
	if _, err := chair.Cast(ctx, proposal, board.Ballot{Vote: authority.Approve, Standing: terms}); err != nil {
		return err
	}
	calling := func(tool string) workload {
		return h.overHTTP(ctx, "delivery").each(func(ctx context.Context, agent *drive.Client) error {
			_, err := callUpstream(ctx, agent, governed+tool, args{"text": newKey()})
			return err
		})
	}
	for _, callers := range []int{1, 64} {
		loads, err := h.bench.measure(ctx, callers, calling("nothing"), calling("held"))
		if err != nil {
			return err
		}
		h.bench.compareLoads(fmt.Sprintf("under a standing approval, against Class 0, %d at once", callers), loads[1], loads[0], atLeast(0.8), atMost(1.25))
	}
	return nil
}
