package board

import (
	"context"
	"encoding/json/v2"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

type policyUpdateInput struct {
	Policy args.Free `json:"policy" doc:"A JSON merge patch over what policy_get returns: objects merge, lists replace, and null removes."`
}

type policyUpdateResult struct {
	authority.PolicyChange
	Diff []policy.Change `json:"diff"`
}

var policyUpdateSpec = govern.Spec{
	Name: policy.UpdateTool, Overwrites: true, MembersMayPropose: true,
	Explain:     explainPolicyUpdate,
	Description: "Change the policy: limits, permissions, seats or the board. Always Class 4. It goes stale if another change alters the same keys first.",
}

func (b *Board) updatePolicy(c *govern.Call, in policyUpdateInput) (*policyUpdateResult, error) {
	update, err := planPolicyUpdate(c, in)
	if err != nil {
		return nil, err
	}
	next := update.next
	if update.signed.Previous != c.Policy.Digest {
		c.Prove(authority.PolicyMerge{Signed: update.signed, Members: update.signedMembers})
	}
	if next.Handoffs != c.Policy.Handoffs {
		c.WakeEvery() // the timers of handoffs follow the policy
	}
	change := authority.PolicyChange{Digest: next.Digest, Previous: c.Policy.Digest}
	return &policyUpdateResult{change, policy.Diff(c.Policy, next)}, b.setPolicy(c, next)
}

func examinePolicyUpdate(c *govern.Call, in policyUpdateInput) error {
	update, err := planPolicyUpdate(c, in)
	if err != nil {
		return err
	}
	c.Subject = authority.PolicySubject(update.signed)
	if c.Approval != nil {
		// The report that members signed stands: calls made since then would give another.
		c.SignedContext = c.Approval.SignedContext
		return nil
	}
	if err := checkNames(c, update.next); err != nil || !c.DryRun {
		return err
	}
	report, err := govern.Once(c, "report on "+c.Subject, func(ctx context.Context) (*PolicyReport, error) {
		return ReportOn(ctx, c.DB(), c.Policy, update.next)
	})
	if err != nil {
		return err
	}
	return c.SetSignedContext(report)
}

// plannedUpdate is a change as members sign it, and what it makes of the present policy.
type plannedUpdate struct {
	signed        authority.PolicyChange
	signedMembers []string
	next          *policy.Policy
}

// planPolicyUpdate reads the patch against the policy that it was filed under,
// since a list in it, such as the board, would undo what has been added since.
func planPolicyUpdate(c *govern.Call, in policyUpdateInput) (*plannedUpdate, error) {
	base := c.Policy
	if c.Approval != nil {
		var filed authority.PolicyChange
		err := json.Unmarshal(c.Approval.SignedContext, &filed)
		if err != nil {
			return nil, err
		}
		if base, err = c.PolicyWithDigest(filed.Previous); err != nil {
			return nil, err
		}
	}
	changed, err := base.Patch(in.Policy)
	switch {
	case err != nil:
		return nil, govern.Refuse(govern.Invalid, "policy: %.1000v", err)
	case changed.Digest == base.Digest:
		return nil, govern.Refuse(govern.Invalid, "policy: this changes nothing in the present policy")
	}
	next, err := c.Policy.Merge(base, changed)
	if err != nil {
		return nil, govern.Refuse(govern.Conflict, "the proposal is stale: %.1000v", err).WithHint("File the change again, against the present policy.")
	}
	return &plannedUpdate{authority.PolicyChange{Digest: changed.Digest, Previous: base.Digest}, changed.MemberNames(), next}, nil
}
