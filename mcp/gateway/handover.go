package gateway

import (
	"context"
	"sync"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// handOver refuses an approved call here, and asks the replica that has its session to
// run it. The workflow tries again until one has, so a replica that dies strands nothing.
func handOver(c *govern.Call, binding *proposalSession, session string) error {
	binding.HandedTo, binding.RanIn = session, "" // an earlier attempt may have been turned away
	binding.Handovers++
	if err := proposalSessions.Put(c.Tx, binding); err != nil {
		return err
	}
	c.CommitEvenIfRefused()
	return govern.Refuse(govern.Busy, "the session of proposal %s is at another replica, which has been asked to run it", binding.Proposal).
		WithHint("Follow it with proposal_get.")
}

type handedOverKey struct{}

func isHandedOver(ctx context.Context) bool { return ctx.Value(handedOverKey{}) != nil }

// handoverTracker are the handovers that this process has acted on.
type handoverTracker struct {
	// handovers holds each proposal's count when it was last taken.
	handovers map[string]int
	busy      sync.Map // the proposals that are being run
	running   sync.WaitGroup
}

// runHandedOver runs the proposals that wait for a session of this process, once for each request.
func (g *Gateway) runHandedOver(ctx context.Context, taken *handoverTracker) {
	waiting, err := proposalSessions.All(g.engine.Store().Begin(ctx), store.Query{States: store.In(sessionHandedOver)})
	if err != nil {
		return
	}
	before := taken.handovers
	taken.handovers = map[string]int{}
	for _, binding := range waiting {
		taken.handovers[binding.Proposal] = binding.Handovers
		if binding.Handovers == before[binding.Proposal] {
			continue
		}
		if _, here := g.usedSessions()[binding.HandedTo]; !here {
			continue
		}
		if _, busy := taken.busy.LoadOrStore(binding.Proposal, true); !busy {
			taken.running.Go(func() {
				defer taken.busy.Delete(binding.Proposal)
				g.execute(context.WithValue(ctx, handedOverKey{}, true), binding.Proposal)
			})
		}
	}
}

// execute takes a proposal through the whole pipeline, which records whatever comes of it.
func (g *Gateway) execute(ctx context.Context, id string) {
	p, err := board.Proposals.Get(g.engine.Store().Begin(ctx), id)
	if err != nil || p.State != lifecycle.ProposalApproved || p.Started != nil {
		return
	}
	action := g.engine.ParseFiled(p.Tool, p.Arguments)
	action.ProposalID = p.ID
	g.engine.Execute(ctx, p.Requester, action)
}
