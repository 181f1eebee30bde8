package console

import (
	"cmp"
	"html/template"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

type proposalView struct {
	*board.View
	// At most one of these is set, from the meaning's Change.
	Payment *payments.PaymentTerms
	Budget  *payments.Budget
	Report  *board.PolicyReport

	// Open is set while the action might yet run, and Cosign if bylaw itself asks.
	Open, Cosign bool
	// Manual is set if an approval does not yet run it. A hook's client acts at once.
	Manual bool
	// Overtaken is set for a policy change that will be merged into a later policy.
	Overtaken bool
	Deadline  time.Time
	Grants    []*attest.DelegationView
	Signers   []signer
	Shift     *budgetShift
	PaymentID string
	Asker     template.HTML
	// About is the item that the action changes, or that it began.
	About template.HTML
	// Allowed is the standing approval that came of it. StandingMissed is set if a member signed for one, and the vote is over.
	Allowed        *standingView
	StandingMissed bool
}

// signer is a member with that member's vote, if any.
type signer struct {
	Name, Vote string
	Void       bool
}

func (v *visit) showProposal(p *board.Proposal, it *item) (err error) {
	shown := &proposalView{Cosign: p.Watcher != nil, Manual: p.Manual && !p.OnlyPermits, Asker: v.asker(p)}
	if shown.Deadline, err = v.lastMoment(p); err != nil {
		return err
	}
	if shown.View, err = board.Show(v.Call, p.ID); err != nil {
		return err
	}
	shown.Payment, _ = shown.Meaning.Change.(*payments.PaymentTerms)
	shown.Budget, _ = shown.Meaning.Change.(*payments.Budget)
	shown.Report, _ = shown.Meaning.Change.(*board.PolicyReport)
	shown.Open = p.Stoppable() && shown.State != lifecycle.ProposalExpired
	shown.Overtaken = shown.Open && shown.Report != nil && shown.Report.Previous != v.Policy.Digest
	shown.Allowed = v.describeStanding(shown.Standing)
	shown.StandingMissed = shown.State != lifecycle.ProposalPending && p.AsksToStand()
	shown.Signers = signers(shown.View, v.Policy, shown.Open)
	if shown.Grants, err = v.grantsOf(p.Requester); err != nil {
		return err
	}
	if err := v.addBudget(shown, p); err != nil {
		return err
	}
	about := cmp.Or(shown.PaymentID, p.ItemID)
	if shown.Outcome != nil {
		about = cmp.Or(shown.Outcome.ItemID, about)
	}
	if shown.About, err = v.mention(about); err != nil {
		return err
	}
	it.Template, it.Detail = "proposal", shown
	it.workflow, it.related = board.Workflow, []string{shown.PaymentID}
	it.Provable = true
	if it.Actions, err = v.proposalActions(shown, p); err != nil {
		return err
	}
	return v.addConnection(it, p)
}

// lastMoment is when a proposal can no longer run. A sub-agent's ends with its delegation.
func (v *visit) lastMoment(p *board.Proposal) (time.Time, error) {
	if p.Requester.Delegation == "" {
		return p.ExpiresAt, nil
	}
	grant, err := attest.Delegations.Cached(v.Tx, p.Requester.Delegation)
	if grant != nil && grant.Bounds.ExpiresAt.Before(p.ExpiresAt) {
		return grant.Bounds.ExpiresAt, nil
	}
	return p.ExpiresAt, err
}

func signers(p *board.View, now *policy.Policy, open bool) (all []signer) {
	for _, name := range p.Approvals {
		all = append(all, signer{Name: name, Vote: authority.Approve})
	}
	for _, name := range p.Rejections {
		all = append(all, signer{Name: name, Vote: authority.Reject})
	}
	for _, member := range now.Board.Members {
		if open && !slices.ContainsFunc(all, func(s signer) bool { return s.Name == member.Name }) {
			all = append(all, signer{Name: member.Name})
		}
	}
	for _, vote := range p.Void {
		all = append(all, signer{vote.Member, vote.Vote, true})
	}
	return all
}

func (v *visit) proposalActions(shown *proposalView, p *board.Proposal) (actions []action, err error) {
	switch {
	case shown.State == lifecycle.ProposalUnknown:
		return resolveActions(p.ID), nil
	case v.mayVote(shown.View):
		if actions, err = voteActions(shown.View); err != nil {
			return nil, govern.Refuse(govern.Conflict, "%v", err)
		}
	case shown.Open && mayBeRun(p):
		actions = append(actions, action{
			Name: "execute", Label: "Run it now", Style: "primary", Question: "Run it now?", Done: "It has been told to run.",
			Detail:  "The board has approved it, and its requester has not run it yet.",
			Command: "execute " + p.ID, Path: v.console.Bridge.Board.ExecuteOrder().Path(p.ID), Body: govern.NoInput{},
		})
	}
	if !shown.RejectedUntil.IsZero() && v.Caller().Kind == authority.KindMember && p.MayLift(v.Call, v.Caller().Name) {
		actions = append(actions, action{
			Name: "lift", Label: "Lift the rejection", Style: "quiet", Question: "Lift the rejection?", Done: "The rejection is lifted.",
			Detail:  "This approves nothing. The same action can ask the board again.",
			Command: "lift " + p.ID, Path: board.LiftOrder.Path(p.ID), Body: govern.NoInput{},
		})
	}
	if shown.Open && (p.Class < policy.MaxClass || p.Requester == v.Caller()) {
		actions = append(actions, action{
			Name: "withdraw", Label: "Withdraw", Style: "quiet", Question: "Withdraw this proposal?", Done: "The proposal is withdrawn.",
			Detail:  "It ends at once, whatever the other members think. It can be filed again.",
			Command: "withdraw " + p.ID, Path: board.WithdrawOrder.Path(p.ID), Body: board.StateInput{State: lifecycle.ProposalWithdrawn},
		})
	}
	return actions, nil
}

// addBudget finds the payment that a proposal is about and, while it is open, what it would do to its budget.
func (v *visit) addBudget(shown *proposalView, p *board.Proposal) (err error) {
	shown.PaymentID = payments.PaymentOf(p)
	switch {
	case shown.Open && shown.Payment != nil:
		payment, err := payments.Payments.Find(v.Tx, shown.PaymentID)
		if err != nil {
			return err
		}
		shown.Shift, err = v.paymentShift(*shown.Payment, payment != nil && payment.ClosedAt.IsZero())
		return err
	case shown.Open && shown.Budget != nil:
		shown.Shift, err = v.totalShift(*shown.Budget)
	}
	return err
}
