package attest

import (
	"slices"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// supervisorTools are the governed tools that a supervisor needs no portal for.
var supervisorTools = []string{"revoke_artifact", "delegation_revoke", "create_checkpoint", "generate_evidence_bundle", "verify_bundle_offline"}

// CheckScope refuses a sub-agent a tool that its grant, or any above it, does not
// include. It applies to lists, proposals and replays too.
func (s *Service) CheckScope(c *govern.Call, tool *govern.Tool) error {
	line, err := s.lineageOf(c, c.Caller())
	if err != nil || authority.OutlivesGrant(tool.Name) {
		return err
	}
	if ending := line.ended(c); ending.final {
		return ending.refusal(c.Caller())
	}
	for _, l := range line {
		if !l.artifact.Scope.Allows(tool.Name) {
			return govern.Refuse(govern.Forbidden, "your delegation does not include %s", tool.Name).WithHint("get_portal_state shows your scope.")
		}
	}
	return nil
}

// HasAttested implements govern.Attestation.
func (s *Service) HasAttested(c *govern.Call) bool {
	line, err := s.lineageOf(c, c.Caller())
	return err != nil || len(line) > 0
}

// Gate stands before every call of an agent. For one that never attested, it makes no query and no write.
func (s *Service) Gate(c *govern.Call) error {
	line, err := s.lineageOf(c, c.Caller())
	if err != nil {
		return err
	}
	if len(line) == 0 {
		return admitUnattested(c)
	}
	if line, err = s.noticeSilence(c, line); err != nil {
		return err
	}
	st := line.stop(c)
	if !st.stopped() {
		return s.watchBehavior(c, line)
	}
	if line.admitsStopped(c, st) {
		return nil
	}
	if st.state == lifecycle.PortalQuarantined && !c.Unattended {
		if err := capture(c, line, st.by); err != nil {
			return err
		}
	}
	return st.refusal(c.Caller())
}

// governed reports whether a tool needs an active portal of everyone.
func governed(tool *govern.Tool) bool {
	return tool.Toolset == govern.ToolsetAttest && !authority.AlwaysAvailable(tool.Name)
}

// hasEffect reports whether a tool changes anything, or lets anything out.
func hasEffect(tool *govern.Tool) bool {
	return !tool.Read || tool.Outside || tool.Toolset == govern.ToolsetUpstream
}

// intendedTool is the tool that the call runs, or asks the board to run.
func intendedTool(c *govern.Call) string {
	if filing, files := c.Input.(board.CreateInput); files {
		return filing.Tool
	}
	return c.Name
}

func admitUnattested(c *govern.Call) error {
	switch {
	case governed(c.Tool):
		if supervises(c) && slices.Contains(supervisorTools, c.Name) {
			return nil
		}
	case !c.Policy.Attestation.RequireAttestation || !hasEffect(c.Tool) || intendedTool(c) == authority.ToolAttest:
		return nil
	}
	return notAttested(c.Name)
}

func notAttested(tool string) error {
	return govern.Refuse(govern.NotAttested, "%s needs an active attestation", tool).WithHint("Call attest_subject first.")
}

// admitsStopped lets a stopped agent read what it could before, and ask to be attested again.
func (line lineage) admitsStopped(c *govern.Call, st stop) bool {
	switch {
	case st.final:
		return authority.OutlivesGrant(c.Name)
	case intendedTool(c) == authority.ToolAttest:
		return st.by == c.Caller()
	case st.lapsed() && c.Tool.Read && supervises(c) && slices.Contains(supervisorTools, c.Name):
		return true
	}
	return !hasEffect(c.Tool) && !governed(c.Tool) && (c.Name == "proposal_get" || line.permits(c.Name))
}

func (line lineage) permits(tool string) bool {
	return !slices.ContainsFunc(line, func(l link) bool { return l.artifact != nil && !l.artifact.Baseline.Permits(tool) })
}

// LimitClass refuses a sub-agent an action above its class ceiling, even with the board's approval.
func (s *Service) LimitClass(c *govern.Call) error {
	if c.Caller().Delegation == "" {
		return nil
	}
	line, err := s.lineageOf(c, c.Caller())
	class := c.Class
	if c.Tool.CreatesProposals {
		class = max(class, c.RequestedClass)
	}
	for _, l := range line {
		if l.grant != nil && class > l.artifact.Scope.MaxClass {
			return govern.Refuse(govern.Forbidden, "this call is Class %d, and your delegation goes up to Class %d", class, l.artifact.Scope.MaxClass).
				WithHint("Leave it to the agent that delegated to you.")
		}
	}
	return err
}

func spentCounter(subAgent authority.Agent) string { return "delegated:" + subAgent.Delegation }

// Allowances returns the budgets of the caller and of each sub-agent above it,
// all of which its spending counts against.
func (s *Service) Allowances(c *govern.Call, currency string) (allowances []payments.Allowance, err error) {
	line, err := s.lineageOf(c, c.Caller())
	for _, l := range line {
		if l.grant == nil || l.artifact.Scope.Budget == nil {
			continue
		}
		budget := l.artifact.Scope.Budget
		if budget.Currency != currency {
			return nil, govern.Refuse(govern.BudgetExceeded, "your delegation's budget is in %s, so it can spend no %s", budget.Currency, currency)
		}
		allowances = append(allowances, payments.Allowance{Name: "delegation " + l.Agent.Delegation, Counter: spentCounter(l.Agent), Limit: budget.Amount})
	}
	return allowances, err
}
