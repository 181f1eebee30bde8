package verify

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

func init() { register(func(l *ledger) rule { return &permission{ledger: l} }) }

// permission checks each call that was not refused against the permission matrix.
type permission struct {
	*ledger
	calls int64
}

func (p *permission) check(s *step) error {
	isRead := s.ActionDetail.Decision == records.DecisionRead
	if !isRead && !s.ran() {
		return nil
	}
	p.calls++
	// A record must not escape the other rules by labelling a change as a read.
	if isRead {
		if builtIn, listed := policy.Default().RuleFor(s.tool()); listed && builtIn.Class > 0 || policy.MovesMoney(s.tool()) {
			return fmt.Errorf("it calls %s a read", s.tool())
		}
	}
	switch s.agent.Kind {
	case authority.KindSeat:
		if p.policy.Permits(s.agent.Name, s.tool()) && (isRead || s.agent.Name != policy.BoardSeat) {
			return nil
		}
	case authority.KindSystem:
		if s.agent == authority.OAuth && s.tool() == policy.ConsentTool && !isRead {
			return nil // consents checks the rest
		}
	case authority.KindMember:
		// A member acts only through a proposal, which the board has signed with that member's name in it.
		if _, onBoard := p.policy.Member(s.agent.Name); onBoard && s.approval != nil {
			return nil
		}
	}
	return fmt.Errorf("the policy did not permit %s to call %.64q", s.agent, s.tool())
}

func (p *permission) finish(report *Report) error {
	report.checked("%s: the policy of the time permitted the caller", count(p.calls, "call"))
	return nil
}
