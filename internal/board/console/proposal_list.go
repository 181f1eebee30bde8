package console

import (
	"cmp"
	"html/template"
	"slices"
	"strconv"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

func init() {
	register(kind[board.Proposal]{
		Table: &board.Proposals, Name: "proposal", Plural: "proposals", Section: "inbox", Owner: byAgent("Asked by"),
		Entry: (*visit).proposalEntry, Page: (*visit).showProposal, Waiting: (*visit).waitingProposals,
	})
	register(kind[board.Decision]{
		Table: &board.Decisions, Name: "decision", Plural: "decisions", Section: "inbox", Owner: byAgent("Asked by"),
		Prepare: func(v *visit, decisions []*board.Decision) error {
			ids := make([]string, len(decisions))
			for i, decision := range decisions {
				ids[i] = decision.ProposalID
			}
			return v.Prefetch(ids...)
		},
		Entry: func(v *visit, decision *board.Decision) (entry, error) {
			p, err := board.Proposals.Find(v.Tx, decision.ProposalID)
			if p == nil {
				return entry{ID: decision.ProposalID, Icon: "ledger", Headline: "A proposal that is no longer kept", Status: stateOf(decision.State)}, err
			}
			return v.proposalEntry(p)
		},
		Page: func(v *visit, decision *board.Decision, it *item) error {
			return v.addLink(it, "Proposal", decision.ProposalID)
		},
	})
}

func (v *visit) proposalEntry(p *board.Proposal) (e entry, err error) {
	view := p.View(v.Call, false)
	e = entry{
		ID: p.ID, Icon: view.Meaning.Topic, Headline: headline(view.Meaning.Headline), By: v.asker(p),
		At: cmp.Or(p.ClosedAt, p.CreatedAt), Proposal: view, Status: stateOf(view.State),
	}
	switch {
	case p.Watcher != nil: // bylaw itself titles a request for a co-signature
	case board.OwnTitle(p.Title, p.Tool) == "":
		e.Claim = notice.Shorten(p.Rationale)
	default:
		e.Claim = p.Title
	}
	if !p.Stoppable() || view.State == lifecycle.ProposalExpired {
		return e, nil
	}
	if p.State == lifecycle.ProposalApproved {
		if e.Status, err = v.unlessHeld(e.Status, p.Requester); err != nil {
			return e, err
		}
	}
	e.Ends = "Expires"
	e.Deadline, err = v.lastMoment(p)
	return e, err
}

// asker adds the person behind the agent, if its credential names one.
func (v *visit) asker(p *board.Proposal) template.HTML {
	if p.Who() == "" {
		return v.name(p.Requester)
	}
	return v.name(p.Requester) + " (" + line(p.Who()) + ")"
}

// addOutcomes gives the proposals among some entries what came of them.
func (v *visit) addOutcomes(entries []entry) error {
	var views []*board.View
	for _, e := range entries {
		if e.Proposal != nil {
			views = append(views, e.Proposal)
		}
	}
	err := board.AddOutcomes(v.Call, views...)
	for i, e := range entries {
		if e.Proposal != nil && e.Proposal.Outcome != nil {
			entries[i].Status = e.Status.but(e.Proposal.Outcome.State, e.Proposal.Outcome.Words)
		}
	}
	return err
}

func (v *visit) waitingProposals(in *inbox) error {
	skip, err := strconv.ParseUint(v.request.URL.Query().Get("proposals"), 10, 31)
	if err != nil {
		skip = 0
	}
	var pending []*board.Proposal
	if pending, in.MoreProposals, err = soonest(v, &board.Proposals, lifecycle.ProposalPending, int(skip), v.lastMoment); err != nil {
		return err
	}
	approved, err := mostUrgent(v, in, &board.Proposals, lifecycle.ProposalApproved, v.lastMoment)
	if err != nil {
		return err
	}
	unknown, err := oldest(v, in, &board.Proposals, lifecycle.ProposalUnknown)
	if err != nil {
		return err
	}
	for _, p := range slices.Concat(pending, approved, unknown) {
		e, err := v.proposalEntry(p)
		switch {
		case err != nil:
			return err
		case e.Proposal.State == lifecycle.ProposalExpired:
			continue
		case p.State == lifecycle.ProposalUnknown:
			e.Need, e.Icon = "Find out", "unknown"
		case v.mayVote(e.Proposal):
			e.Need = "Vote"
		case mayBeRun(p):
			e.Need = "May run"
		default:
			in.Others = append(in.Others, e)
			continue
		}
		in.Mine = append(in.Mine, e)
	}
	return nil
}

func (v *visit) mayVote(p *board.View) bool {
	return p.State == lifecycle.ProposalPending && !slices.Contains(p.Approvals, v.member.Name) && !slices.Contains(p.Rejections, v.member.Name)
}

// mayBeRun reports whether any member can tell the proposal's action to run.
func mayBeRun(p *board.Proposal) bool {
	return p.State == lifecycle.ProposalApproved && p.Stoppable() && p.Manual && !p.Released && !p.OnlyPermits
}
