package attest_test

import (
	"flag"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// The command line's -rapid.seed and -rapid.checks replace these.
func init() { _, _ = flag.Set("rapid.seed", "20270102"), flag.Set("rapid.checks", "40") }

// node is what an agent was asked to be limited to. It knows nothing of how bylaw narrows.
type node struct {
	agent
	parent        *node
	tools         []string // nil for no limit
	class, budget int      // negative for no limit
	spent         int      // by it and all below it
	stopped       bool
}

func (n *node) upward(visit func(*node) bool) {
	for ; n != nil && visit(n); n = n.parent { //nolint:revive // visiting is the work
	}
}

func (n *node) may(tool string, class, amount int) bool {
	for above := range n.upward {
		switch {
		case above.stopped, above.tools != nil && !slices.Contains(above.tools, tool), above.class >= 0 && class > above.class:
			return false
		case above.budget >= 0 && above.spent+amount > above.budget:
			return false
		}
	}
	return true
}

// A call must succeed exactly when every agent from its caller up to the seat allows it.
func TestNoDescendantCanDoOrSpendMoreThanAnyAncestor(t *testing.T) {
	f := start(t, "")
	till := f.openTill()
	seat := f.attested("finance")
	classes := map[string]int{"issue_create": 0, "counterparty_create": 1, "payment_intent_create": 0}
	tools := []string{"issue_create", "counterparty_create", "payment_intent_create"}
	var allowed, refused, expansions int

	rapid.Check(t, func(t *rapid.T) {
		nodes := []*node{{agent: seat.delegate(nil), class: -1, budget: -1}}
		for range 60 {
			n := rapid.SampledFrom(nodes).Draw(t, "agent")
			switch step := rapid.IntRange(0, 29).Draw(t, "step"); {
			case step%3 == 0:
				child, scope := drawChild(t, n, tools)
				if answer := n.try("delegate_to_subagent", grantOf(scope)); answer.Err() == nil {
					grant := apptest.ResultOf[attest.Grant](f.T, answer)
					child.agent, nodes = agent{f, grant.Token, grant.ID}, append(nodes, child)
					require.False(t, grant.ExpiresAt.After(n.grant().ExpiresAt))
				} else if answer.Refusal.Code == govern.ScopeExpansion {
					expansions++
				}
			case step == 16 && n.parent != nil:
				seat.do("delegation_revoke", args{"id": n.id, "reason": "Done"})
				n.stopped = true
			case step == 17 && n.parent != nil:
				n.stopped = n.try("measure_integrity", subject("v2")).Err() == nil || n.stopped
			default:
				tool, amount := rapid.SampledFrom(tools).Draw(t, "tool"), 0
				arguments := map[string]args{"issue_create": issue(), "counterparty_create": {"name": "Payee " + strconv.Itoa(allowed)}}[tool]
				if arguments == nil {
					amount = rapid.IntRange(1, 60).Draw(t, "amount")
					arguments = till.intent(amount)
				}
				err := n.try(tool, arguments).Err()
				require.Equal(t, n.may(tool, classes[tool], amount), err == nil, "%s: %v", tool, err)
				if err != nil {
					refused++
					continue
				}
				allowed++
				for above := range n.upward {
					above.spent += amount
				}
			}
		}
	})
	require.Greater(t, min(allowed, refused, expansions), 20, "the trees must reach both sides of each limit")
}

func drawChild(t *rapid.T, parent *node, tools []string) (*node, args) {
	child := &node{parent: parent, class: rapid.IntRange(-3, 2).Draw(t, "class"), budget: rapid.IntRange(-50, 150).Draw(t, "budget")}
	scope := args{"requested_ttl_seconds": rapid.IntRange(900, 7200).Draw(t, "ttl")}
	if rapid.Bool().Draw(t, "limits tools") {
		child.tools = append([]string{}, rapid.SliceOfN(rapid.SampledFrom(tools), 0, 4).Draw(t, "tools")...)
		scope["tools"] = child.tools
	}
	if child.class >= 0 {
		scope["max_class"] = child.class
	}
	if child.budget >= 0 {
		scope["budget"] = budget(child.budget)["budget"]
	}
	return child, scope
}
