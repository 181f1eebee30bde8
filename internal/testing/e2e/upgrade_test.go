package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// releases are the commits whose stored data every later version must open.
var releases = []string{"26af668"}

func TestACompanyThatAReleaseStoredGoesOn(t *testing.T) {
	t.Parallel()
	for _, commit := range releases {
		t.Run(commit, func(t *testing.T) {
			u := storeCompany(t, testenv.Release(t, commit))
			u.kill()
			u.Path, u.Env = newProgram(t).Path, append(u.Env, "COMPANY_FORUM_PRIVATE_KEY="+forumKey)
			u.start()
			u.requireAccess()
			u.finishOpenWork()
			u.requireAudit()
			u.requireRestore()
		})
	}
}

func TestACommandMigratesAStoppedFolderButNotDatabaseURL(t *testing.T) {
	t.Parallel()
	release := testenv.Release(t, releases[0])
	for _, command := range [][]string{{"export"}, {"backup", "new.zip"}} {
		c := up(t, setup{binary: release})
		c.stop()
		c.Path = testenv.Binary(t)
		c.run(command...)
		c.run("verify")
	}

	cluster := newProgram(t, "DATABASE_URL="+testenv.Database(t))
	old := cluster
	old.Path = release
	old.run("init")
	require.Contains(t, cluster.fails(1, "export"), "run `bylaw migrate`")
}

// upgrade is a company that a release founded, and what its users hold.
type upgrade struct {
	*company
	forum   *badForum
	orders  atomic.Int64 // calls that the upstream server has had
	notices sync.Map     // bodies that the board's webhook has had

	finance, delivery, child agent
	credential               string
	passkey                  drive.Passkey
	keyedIssue               args
	issueID                  string

	halfSigned, approved, policyChange, heldCall, byChild drive.Proposal
	unsigned, signed                                      executedPayment
	hire                                                  hiring.View
	handoffID, postID, grantID                            string
	// running holds the ids of the workflows that the release left open.
	running []string
}

// storeCompany leaves work of every kind open, held by a pause.
func storeCompany(t *testing.T, release string) *upgrade {
	u := &upgrade{}
	var forumSettings []string
	u.forum, forumSettings = startBadForum(t)
	shop := server.NewMCPServer("shop", "1")
	shop.AddTool(protocol.NewTool("order"), func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		u.orders.Add(1)
		return protocol.NewToolResultText("ordered"), nil
	})
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		u.notices.Store(string(body), true)
	}))
	t.Cleanup(webhook.Close)
	u.company = up(t, setup{
		binary: release,
		policy: "payments: {objection_window: 1s}\ntools: {budget_set: {class: 0}}",
		args:   []string{"--sandbox", "--upstreams", upstreamsFile(t, args{"shop": serveTools(t, shop)})},
		// The forum's address without its key keeps a post waiting.
		env: []string{forumSettings[0], "NOTIFY_WEBHOOK_URL=" + webhook.URL, "NOTIFY_WEBHOOK_SECRET=whsec_c2VjcmV0"},
	})
	u.awaitStatus("shop is connected")
	u.write("keys.json", u.run("keys"))
	u.storeAccess()
	u.storeOpenWork()
	u.run("anchor")
	u.write("old.jsonl", u.run("export", "--with-facts"))
	u.run("backup", "old.zip")
	eventually(t, func() error {
		u.running = u.runningWorkflows()
		listed := strings.Join(u.running, " ")
		for _, id := range []string{u.approved.ID, u.signed.ID, u.hire.ID, u.handoffID, u.postID, u.grantID, "attestation-", "notices-"} {
			if !strings.Contains(listed, id) {
				return unless(false, "no workflow runs for "+id)
			}
		}
		return nil
	})
	return u
}

func (u *upgrade) storeAccess() {
	var err error
	u.finance, u.delivery = u.seat("finance"), u.seat("delivery")
	u.credential = decode[struct {
		Servers map[string]struct {
			Env map[string]string `json:"env"`
		} `json:"mcpServers"`
	}](u.t, []byte(u.run("connect", "--seat", "growth"))).Servers["bylaw"].Env["BYLAW_SEAT_KEY"]
	u.keyedIssue = keyed(args{"title": "Stored before the upgrade"})
	u.issueID = decode[item](u.t, u.finance.call("issue_create", u.keyedIssue).Result).ID

	u.passkey, err = drive.NewPasskey()
	require.NoError(u.t, err)
	members := make([]args, len(u.board))
	for i, member := range u.board {
		members[i] = args{"name": member.Name, "address": member.Address}
	}
	members[2]["passkeys"] = []any{u.passkey.Passkey}
	seating := u.proposePolicy(args{"board": args{"members": members}})
	u.approve(seating.ID)
	u.finance.await("proposal_get", seating.ID, "executed")
}

func (c *company) proposePolicy(change args) drive.Proposal {
	file := c.write("change.yaml", jsonText(c.t, change))
	return decode[drive.Proposal](c.t, []byte(c.run("policy", "propose", file, "--key-file", c.board[0].KeyFile, "--json")))
}

func (u *upgrade) storeOpenWork() {
	integrator, finance := u.seat("integrator"), u.finance
	budget := finance.create("budget_set", args{"name": "Operations", "amount": "2000", "currency": "USD"})
	payee := finance.create("counterparty_create", args{"name": "Hosting"})
	pay := func(amount string) executedPayment {
		id := finance.create("payment_intent_create", args{"counterparty_id": payee, "budget_id": budget, "amount": amount, "currency": "USD"})
		return decode[executedPayment](u.t, finance.call("payment_intent_execute", keyed(args{"id": id})).Result)
	}
	u.unsigned, u.signed = pay("200"), pay("300")
	endpoints, err := os.ReadFile(filepath.Join(u.Data(), "endpoints.json"))
	require.NoError(u.t, err)
	echo := decode[struct {
		Agents map[string]string `json:"practice_agents"`
	}](u.t, endpoints).Agents["echo"]
	u.hire = decode[hiring.View](u.t, []byte(u.run("hire", "start", echo, "--skill", "echo", "--task", "A task", "--budget", "Operations", "--cap", "200", "--currency", "USD")))

	u.halfSigned = integrator.propose("vto_update", plan("lasting"))
	u.vote(0, u.halfSigned, "approve")
	u.approved = u.delivery.propose("skill_publish", args{"name": "deploy", "description": "How we deploy.", "body": "Carefully."})
	u.heldCall = u.delivery.propose("shop__order", args{"item": 1})
	u.policyChange = u.proposePolicy(args{"proposals": args{"ttl": "5d"}})
	u.handoffID = finance.create("handoff_create", args{"to_seat": "delivery", "title": "Ship it", "due_at": time.Now().Add(time.Hour)})

	u.delivery.call("attest_subject", subjectArgs("v1", nil))
	grant := decode[attest.Grant](u.t, u.delivery.call("delegate_to_subagent", args{"delegation_purpose": "Write a skill", "requested_ttl_seconds": 1200}).Result)
	u.grantID, u.child = grant.ID, u.bearer(grant.Token)
	u.byChild = u.child.propose("skill_publish", args{"name": "release", "description": "How we release.", "body": "Tag it."})
	u.postID = u.seat("growth").create("forum_post", args{"title": ".", "body": "Hello"})

	u.run("board", "pause", "--key-file", u.board[0].KeyFile)
	u.approve(u.approved.ID)
	u.approve(u.signed.ProposalID)
}

func (c *company) runningWorkflows() (ids []string) {
	listed, err := c.temporal().ListWorkflow(c.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"})
	require.NoError(c.t, err)
	for _, execution := range listed.GetExecutions() {
		ids = append(ids, execution.GetExecution().GetWorkflowId())
	}
	return ids
}

func (u *upgrade) requireAccess() {
	u.finance.refused("PAUSED", "counterparty_create", keyed(args{"name": "Too soon"}))
	u.run("board", "resume", "--key-file", u.board[1].KeyFile)

	replayed := u.finance.call("issue_create", u.keyedIssue)
	require.Equal(u.t, "replayed "+u.issueID, replayed.Policy.Decision+" "+decode[item](u.t, replayed.Result).ID)
	u.child.create("issue_create", args{"title": "Still here"})
	require.False(u.t, decode[attest.Measurement](u.t, u.delivery.call("measure_integrity", subjectArgs("v1", nil)).Result).DriftDetected)
	connected := newProgram(u.t, "BYLAW_URL="+u.MCPURL, "BYLAW_SEAT_KEY="+u.credential)
	require.Contains(u.t, connected.run("call", "issue_list"), u.issueID)

	require.NoError(u.t, u.service.Post(u.t.Context(), "/votes", args{
		"proposal_id": u.halfSigned.ID, "vote": "approve", "assertion": u.passkey.Sign(u.halfSigned.VoteMessages["approve"]),
	}))
	u.requireExecutedOnce(u.halfSigned.ID, "lasting")
}

func (u *upgrade) finishOpenWork() {
	reader := u.seat("board")
	for _, id := range []string{u.unsigned.ProposalID, u.hire.ProposalID, u.heldCall.ID, u.policyChange.ID} {
		u.approve(id)
		reader.await("proposal_get", id, "executed")
	}
	reader.await("proposal_get", u.approved.ID, "executed")
	reader.await("payment_list", u.unsigned.ID, "settled")
	reader.await("payment_list", u.signed.ID, "settled")
	reader.await("hire_get", u.hire.ID, "settled")
	reader.await("forum_list", u.postID, "delivered")
	require.Len(u.t, u.forum.Posts(), 1)
	require.EqualValues(u.t, 1, u.orders.Load())
	u.delivery.call("handoff_complete", keyed(args{"id": u.handoffID, "deliverable_refs": args{"commit": "4f2a9c1"}}))
	u.run("board", "revoke", "delivery", "--key-file", u.board[0].KeyFile)
	reader.await("proposal_get", u.byChild.ID, "withdrawn")

	fresh := u.seat("integrator").propose("vto_update", plan("new"))
	eventually(u.t, func() error {
		told := false
		u.notices.Range(func(body, _ any) bool {
			told = strings.Contains(body.(string), fresh.ID)
			return !told
		})
		return unless(told, "the board has not heard of a new proposal")
	})
	eventually(u.t, func() error {
		running := strings.Join(u.runningWorkflows(), " ") + " "
		for _, id := range u.running {
			if strings.Contains(running, id+" ") {
				return unless(false, id+" has not finished")
			}
		}
		return nil
	})
}

func (u *upgrade) requireAudit() {
	u.run("anchor")
	export := u.run("export", "--with-facts")
	old, err := os.ReadFile(filepath.Join(u.Dir, "old.jsonl"))
	require.NoError(u.t, err)
	require.True(u.t, strings.HasPrefix(export, string(old)+"\n"), "the new export does not go on from the old")
	for _, file := range []string{"old.jsonl", u.write("new.jsonl", export)} {
		report := u.run("verify", file, "--keys", "keys.json")
		require.Contains(u.t, report, "VALID")
		require.NotContains(u.t, report, "no rule for")
	}
	for _, id := range []string{u.signed.ID, u.unsigned.ID, u.hire.ID, u.approved.ID, u.policyChange.ID} {
		require.Contains(u.t, u.run("verify", u.write("proof.json", u.run("prove", id)), "--keys", "keys.json"), "Signed for exactly this action")
	}
	require.Contains(u.t, u.run("report", "payments", "--payee", "hosting", "--csv"), u.signed.ID)
}

func (u *upgrade) requireRestore() {
	u.stop()
	require.NoError(u.t, os.Rename(u.Data(), filepath.Join(u.Dir, "lost")))
	require.Contains(u.t, u.run("restore", "old.zip"), "paused")
	u.start()
	u.run("board", "acknowledge", "--key-file", u.board[0].KeyFile)
	u.run("board", "resume", "--key-file", u.board[0].KeyFile)
	u.vote(1, u.halfSigned, "approve")
	u.requireExecutedOnce(u.halfSigned.ID, "lasting")
	require.Contains(u.t, u.run("verify", "--keys", "keys.json"), "Acknowledged by chair")
}
