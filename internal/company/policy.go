package company

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bylaw/bylaw/internal/args"
	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/policy"
)

func init() { register(policyGet, policyUpdate) }

type policyResult struct {
	Digest string         `json:"digest"`
	Policy jsontext.Value `json:"policy"`
}

var policyGet = govern.Define(govern.Spec{
	Name: "policy_get", Read: true,
	Description: "Get the policy in force: the seats, the board, who may call each tool and at what class, and the payment limits.",
}, func(c *govern.Call, _ govern.NoInput) (policyResult, error) {
	return policyResult{c.Policy.Digest, c.Policy.JSON}, nil
})

type policyUpdateInput struct {
	Policy args.Free `json:"policy" doc:"A JSON merge patch over what policy_get returns: objects merge, lists replace, and null removes."`
}

type policyUpdateResult struct {
	authority.PolicyChange
	Diff []policy.Change `json:"diff"`
}

var policyUpdate = govern.DefineExamined(govern.Spec{
	Name: policy.UpdateTool, Overwrites: true, MembersMayPropose: true,
	Description: "Change the policy: limits, permissions, seats or the board. Always Class 4. Its proposal shows the board the diff, " +
		"and what the change would have done to recent calls. It fails if the policy changes in the meantime.",
}, examinePolicyUpdate, func(c *govern.Call, in policyUpdateInput) (*policyUpdateResult, error) {
	next, change, err := candidate(c, in)
	if err != nil {
		return nil, err
	}
	if next.Handoffs != c.Policy.Handoffs {
		c.WakeAll(HandoffWorkflow) // their timers follow the policy
	}
	return &policyUpdateResult{change, policy.Diff(c.Policy, next)}, c.SetPolicy(next)
})

func examinePolicyUpdate(c *govern.Call, in policyUpdateInput) error {
	if c.Approval != nil {
		// The report that members signed stands: calls made since then would give another.
		var signed PolicyReport
		if err := json.Unmarshal(c.Approval.Refers, &signed); err != nil {
			return err
		}
		if signed.Previous != c.Policy.Digest {
			return govern.Refuse(govern.Conflict, "the proposal is stale: the policy has changed since it was filed").
				WithHint("File the change again, against the present policy.")
		}
		c.Refers = c.Approval.Refers
	}
	next, change, err := candidate(c, in)
	if err != nil {
		return err
	}
	c.Subject = authority.PolicySubject(change)
	if c.Approval != nil || !c.DryRun {
		return nil
	}
	report, err := govern.Once(c, "report on "+c.Subject, func(ctx context.Context) (*PolicyReport, error) {
		return ReportOn(ctx, c.DB(), c.Policy, next)
	})
	if err != nil {
		return err
	}
	return c.Refer(report)
}

func candidate(c *govern.Call, in policyUpdateInput) (*policy.Policy, authority.PolicyChange, error) {
	next, err := c.Policy.Patch(in.Policy)
	switch {
	case err != nil:
		return nil, authority.PolicyChange{}, govern.Refuse(govern.Invalid, "policy: %.1000v", err)
	case next.Digest == c.Policy.Digest:
		return nil, authority.PolicyChange{}, govern.Refuse(govern.Invalid, "policy: this changes nothing in the present policy")
	}
	return next, authority.PolicyChange{Digest: next.Digest, Previous: c.Policy.Digest}, nil
}
