package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

func init() { register(func(*ledger) rule { return new(voice) }) }

var spokenActions = []string{authority.ActionTell, authority.ActionAnswer, authority.ActionComment, authority.ActionPropose, authority.ActionProposeCall}

// voice checks that what agents were told in a member's name, and what was proposed in it, has that member's signature.
type voice struct{ signed int64 }

func (v *voice) check(s *step) error {
	terms, err := evidence[authority.Terms](s)
	if err != nil || s.refused() {
		return err
	}
	if slices.Contains(spokenActions, s.tool()) {
		if s.member == "" || s.agent != authority.Member(s.member) || s.request.Action != s.tool() {
			return fmt.Errorf("it has %s %s without that member's signed request to do so", s.agent, s.tool())
		}
		v.signed++
	}
	// A guest who takes up an invitation files a change to the policy in the name of the member who invited.
	if terms == nil || terms.Requester.Kind != authority.KindMember || terms.Tool == policy.UpdateTool {
		return nil
	}
	if s.tool() != authority.ActionProposeCall || terms.Requester != s.agent || !strings.HasPrefix(s.request.Target, terms.Tool+" ") {
		return fmt.Errorf("it files a proposal for %.64q that %s did not sign for", terms.Tool, terms.Requester)
	}
	return nil
}

func (v *voice) finish(report *Report) error {
	if v.signed > 0 {
		report.checked("%s by members (instructions, answers, comments and proposals): each signed by the member whom it names", count(v.signed, "statement"))
	}
	return nil
}
