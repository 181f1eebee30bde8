package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestRivalProposalsThatAReleaseLeftOpenMergeOrClose(t *testing.T) {
	t.Parallel()
	c := up(t, setup{binary: testenv.Release(t, releases[0]), policy: "board: {quorum: {3: 1, 4: 1}}"})
	integrator := c.seat("integrator")
	seat := func(name string, number int) drive.Proposal {
		members := []args{{"name": name, "address": fmt.Sprintf("0x%040d", number)}}
		for _, member := range c.board {
			members = append(members, args{"name": member.Name, "address": member.Address})
		}
		return c.proposePolicy(args{"board": args{"members": members}})
	}
	auditor, counsel, otherAuditor := seat("auditor", 1), seat("counsel", 2), seat("auditor", 3)
	firstPlan, secondPlan := integrator.propose("vto_update", plan("first")), integrator.propose("vto_update", plan("second"))
	c.stop()
	c.Path = newProgram(t).Path
	c.start()

	approve := func(proposal drive.Proposal) []string {
		return []string{"board", "vote", proposal.ID, "approve", "--key-file", c.board[0].KeyFile, "--yes"}
	}
	for _, proposal := range []drive.Proposal{auditor, counsel, firstPlan} {
		require.Contains(t, c.run(approve(proposal)...), "The proposal is approved")
		integrator.await("proposal_get", proposal.ID, "executed")
	}
	require.Contains(t, c.fails(1, approve(otherAuditor)...), "another change has altered board.members.auditor")
	require.Contains(t, c.fails(1, approve(secondPlan)...), "is stale")
	require.Contains(t, c.run("board", "list", "--key-file", c.board[0].KeyFile), "No proposals")
	require.Regexp(t, `"name":"auditor".*"name":"counsel"`, string(integrator.call("policy_get", nil).Result))
	require.Contains(t, c.run("verify"), "2 policy changes")
}
