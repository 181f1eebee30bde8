package verify_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestWordsInAMembersNameNeedThatMembersSignature(t *testing.T) {
	chair := authority.Member("chair")
	for _, action := range []string{authority.ActionTell, authority.ActionAnswer, authority.ActionComment, authority.ActionPropose} {
		c := founded()
		c.Write(verifytest.Step(chair, action), c.Request(c.Board[0], action, "growth"))
		require.Contains(t, requireValid(t, c).String(), "1 statement")

		for _, forge := range []func(*verifytest.Company){
			func(c *verifytest.Company) { c.Write(verifytest.Step(chair, action)) },
			func(c *verifytest.Company) { c.Write(verifytest.Step(authority.Seat("growth"), action)) },
			func(c *verifytest.Company) {
				c.Write(verifytest.Step(chair, action), c.Request(c.Board[1], action, "growth"))
			},
			func(c *verifytest.Company) {
				c.Write(verifytest.Step(chair, action), c.Request(c.Board[0], "login", ""))
			},
			func(c *verifytest.Company) {
				c.Write(verifytest.Step(chair, action), authority.Request{Action: action, Target: "growth", Shared: "chair"})
			},
		} {
			c := founded()
			forge(c)
			requireFault(t, judge(t, c, c.Export, verify.Options{}), c.Last, "without that member's signed request")
		}
	}
}

func TestAMembersProposalIsForTheToolThatWasSigned(t *testing.T) {
	chair := authority.Member("chair")
	file := func(name, target string) *verifytest.Company {
		c := founded()
		terms := authority.Terms{ID: "p", Requester: chair, Tool: "budget_set", Class: 2, ExpiresAt: c.Now.Add(time.Hour)}
		c.Write(verifytest.Step(chair, name), c.Request(c.Board[0], name, target), terms)
		return c
	}
	requireValid(t, file(authority.ActionProposeCall, "budget_set {}"))
	for _, c := range []*verifytest.Company{file(authority.ActionProposeCall, "issue_create {}"), file("login", "budget_set {}")} {
		requireFault(t, judge(t, c, c.Export, verify.Options{}), c.Last, "did not sign for")
	}
}
