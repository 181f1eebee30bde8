package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func TestVotingFromATerminal(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	growth := c.seat("growth")
	skill := func(name, body string) args { return args{"name": name, "body": body} }
	propose := func(name string) string { return growth.propose("skill_publish", skill(name, "first")).ID }
	asChair := func(words ...string) []string {
		return append([]string{"board", "-y", "--key-file", c.board[0].KeyFile}, words...)
	}

	first, second := propose("a"), propose("b")
	require.Contains(t, c.fails(2, asChair("vote", first, second, "approve", "--for", "1h")...), "one proposal")
	require.Contains(t, c.fails(2, asChair("vote", first, second)...), "approve or reject")
	shown := c.run(asChair("vote", first, second, "reject", "--reason", "Too vague.")...)
	require.Contains(t, shown, "===== 2 of 2")
	require.Contains(t, shown, second+" is rejected")
	require.Contains(t, string(growth.call("proposal_get", args{"id": first}).Result), "Too vague.")

	third := propose("support")
	require.Contains(t, c.run("board", "show", third), "--choice 1 --for 1h  calls whose body is “first” and whose name is “support”, for an hour")
	require.Contains(t, c.fails(2, asChair("vote", third, "approve", "--times", "2")...), "needs --for")
	require.Contains(t, c.fails(2, asChair("vote", third, "approve", "--for", "1h", "--times", "0")...), "1 or more")
	require.Contains(t, c.fails(2, asChair("vote", third, "approve", "--for", "1h", "--when", "")...), "--when is empty")
	require.Contains(t, c.fails(1, asChair("vote", third, "approve", "--for", "8d")...), "7 days")
	require.Contains(t, c.run(asChair("vote", third, "approve", "--for", "1h", "--times", "2", "--when", `facts.name == "support"`)...), "are allowed until")
	growth.await("proposal_get", third, "executed")
	growth.call("skill_publish", keyed(skill("support", "second")))
	growth.refused("PROPOSAL_REQUIRED", "skill_publish", keyed(skill("sales", "second")))
	require.Contains(t, c.run("board", "standing"), "1 of 2")

	standing := decode[store.Page[board.StandingView]](t, []byte(c.run("board", "standing", "--json"))).Items[0]
	c.run("board", "standing", "revoke", standing.ID, "--key-file", c.board[1].KeyFile)
	growth.refused("PROPOSAL_REQUIRED", "skill_publish", keyed(skill("support", "third")))
	require.Contains(t, c.run("board", "standing"), "No standing approvals")
	require.Contains(t, c.run("board", "standing", "--all"), "ended it")
	require.Contains(t, c.run("verify"), "1 standing approval, used for 1 call")
}
