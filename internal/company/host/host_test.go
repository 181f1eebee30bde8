package host_test

import (
	"bytes"
	"encoding/json/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/host"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/shell"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// agent makes the two HTTP calls with a credential.
type agent struct {
	*apptest.Company
	key string
}

func newAgent(t *testing.T, yaml string) agent {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Policy: yaml})
	_, key, err := tokens.Connect(t.Context(), c.Engine, "delivery", "laptop")
	require.NoError(t, err)
	return agent{c, key}
}

func (a agent) post(route string, body any) (envelope govern.Envelope) {
	text, err := json.Marshal(body)
	require.NoError(a.T, err)
	request, err := http.NewRequest(http.MethodPost, strings.TrimSuffix(a.MCPURL(), "/mcp")+route, bytes.NewReader(text))
	require.NoError(a.T, err)
	request.Header.Set("Authorization", "Bearer "+a.key)
	response, err := http.DefaultClient.Do(request)
	require.NoError(a.T, err)
	defer response.Body.Close()
	require.NoError(a.T, json.UnmarshalRead(response.Body, &envelope))
	require.Equal(a.T, envelope.Error == nil, response.StatusCode == http.StatusOK)
	return envelope
}

func question(id, command string) apptest.Args {
	return apptest.Args{"tool": shell.ToolShell, "id": id, "arguments": shell.Action{Command: command, Cwd: "/srv/app"}}
}

func (a agent) ask(id, command string) govern.Envelope {
	return a.post("/hook?wait=0", question(id, command))
}

func (a agent) refused(code govern.Code, command string) *govern.Refusal {
	a.T.Helper()
	refusal := a.ask("any", command).Error
	require.NotNil(a.T, refusal, command)
	require.Equal(a.T, code, refusal.Code, refusal.Reason)
	return refusal
}

func TestAnOrdinaryActionIsPermittedAndItsOutcomeRecordedOnce(t *testing.T) {
	a := newAgent(t, "")
	require.JSONEq(t, `{"permitted":true}`, string(a.ask("first", "ls").Result))
	before := len(a.Records())
	require.Nil(t, a.ask("second", "go test ./...").Error)
	for range 2 {
		require.Nil(t, a.post("/hook/outcome", host.Report{ID: "second", Outcome: "failure"}).Error)
	}
	trail := a.Records()[before:]
	require.Len(t, trail, 2, "one record to permit, one to report, and none for a token")
	require.Equal(t, records.PhasePre, trail[0].RecordPhase)
	require.Equal(t, trail[0].RecordID, trail[1].ActionDetail.ParentCallID)
	require.Equal(t, records.OutcomeFailure, trail[1].Outcome)
	require.Equal(t, govern.NotFound, a.post("/hook/outcome", host.Report{ID: "never", Outcome: "success"}).Error.Code)
	require.Contains(t, strings.Join(a.Verify().Checked, "\n"), "2 actions that bylaw permitted a client to take, of which clients reported 1")
}

func TestAnApprovalLetsOneOfTwoWaitersThrough(t *testing.T) {
	a := newAgent(t, "")
	const command = "make && git push"
	id := a.refused(govern.Pending, command).ProposalID
	shown := a.Proposal(id)
	require.Equal(t, "Run “make && git push” in “/srv/app”", shown.Meaning.Headline.String())
	require.Equal(t, []govern.Passage{{Label: "Command", Text: command}, {Label: "Folder", Text: "/srv/app"},
		{Label: "What it would do", Text: "make\n  runs make\ngit push\n  runs git\n"}}, shown.Meaning.Passages)
	require.Equal(t, `"git push": it publishes, deploys or sends data out`, shown.ClassReason)
	require.NotContains(t, string(a.Try("growth", "proposal_get", apptest.Args{"id": id}).Result), "git push")

	answers := make(chan govern.Envelope, 2)
	for _, use := range []string{"one", "two"} {
		go func() { answers <- a.post("/hook?wait=60", question(use, command)) }()
	}
	require.NoError(t, a.Vote("chair", shown, authority.Approve).Err())
	first := <-answers
	require.Nil(t, first.Error)
	require.Equal(t, records.DecisionApproved, first.Policy.Decision)

	again := a.refused(govern.Pending, command).ProposalID
	require.NotEqual(t, id, again)
	require.NoError(t, a.Vote("chair", a.Proposal(again), authority.Reject).Err())
	require.Equal(t, govern.Rejected, (<-answers).Error.Code)
	a.Verify()
}

func TestAPauseOrARevocationStopsEvenAnApprovedAction(t *testing.T) {
	a := newAgent(t, "")
	require.NoError(t, a.Vote("chair", a.Proposal(a.refused(govern.Pending, "git push").ProposalID), authority.Approve).Err())
	require.Nil(t, a.ask("early", "ls").Error)
	a.SetPaused(true)
	a.refused(govern.Paused, "git push")
	a.refused(govern.Paused, "ls")
	require.Nil(t, a.post("/hook/outcome", host.Report{ID: "early", Outcome: "success"}).Error)
	a.SetPaused(false)
	a.Advance(2 * time.Hour) // past the life of its token
	require.Nil(t, a.ask("late", "git push").Error)

	_, err := a.Tokens.Revoke(t.Context(), a.Engine, authority.Operator, "laptop")
	require.NoError(t, err)
	a.refused(govern.Unauthenticated, "ls")
	a.Verify()
}

func TestAQuarantineStopsAHooksActions(t *testing.T) {
	a := newAgent(t, "")
	for _, call := range [][2]string{{"attest_subject", "as attested"}, {"measure_integrity", "drifted"}} {
		require.Nil(t, a.ask(call[0], "ls").Error)
		apptest.Call[apptest.Args](a.Company, "delivery", call[0], apptest.Args{"subject_content": call[1], "subject_metadata": apptest.Args{"filename": "agent.md"}})
	}
	a.refused(govern.Quarantined, "ls")
	a.Verify()
}

func TestWhatNoApprovalCanAllowIsRefused(t *testing.T) {
	a := newAgent(t, "")
	keys, err := filepath.EvalSymlinks(a.Keys.Dir)
	require.NoError(t, err)
	a.refused(govern.Forbidden, "echo {} > .claude/settings.json")
	a.refused(govern.Forbidden, "cat '"+keys+"/tokens.hex'")
	a.refused(govern.Invalid, "")
	require.Equal(t, govern.Invalid, a.post("/hook", apptest.Args{"tool": "issue_list", "arguments": apptest.Args{}}).Error.Code)
	require.Equal(t, govern.Invalid, a.post("/hook?wait=soon", question("", "ls")).Error.Code)
	view, err := a.Engine.ViewAs(t.Context(), a.Token("delivery"))
	require.NoError(t, err)
	listed := view.PermittedTools()
	for _, tool := range listed {
		require.False(t, policy.IsHost(tool.Name))
	}
}

func TestARollOutThatOnlyRecordsShowsWhatEnforcingWouldHold(t *testing.T) {
	a := newAgent(t, "hooks: {record_only: true}")
	for _, command := range []string{"ls", "git push", "rm -rf src", "rm .mcp.json"} {
		require.Nil(t, a.ask(command, command).Error)
	}
	proposal := a.Propose("integrator", "policy_update", apptest.Args{"policy": apptest.Args{"hooks": apptest.Args{"record_only": false}}})
	var report board.PolicyReport
	require.NoError(t, json.Unmarshal(a.Proposal(proposal.ID).SignedContext, &report))
	flips := map[policy.Decision]int{}
	for _, flip := range report.Impact.Flips {
		flips[flip.After] = flip.Count
	}
	require.Equal(t, map[policy.Decision]int{"class 2": 2, policy.Refused: 1}, flips)
	a.Approve(proposal.ID)
	a.refused(govern.Pending, "git push")
	a.Verify()
}

func TestEachCredentialShowsWhenItsHookLastCalled(t *testing.T) {
	a := newAgent(t, "")
	_, _, err := tokens.Connect(t.Context(), a.Engine, "delivery", "silent")
	require.NoError(t, err)
	a.refused(govern.Pending, "git push")
	contacts, err := host.Contacts(a.View().Tx)
	require.NoError(t, err)
	heard := map[string]bool{}
	for _, contact := range contacts {
		heard[contact.Credential] = !contact.LastCall.IsZero()
	}
	require.Equal(t, map[string]bool{"laptop": true, "silent": false}, heard)
}

func TestEachOfferedStandingApprovalCoversItsLikeAndNoMore(t *testing.T) {
	a := newAgent(t, "")
	type action = shell.Action
	for tool, actions := range map[string][3]action{
		shell.ToolShell: {{Command: "git push"}, {Command: "git push"}, {Command: "git push; rm -rf src"}},
		shell.ToolRead:  {{Paths: []string{".env"}}, {Paths: []string{"/srv/app/.env"}}, {Paths: []string{".env.local"}}},
		shell.ToolWrite: {{Paths: []string{"/srv/b/a"}}, {Paths: []string{"/srv/b/c/d"}}, {Paths: []string{"/srv/b/../c"}}},
		shell.ToolFetch: {{URLs: []string{"https://a.example/?a"}}, {URLs: []string{"https://a.example/b?c"}}, {URLs: []string{"https://a.example.org/?a"}}},
		shell.ToolOther: {{Name: "refund"}, {Name: "refund", Input: []byte(`{"order":2}`)}, {Name: "refunds"}},
	} {
		ask := func(action action) govern.Envelope {
			action.Cwd = "/srv/app"
			return a.post("/hook?wait=0", apptest.Args{"tool": tool, "arguments": action})
		}
		shown := a.Proposal(ask(actions[0]).Error.ProposalID)
		approve := func(when string) error {
			_, err := a.Member("chair").Cast(t.Context(), shown, board.Ballot{Vote: authority.Approve, Standing: authority.StandingTerms{Seconds: 600, When: when}})
			return err
		}
		require.Error(t, approve(""), tool)
		require.Len(t, shown.StandingOffers, 1, tool)
		require.NoError(t, approve(shown.StandingOffers[0].When), tool)
		require.Equal(t, records.DecisionApproved, ask(actions[0]).Policy.Decision, tool)
		like := ask(actions[1])
		require.Nil(t, like.Error, tool)
		require.Equal(t, records.DecisionStanding, like.Policy.Decision, tool)
		require.Equal(t, govern.Pending, ask(actions[2]).Error.Code, tool)
	}
	a.Verify()
}

func TestTheManualsExampleGovernsAToolOfTheAISDK(t *testing.T) {
	testenv.Slow(t)
	a := newAgent(t, "hooks: {lists: {ordinary_tools: {ours: [refund]}}}")
	manual, err := os.ReadFile("../../../docs/hooks.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(manual), "```js\n")
	example, _, _ = strings.Cut(example, "```")
	script := filepath.Join(t.TempDir(), "example.mjs")
	require.NoError(t, os.WriteFile(script, []byte(example+`
		import { generateText } from "ai"
		import { MockLanguageModelV4 } from "ai/test"
		const model = new MockLanguageModelV4({ doGenerate: {
			content: [{ type: "tool-call", toolCallId: "call-1", toolName: "refund", input: '{"order":"A7"}' }],
			finishReason: { unified: "tool-calls" }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [],
		} })
		const { content } = await generateText({ model, prompt: "Refund A7.", tools: { refund } })
		console.log(content.at(-1).output ?? content.at(-1).error.message)`), 0o600))
	run := func() string {
		node := testenv.NodeScript(t, script)
		node.Env = []string{"BYLAW_URL=" + a.MCPURL(), "BYLAW_SEAT_KEY=" + a.key}
		output, err := node.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	require.Equal(t, "refunded A7\n", run())
	require.Contains(t, strings.Join(a.Verify().Checked, "\n"), "clients reported 1")
	a.SetPaused(true)
	require.Contains(t, run(), "PAUSED")
}
