package verify_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

// takeBoard writes a claim, or with a signer a recovery, whose new recovery key is key. It returns its record.
func takeBoard(c *Company, member, key Member, signer *Member, asFirstRelease bool) int64 {
	claim, next := authority.Claim{Member: member.Member, RecoveryAddress: key.Address}, Must(c.Policy.WithMembers([]policy.Member{member.Member}))
	evidence := []authority.Evidence{authority.PolicyChange{Previous: c.Policy.Digest, Digest: next.Digest}, claim}
	if signer != nil {
		evidence = append(evidence, c.Request(*signer, authority.ActionRecover, Must(claim.Target())))
	}
	if !asFirstRelease {
		evidence = append(evidence, authority.RecoveryKey{Address: key.Address})
	}
	c.Write(Step(authority.Member(member.Name), "claim"), evidence...)
	defer c.WritePolicy(next)
	c.Board = []Member{member}
	return c.Last
}

// handOver has the board pass itself to one member.
func handOver(c *Company, to Member) {
	next := Must(c.Policy.WithMembers([]policy.Member{to.Member}))
	change := authority.PolicyChange{Previous: c.Policy.Digest, Digest: next.Digest}
	terms := c.Propose("integrator", policy.UpdateTool, 4, authority.PolicySubject(change))
	c.Vote(terms, authority.Approve, c.Board...)
	c.Write(Approved(terms), change)
	c.WritePolicy(next)
	c.Board = []Member{to}
}

func TestARecoveryKeyDoesNotPassWithAName(t *testing.T) {
	for _, old := range []struct{ key, recovery bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		c, founder, key := Found(), NewMember("chair"), NewMember("recovery")
		takeBoard(c, founder, key, nil, old.key)
		handOver(c, NewMember("chair"))
		at := takeBoard(c, founder, NewMember("recovery"), &key, old.recovery)
		if old.key && old.recovery {
			require.Contains(t, requireValid(t, c).String(), "not another member of that name")
		} else {
			requireFault(t, judge(t, c, c.Export, verify.Options{}), at, "ended when its owner left")
		}
	}
}

func TestOnlyTheSoleMemberSetsARecoveryKey(t *testing.T) {
	key := NewMember("recovery")
	wanted := authority.RecoveryKey{Address: key.Address}
	set := func(c *Company, recorded authority.RecoveryKey) {
		c.Write(Step(authority.Member("chair"), authority.ActionSetRecoveryKey), c.Request(c.Board[0], authority.ActionSetRecoveryKey, Must(wanted.Target())), recorded)
	}
	c := Found("chair")
	set(c, wanted)
	takeBoard(c, NewMember("chair"), NewMember("recovery"), &key, false)
	require.Contains(t, requireValid(t, c).String(), "1 replacement of the sole member")

	set(c, authority.RecoveryKey{Address: NewMember("forger").Address})
	requireFault(t, judge(t, c, c.Export, verify.Options{}), c.Last, "no member signed for")

	c = Found("chair")
	c.Write(Step(authority.Operator, authority.ActionSetRecoveryKey), wanted)
	requireFault(t, judge(t, c, c.Export, verify.Options{}), c.Last, "no member signed for")

	c = Found("chair", "treasurer")
	set(c, wanted)
	requireFault(t, judge(t, c, c.Export, verify.Options{}), c.Last, "more than one")
}

func TestAClaimIsCheckedEvenIfMarkedRefused(t *testing.T) {
	c, forger := Found("chair"), NewMember("chair")
	next := Must(c.Policy.WithMembers([]policy.Member{forger.Member}))
	record := Step(authority.Member("chair"), "claim")
	record.Outcome, record.DenyReasons = records.OutcomeDenied, []string{"FORBIDDEN"}
	c.Write(record, authority.PolicyChange{Previous: c.Policy.Digest, Digest: next.Digest}, authority.Claim{Member: forger.Member})
	at := c.Last
	c.WritePolicy(next)
	requireFault(t, judge(t, c, c.Export, verify.Options{}), at, "has members")
}
