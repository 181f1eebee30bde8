package govern

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/memory"
)

// ProposalClass is the lowest class that needs an approved proposal.
const ProposalClass = 2

func (c *Call) authenticate(token string) error {
	c.caller = authority.Anonymous
	if token == "" {
		return Refuse(Unauthenticated, "the call has no seat token").
			WithHint("Send one as `Authorization: Bearer`, or as seat_token. An operator makes one with `bylaw token`.")
	}
	id, err := c.engine.parts.Authenticator.Authenticate(c.Tx, token)
	if err != nil {
		return err
	}
	if !c.Policy.HasSeat(id.Agent.Name) {
		return Refuse(Unauthenticated, "the token's seat is not in the policy")
	}
	c.identify(id)
	return nil
}

// govern takes a known caller's action from permission to its staged change.
func (c *Call) govern() error {
	if err := c.checkRequest(); err != nil {
		return err
	}
	if c.IdempotencyKey == "" && !c.Tool.Read && !c.Tool.KeyOptional && !c.Unattended {
		return Refuse(Invalid, "idempotency_key is required").
			WithHint("Add any text unique to this action, and reuse it only to retry.")
	}
	if replayed, err := c.replay(); replayed || err != nil {
		return err
	}
	if err := c.passGate(); err != nil {
		return err
	}
	if c.Tool.Read {
		return c.read()
	}
	// A member's own proposal runs in a pause, so that the board can mend its cause.
	if c.Company.Paused && !c.Tool.WhilePaused && c.caller.Kind != authority.KindMember {
		return Refuse(Paused, "%s", c.Company.PauseCause()).
			WithHint("Reads and issue_create still work. get_context shows when the pause ends.")
	}
	return c.decide()
}

// decide classes a mutation, and runs it or holds it for the board.
func (c *Call) decide() error {
	if err := c.classify(); err != nil {
		return err
	}
	switch {
	case c.Approval != nil:
		if err := c.engine.parts.Approvals.Confirm(c); err != nil {
			return err
		}
	case c.Class >= ProposalClass:
		return c.engine.parts.Approvals.Hold(c)
	}
	return c.mutate()
}

func (c *Call) checkRequest() error {
	if c.Tool == nil {
		return Refuse(NotFound, "there is no tool named %.64q", c.Name).WithHint("tools/list shows the tools that you may call.")
	}
	if err := c.permit(c.Tool); err != nil {
		return err
	}
	if c.malformed != nil {
		return Refuse(Invalid, "%v", c.malformed)
	}
	return nil
}

func (c *Call) permit(tool *Tool) error {
	if tool.IssuesToken && c.person.Run != "" {
		return Refuse(Forbidden, "a run's token can get no other token").WithHint("Do the work yourself, or hand it off with handoff_create.")
	}
	if only := tool.OnlyFor; only != nil && c.caller == *only {
		return nil
	} else if only != nil {
		return Refuse(Forbidden, "%s may not call %s", c.caller, tool.Name)
	}
	switch c.caller.Kind {
	case authority.KindMember:
		if _, onBoard := c.Policy.Member(c.caller.Name); onBoard && tool.MembersMayPropose {
			return nil
		}
	case authority.KindSeat:
		switch permitted := c.Policy.Permits(c.caller.Name, tool.Name) && (tool.Read || c.caller.Name != policy.BoardSeat); {
		case permitted && c.caller.Delegation == "":
			return nil
		case permitted:
			return c.engine.parts.Attestation.CheckScope(c, tool)
		}
	}
	return Refuse(Forbidden, "%s may not call %s", c.caller, tool.Name).
		WithHint("policy_get shows which seats may. Ask one of them with handoff_create or issue_create.")
}

// replay answers with an earlier result if the call's key or proposal has one.
func (c *Call) replay() (bool, error) {
	if c.Tool.Read {
		return false, nil
	}
	replayed, err := c.replayKey()
	if !replayed && err == nil && c.awaited != "" && c.ProposalID == "" {
		replayed, err = c.follow(c.awaited, true)
	}
	if replayed || err != nil || c.ProposalID == "" {
		return replayed, err
	}
	return c.openProposal()
}

// openProposal puts the call under its ProposalID, and reports whether that has run already.
func (c *Call) openProposal() (bool, error) {
	approval, result, err := c.engine.parts.Approvals.Open(c)
	if err != nil {
		return false, err
	}
	c.Approval = approval
	if c.Unattended {
		if err := c.actAsFiler(approval); err != nil {
			return false, err
		}
	}
	if result == nil {
		return false, nil
	}
	c.Replay(approval.Terms.Class, result, nil)
	return true, nil
}

func (c *Call) passGate() error {
	if c.caller.Kind != authority.KindSeat {
		return nil
	}
	defer c.CommitEvenIfRefused()
	return c.engine.parts.Attestation.Gate(c)
}

func (c *Call) read() error {
	c.answer.Decision = records.DecisionRead
	if err := memory.Reserve(c.Context(), c.Tool.AnswerBytes); err != nil {
		return err
	}
	return c.Unguarded(func() error {
		result, err := c.Tool.Run(c)
		if err != nil {
			return err
		}
		return c.answerRead(result)
	})
}

// classify sets the call's class: the higher of the computed and the requested one.
func (c *Call) classify() error {
	var err error
	if c.Facts.Arguments, err = c.Policy.ArgumentFacts(c.Name, c.Arguments); err != nil {
		return Refuse(Invalid, "%v", err)
	}
	if err := c.checkExact(c.Facts.Arguments); err != nil {
		return err
	}
	if err := c.examine(); err != nil {
		return err
	}
	if err := c.completeFacts(); err != nil {
		return err
	}
	if err := c.recordFacts(); err != nil {
		return err
	}
	verdict, err := c.Policy.Classify(c.Name, c.Facts)
	if err != nil {
		return unclassified(err)
	}
	c.Class, c.Reason = verdict.Class, verdict.Reason
	if c.ReasonDetail != "" {
		c.Reason += " (" + c.ReasonDetail + ")"
	}
	requested := c.RequestedClass
	if c.Tool.CreatesProposals {
		requested = 0
	} else if c.Approval != nil {
		requested = max(requested, c.Approval.Terms.Class)
	}
	if requested > c.Class {
		c.Class, c.Reason = requested, fmt.Sprintf("Class %d was requested", requested)
		c.Record.ActionDetail.RequestedClass = requested
	} else if !c.Tool.CreatesProposals {
		// It changes nothing here, but could under the policy that an impact report tries.
		c.Record.ActionDetail.RequestedClass = c.RequestedClass
	}
	c.Record.ActionDetail.Class = new(c.Class)
	return c.engine.parts.Attestation.LimitClass(c)
}

// RequireProposal refuses the call with a draft, unless it could not succeed anyway.
func (c *Call) RequireProposal() error {
	if err := c.OverRate(); err != nil {
		return err
	}
	if err := c.dryRun(); err != nil {
		return err
	}
	draft := &Draft{Tool: c.Name, Arguments: c.Arguments, Title: fmt.Sprintf("%s asks to run %s", c.caller.Name, c.Name)}
	if requested := c.Record.ActionDetail.RequestedClass; requested > 0 {
		members := strings.TrimSuffix(string(c.Arguments), "}")
		if members != "{" {
			members += ","
		}
		draft.Arguments = fmt.Appendf(nil, `%s%q:%d}`, members, c.Tool.commonName("requested_class"), requested)
	}
	refusal := Refuse(ProposalRequired, "this call is Class %d and needs the board's approval: %s", c.Class, cmp.Or(c.Reason, "the policy says so")).
		WithHint("Call proposal_create with draft_proposal, an idempotency_key and a rationale. Once approved it runs by itself; follow it with proposal_get.")
	refusal.SuggestedClass, refusal.DraftProposal = c.Class, draft
	return refusal
}

// dryRun runs the action on a copy of the call and drops all that it stages.
func (c *Call) dryRun() error {
	trial := *c
	trial.DryRun = true
	trial.startRecord()
	start := c.Savepoint()
	defer c.Rollback(start)
	return c.Unguarded(func() (err error) {
		if _, err = trial.run(); err != nil {
			return err
		}
		c.DryRunChange, err = trial.StagedItemChange()
		// To a preview that follows another action in one transaction, that action's write is the present.
		c.Rollback(start)
		if staged := c.Staged(c.DryRunChange.ID); staged != nil {
			c.DryRunChange.Before = staged
		}
		return err
	})
}

// Preview returns the call that this call's caller would make with the action,
// permitted, examined, classed and tried out. Nothing of it is staged.
func (c *Call) Preview(action *Action) (*Call, error) {
	preview := c.previewOf(action)
	return preview, preview.runPreview()
}

func (c *Call) previewOf(action *Action) *Call {
	preview := &Call{
		Action: action, Tx: c.Tx, caller: c.caller, person: c.person, Origin: c.Origin, Policy: c.Policy, Company: c.Company,
		DryRun: true, engine: c.engine, shared: c.shared,
	}
	preview.startRecord()
	return preview
}

func (c *Call) runPreview() error {
	defer c.Rollback(c.Savepoint())
	if err := c.checkRequest(); err != nil {
		return err
	}
	if c.Tool.Read || c.Tool.CreatesProposals {
		return Refuse(Invalid, "%s cannot be proposed", c.Name).WithHint("Call it directly.")
	}
	if err := c.classify(); err != nil {
		return err
	}
	return c.dryRun()
}

func (c *Call) isCosignature() bool { return c.Approval != nil && c.Approval.Cosigns != "" }

func (c *Call) examine() error {
	switch {
	case c.isCosignature():
		return c.Tool.Cosign.Examine(c, c.Approval.Cosigns)
	case c.Tool.Examine != nil:
		return c.Tool.Examine(c)
	}
	return nil
}

func (c *Call) run() (any, error) {
	if c.isCosignature() {
		return c.Tool.Cosign.Run(c, c.Approval.Cosigns)
	}
	return c.Tool.Run(c)
}

func (c *Call) mutate() error {
	if err := c.OverRate(); err != nil {
		return err
	}
	result, err := c.run()
	if err == nil {
		err = c.CheckOpen()
	}
	if err != nil {
		return err
	}
	if c.effect != nil && c.Class >= ProposalClass {
		if err := c.admitEffect(); err != nil {
			return err
		}
	}
	c.answer = Answer{Decision: records.DecisionAllowed, Class: c.Class, Reason: c.Reason}
	if c.standingID != "" {
		c.answer.Decision = records.DecisionStanding
	}
	if c.effect != nil {
		c.Record.RecordPhase = records.PhasePre
	} else if err := c.Answer(result); err != nil {
		return err
	}
	if c.Approval != nil {
		c.answer.Decision = records.DecisionApproved
		if err := c.engine.parts.Approvals.Spend(c, c.answer.Result); err != nil {
			return err
		}
	}
	for _, observe := range c.engine.parts.Observers {
		if err := observe(c); err != nil {
			return err
		}
	}
	return c.rememberKey(c.answer.Result)
}

func (c *Call) recordFacts() error {
	if c.Facts.IsZero() {
		return nil
	}
	text, err := json.Marshal(c.Facts, json.Deterministic(true))
	if err != nil {
		return err
	}
	if len(text) > policy.MaxFactsSize {
		return Refuse(Invalid, "the arguments that the policy reads for %s come to more than %d KiB", c.Name, policy.MaxFactsSize>>10)
	}
	facts := jsontext.Value(text)
	if err := facts.Canonicalize(); err != nil {
		return err
	}
	c.entries[0].Facts = facts
	return nil
}
