package hiring_test

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func (f fixture) verdict(named args) hiring.Verdict {
	return apptest.Call[hiring.Verdict](f.Company, "critic", "card_verify", named)
}

func TestTheBoardCertifiesOneCardForSomeSkillsAndSomeTime(t *testing.T) {
	t.Parallel()
	f, stranger := start(t, nil), newSigner()
	agent := serve(t, agents.Echo, stranger, certifier)
	uncertified := func(job args) { t.Helper(); f.Refused(govern.NotCertified, "delivery", "gateway_delegate", job) }
	uncertified(agent.job(nil))
	uncertified(serve(t, agents.Echo, maker, nil).job(nil))
	uncertified(serve(t, agents.Echo, maker, stranger).job(nil))
	require.Empty(t, f.verdict(args{"url": agent.URL}).Name, "a stranger's words are not passed on")

	certify := args{"url": agent.URL, "keys": []any{maker.Public}, "skills": []string{"echo"}, "expires_at": f.in(time.Hour)}
	f.Refused(govern.Invalid, "integrator", "card_certify", certify)
	certify["keys"] = []any{stranger.Public}
	f.Refused(govern.ProposalRequired, "integrator", "card_certify", certify)
	bare := serve(t, agents.Echo, stranger, nil)
	certify["url"] = bare.URL + card.WellKnownPath
	apptest.Pass[any](f.Company, "integrator", "card_certify", certify)
	verdict := f.verdict(args{"card": bare.Card.JSON})
	require.True(t, verdict.Valid)
	require.Equal(t, []string{"echo"}, verdict.Certifications[0].Skills)
	require.Equal(t, lifecycle.HireSettled, f.run(f.hire(bare, args{"url": nil, "card": bare.Card.JSON}).ID).State)

	uncertified(bare.job(args{"skill": "research"}))
	changed := agents.Echo
	changed.Description = "Something else."
	uncertified(bare.job(args{"url": nil, "card": must(changed.Card(bare.URL, stranger, nil)).JSON}))
	waiting := f.hire(bare, args{"expires_at": f.in(3 * time.Hour)})
	f.Advance(time.Hour)
	uncertified(bare.job(nil))
	require.Equal(t, lifecycle.HireCancelled, f.run(waiting.ID).State)
	require.Len(t, bare.got("SendMessage"), 1)

	var refused int
	for page := (hiring.Receipts{}); ; {
		page = apptest.Call[hiring.Receipts](f.Company, "critic", "receipt_list", args{"limit": 4, "cursor": page.NextCursor})
		refused += strings.Count(string(must(json.Marshal(page))), "NOT_CERTIFIED")
		if page.NextCursor == "" {
			break
		}
	}
	require.Equal(t, 6, refused)
}

func TestACardThatChangesWhileTheBoardVotesIsNotCertified(t *testing.T) {
	t.Parallel()
	f, agent := start(t, nil), serve(t, agents.Echo, maker, nil)
	proposal := f.Propose("integrator", "card_certify", args{"url": agent.URL, "keys": []any{maker.Public}, "skills": []string{"echo"}, "expires_at": f.in(time.Hour)})
	require.Contains(t, string(proposal.SignedContext), agent.URL+"/a2a")
	agent.intercept = func(w http.ResponseWriter, _ *http.Request, _ string) bool {
		_, _ = w.Write(must(agents.Echo.Card(agent.URL+"/moved", maker, nil)).JSON)
		return true
	}
	proposal = f.Approve(proposal.ID)
	require.Equal(t, []string{string(lifecycle.ProposalFailed), "PROPOSAL_MISMATCH"}, []string{string(proposal.State), proposal.Error.Code})
}

func TestOnlyListedHostsAreContacted(t *testing.T) {
	t.Parallel()
	f, agent, redirecting := start(t, nil), certified(t, agents.Echo), certified(t, agents.Echo)
	unlisted := strings.Replace(agent.URL, "127.0.0.1", "localhost", 1) // the same server, under a name that the policy lacks
	f.Refused(govern.Forbidden, "critic", "card_verify", args{"url": unlisted})
	f.Refused(govern.Forbidden, "delivery", "gateway_delegate", agent.job(args{"url": nil, "card": must(agents.Echo.Card(unlisted, maker, certifier)).JSON}))
	redirecting.intercept = func(w http.ResponseWriter, r *http.Request, _ string) bool {
		http.Redirect(w, r, unlisted+card.WellKnownPath, http.StatusFound)
		return true
	}
	require.Contains(t, f.Refused(govern.Invalid, "critic", "card_verify", args{"url": redirecting.URL}).Reason, "302")
	f.Refused(govern.Invalid, "critic", "card_verify", args{"url": "agent.example"})
	f.Refused(govern.Invalid, "critic", "card_verify", args{})

	waiting := f.hire(agent, args{"url": nil, "card": agent.Card.JSON})
	apptest.Pass[any](f.Company, "integrator", "policy_update", args{"policy": args{"hiring": args{"hosts": []string{}}}})
	require.Equal(t, lifecycle.HireCancelled, f.run(waiting.ID).State)
	require.Empty(t, agent.calls)
}

func TestTheJavaScriptSDKVerifiesOurCards(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	base := strings.TrimSuffix(f.MCPURL(), "/mcp")
	paths := []string{base, card.WellKnownPath}
	for _, face := range []string{"testing", "audit", "research", "engineering"} {
		require.Equal(t, []string{"the card is not signed"}, f.verdict(args{
			"card": apptest.Call[hiring.OwnCard](f.Company, "critic", "card_build", args{"face": face}).Card,
		}).Errors)
		own := apptest.Call[hiring.OwnCard](f.Company, "integrator", "card_sign", args{"face": face})
		require.True(t, f.verdict(args{"url": base + own.Path}).Valid)
		paths = append(paths, own.Path)
	}
	require.Contains(t, f.Refused(govern.Invalid, "critic", "card_build", args{"face": "sales"}).Reason, "audit, engineering")

	script := testenv.NodeScript(t, "testdata/verify.mjs", paths...)
	script.Stderr = t.Output()
	var want strings.Builder
	for _, name := range []string{"Testing", "Testing", "Audit", "Research", "Engineering"} {
		want.WriteString(name + " agent RS256: valid; changed: invalid\n")
	}
	require.Equal(t, want.String(), string(must(script.Output())))
}

func TestHiringAnAgentServedByTheJavaScriptSDK(t *testing.T) {
	t.Parallel()
	for _, binding := range []string{"JSONRPC", "HTTP+JSON"} {
		script := testenv.NodeScript(t, "testdata/agent.mjs", binding)
		script.Stderr = t.Output()
		out := must(script.StdoutPipe())
		require.NoError(t, script.Start())
		t.Cleanup(func() { _ = script.Wait() }) // the end of the test kills it
		var agent struct {
			URL string         `json:"url"`
			Key jsontext.Value `json:"key"`
		}
		require.NoError(t, json.Unmarshal(must(bufio.NewReader(out).ReadBytes('\n')), &agent))

		f := start(t, nil)
		apptest.Pass[any](f.Company, "integrator", "card_certify", args{"url": agent.URL, "keys": []any{agent.Key}, "skills": []string{"shout"}, "expires_at": f.in(time.Hour)})
		done := f.run(f.hire(&outsider{URL: agent.URL}, args{"skill": "shout", "task": "café"}).ID)
		require.Equal(t, lifecycle.HireSettled, done.State, done.Note)
		require.Equal(t, "CAFÉ", done.Deliverable.Parts[0].Text)
	}
}
