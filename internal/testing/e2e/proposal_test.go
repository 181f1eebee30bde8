package e2e

import (
	"encoding/json/v2"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func (c *company) proposalWorkflow(id string) string { return c.workflowID(board.Workflow, id) }

func plan(focus string) args { return args{"vto": args{"core_focus": focus}} }

// requireExecutedOnce waits for a proposal to adopt plan(focus), and checks that it ran once, on two votes.
func (c *company) requireExecutedOnce(id, focus string) {
	c.t.Helper()
	reader := c.seat("critic")
	reader.await("proposal_get", id, "executed")
	require.Contains(c.t, string(reader.call("vto_get", nil).Result), focus)
	var runs, votes int
	for _, record := range c.records(func(r records.Record) bool { return r.ActionDetail.ProposalID == id }) {
		if record.ActionDetail.ToolName == "vto_update" && record.ActionDetail.Decision == records.DecisionApproved {
			runs++
		}
		for _, evidence := range record.ActionDetail.Evidence {
			if evidence.Kind == "vote" {
				votes++
			}
		}
	}
	require.Equal(c.t, []int{1, 2}, []int{runs, votes}, "executions and votes on the record")
}

func TestOfficialClientPassesAProposal(t *testing.T) {
	t.Parallel()
	testenv.NodeTools(t)
	c := up(t, setup{})
	connected := decode[struct {
		Servers map[string]args `json:"mcpServers"`
	}](t, []byte(c.run("connect", "--seat", "integrator")))
	connected.Servers["bylaw"]["command"] = c.Path // a binary in Go's build folder is named as if installed

	for focus, server := range map[string]args{
		"a café, over HTTP":  {"url": c.MCPURL, "headers": args{"Authorization": "Bearer " + c.seat("integrator").token}},
		"a café, over stdio": connected.Servers["bylaw"],
	} {
		config, err := json.Marshal(args{
			"server": server, "bridgeURL": c.BridgeURL, "vto": plan(focus)["vto"],
			"keyFiles": []string{c.board[2].KeyFile, c.board[0].KeyFile},
		})
		require.NoError(t, err)
		out, err := testenv.NodeScript(t, "testdata/agent.mjs", string(config)).Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			t.Log(string(exit.Stderr))
		}
		require.NoError(t, err, focus)
		c.requireExecutedOnce(strings.TrimSpace(string(out)), focus)
	}

	// An auditor has only the export and the pinned keys.
	auditor, export := newProgram(t), c.run("export")+"\n"
	keys := auditor.write("keys.json", c.run("keys"))
	auditor.run("verify", auditor.write("ledger.jsonl", export), "--keys", keys)
	changed := strings.Replace(export, `"tool_name":"vto_update"`, `"tool_name":"vto_updatf"`, 1)
	require.NotEqual(t, export, changed)
	require.Contains(t, auditor.fails(1, "verify", auditor.write("changed.jsonl", changed), "--keys", keys), "record")
}

func TestProposalLifecycles(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	integrator, temporal := c.seat("integrator"), c.temporal()
	file := func(focus string) (drive.Proposal, string) {
		proposal := integrator.propose("vto_update", plan(focus))
		c.awaitIdle(c.proposalWorkflow(proposal.ID))
		return proposal, c.proposalWorkflow(proposal.ID)
	}
	signal := func(workflowID string, payload any) {
		require.NoError(t, temporal.SignalWorkflow(t.Context(), workflowID, "", board.SignalVote, payload))
		c.awaitIdle(workflowID)
	}

	t.Log("a raw signal counts by its signature alone")
	proposal, workflowID := file("signalled")
	outsider, err := drive.NewMember(c.Dir, "outsider")
	require.NoError(t, err)
	approval := func(by drive.Member, signed string) args {
		return args{"proposal_id": proposal.ID, "vote": "approve", "signature": by.Sign(proposal.VoteMessages[signed])}
	}
	c.vote(0, proposal, "approve")
	forgeries := []any{approval(outsider, "approve"), approval(c.board[1], "reject"), args{"member": "treasurer", "vote": "approve"}, "approve", nil}
	for _, forgery := range forgeries {
		signal(workflowID, forgery)
	}
	integrator.await("proposal_get", proposal.ID, "pending")
	require.Len(t, c.records(func(r records.Record) bool {
		return r.ActionDetail.ProposalID == proposal.ID && r.Outcome != records.OutcomeSuccess && r.Outcome != records.OutcomeEscalated
	}), len(forgeries))
	signal(workflowID, decode[args](t, []byte(c.run("board", "vote", proposal.ID, "approve", "--key-file", c.board[1].KeyFile, "--print"))))
	c.requireExecutedOnce(proposal.ID, "signalled")
	c.finish(workflowID, "signalled")

	t.Log("a workflow terminated between the votes")
	proposal, workflowID = file("terminated")
	c.vote(0, proposal, "approve")
	require.NoError(t, temporal.TerminateWorkflow(t.Context(), workflowID, "", "by hand"))
	c.vote(1, proposal, "approve")
	c.requireExecutedOnce(proposal.ID, "terminated")
	c.finish(workflowID, "restarted")

	t.Log("a pause holds an approved proposal")
	proposal, workflowID = file("held")
	c.run("board", "pause", "--key-file", c.board[0].KeyFile, "--yes")
	c.approve(proposal.ID)
	eventually(t, func() error {
		status := string(integrator.call("workflow_status", args{"id": proposal.ID}).Result)
		return unless(strings.Contains(status, "held"), status)
	})
	require.NotContains(t, string(integrator.call("vto_get", nil).Result), "held")
	c.run("board", "resume", "--key-file", c.board[0].KeyFile, "--yes")
	c.requireExecutedOnce(proposal.ID, "held")
	c.finish(workflowID, "held")

	t.Log("rejected")
	proposal, workflowID = file("rejected")
	c.vote(0, proposal, "reject")
	c.run("board", "vote", proposal.ID, "reject", "--key-file", c.board[1].KeyFile, "--yes")
	c.finish(workflowID, "rejected")
	integrator.await("proposal_get", proposal.ID, "rejected")
	var signalled []string
	for _, event := range c.history(workflowID) {
		if received := event.GetWorkflowExecutionSignaledEventAttributes(); received != nil {
			signalled = append(signalled, received.GetSignalName()+" "+decode[args](t, received.GetInput().GetPayloads()[0].GetData())["vote"].(string))
		}
		require.NotContains(t, event.String(), "core_focus", "an agent's text is in the history")
	}
	require.Equal(t, []string{"vote reject", "vote reject"}, signalled)
}

func TestSweepRestartsAWorkflowThatNothingWakes(t *testing.T) {
	t.Parallel()
	c := up(t, setup{policy: "proposals: {ttl: 3s}"})
	integrator, temporal := c.seat("integrator"), c.temporal()
	undisturbed, terminated := integrator.propose("vto_update", plan("one")), integrator.propose("vto_update", plan("two"))
	c.awaitIdle(c.proposalWorkflow(terminated.ID))
	require.NoError(t, temporal.TerminateWorkflow(t.Context(), c.proposalWorkflow(terminated.ID), "", "by hand"))

	c.finish(c.proposalWorkflow(undisturbed.ID), "expired")
	var state string
	eventually(t, func() error {
		return temporal.GetWorkflow(t.Context(), c.proposalWorkflow(terminated.ID), "").Get(t.Context(), &state)
	})
	require.Equal(t, "expired", state)
}
