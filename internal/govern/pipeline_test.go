package govern_test

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

type Args = apptest.Args

func TestMain(m *testing.M) { testenv.Main(m) }

func newCompany(t *testing.T, policy string) *apptest.Company {
	t.Parallel()
	return apptest.New(t, apptest.Options{Policy: policy})
}

func issueCount(c *apptest.Company) int {
	count, err := work.Issues.Count(c.View().Tx)
	require.NoError(c.T, err)
	return count
}

func TestEveryCallIsRecordedWithoutItsText(t *testing.T) {
	c := newCompany(t, "")
	const secret = "a-confidential-title"
	for _, call := range []struct {
		token, tool, arguments, agent string
		code                          govern.Code
	}{
		{c.Token("growth"), "issue_create", `{"title":"` + secret + `","idempotency_key":"k"}`, "seat:growth", ""},
		{c.Token("board"), "issue_list", `{}`, "seat:board", ""},
		{"", "issue_list", `{"seat_token":"` + c.Token("critic") + `"}`, "seat:critic", ""},
		{"", "issue_list", `{}`, "anonymous:caller", govern.Unauthenticated},
		{c.Token("growth"), "no_such_tool", `{}`, "seat:growth", govern.NotFound},
		{c.Token("growth"), "issue_create", `{"title":"no key"}`, "seat:growth", govern.Invalid},
		{c.Token("growth"), "issue_create", `{"title":"a","Title":"b","idempotency_key":"j"}`, "seat:growth", govern.Invalid},
		{c.Token("growth"), "issue_create", `{"title":"a","title":"b","idempotency_key":"j"}`, "seat:growth", govern.Invalid},
		{c.Token("growth"), "issue_update", `{"id":"` + secret + `","idempotency_key":"j"}`, "seat:growth", govern.NotFound},
		{c.Token("growth"), "vto_update", `{"even":"malformed"}`, "seat:growth", govern.Forbidden},
		{c.Token("integrator"), "vto_update", `{"vto":{"a":"` + secret + `"},"idempotency_key":"j"}`, "seat:integrator", govern.ProposalRequired},
	} {
		hungUp, cancel := context.WithCancel(t.Context())
		cancel()
		answer := c.Engine.Call(hungUp, call.token, c.Engine.Parse(call.tool, []byte(call.arguments)))
		trail := c.Records()
		record := trail[len(trail)-1]
		require.Equal(t, record.SequenceNumber, answer.AuditID, call.arguments)
		require.Equal(t, "urn:bylaw:"+call.agent, record.AgentID)
		require.Equal(t, call.tool, record.ActionDetail.ToolName)
		if call.code == "" {
			require.NoError(t, answer.Err())
			require.Equal(t, records.OutcomeSuccess, record.Outcome)
		} else {
			apptest.RequireRefusal(t, call.code, answer.Err())
			require.Equal(t, []string{string(call.code)}, record.DenyReasons)
		}
	}
	var leaks int
	require.NoError(t, c.Pool.QueryRow(t.Context(), `select count(*) from ledger where strpos(ledger::text, $1) > 0`, secret).Scan(&leaks))
	require.Zero(t, leaks)
}

func TestAnyTextInAnyPlaceLeavesACanonicalRecord(t *testing.T) {
	c := newCompany(t, "")
	token := c.Token("growth")
	awkward := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x00", "\u2028", "<&>", "\xff", `\`, strings.Repeat("é", 70_000)}))
	literal := rapid.OneOf(
		rapid.Map(awkward, func(s string) string { text, _ := jsontext.AppendQuote(nil, s); return string(text) }),
		rapid.SampledFrom([]string{`"\ud800"`, "\"\xff\"", `1e100`, `9007199254740993`, `null`, `{"aa":1e100,"b":1}`, `"k"`}))
	rapid.Check(t, func(rt *rapid.T) {
		tool := rapid.OneOf(rapid.SampledFrom([]string{"issue_create", "issue_list", "proposal_create", "proposal_get"}), awkward).Draw(rt, "tool")
		name := rapid.OneOf(rapid.SampledFrom([]string{`"title"`, `"id"`, `"owner"`, `"cursor"`, `"tool"`, `"proposal_id"`}), literal).Draw(rt, "name")
		arguments := fmt.Sprintf(`{%s:%s,"idempotency_key":%s}`, name, literal.Draw(rt, "value"), literal.Draw(rt, "key"))
		answer := c.Engine.Call(t.Context(), token, c.Engine.Parse(tool, []byte(arguments)))
		require.NotZero(rt, answer.AuditID)
		require.True(rt, answer.Refusal == nil || answer.Refusal.Code != govern.Internal)
		require.True(rt, jsontext.Value(answer.Envelope()).IsValid())
	})
	require.NoError(t, ledger.Scan(t.Context(), c.Pool, 0, 1<<62, func(stored ledger.Stored) error {
		canonical := jsontext.Value(stored.Record).Clone()
		require.NoError(t, canonical.Canonicalize())
		require.Equal(t, string(stored.Record), string(canonical))
		return nil
	}))
	require.NotEmpty(t, c.Records())
}

func TestTheClassIsTheHigherOfRequestedAndComputed(t *testing.T) {
	for computed := range 5 {
		t.Run(fmt.Sprint("computed ", computed), func(t *testing.T) {
			c := newCompany(t, fmt.Sprintf("tools: {issue_create: {class: %d}}", computed))
			for requested := range 5 {
				arguments := Args{"title": fmt.Sprint("asked for ", requested), "requested_class": requested}
				want, before := max(computed, requested), issueCount(c)
				if want < 2 {
					require.Equal(t, want, c.Try("growth", "issue_create", arguments).Class)
					continue
				}
				refusal := c.Refused(govern.ProposalRequired, "growth", "issue_create", arguments)
				require.Equal(t, want, refusal.SuggestedClass)
				require.Equal(t, before, issueCount(c))

				var draft Args
				text, err := json.Marshal(refusal.DraftProposal)
				require.NoError(t, errors.Join(err, json.Unmarshal(text, &draft)))
				proposal := apptest.Call[board.View](c, "growth", "proposal_create", draft)
				require.Equal(t, want, proposal.Class)
				require.Equal(t, lifecycle.ProposalExecuted, c.Approve(proposal.ID).State)
				require.Equal(t, before+1, issueCount(c))
			}
		})
	}
}

func TestARuleThatErrorsRefusesTheCall(t *testing.T) {
	c := newCompany(t, `tools: {issue_create: {facts: [source_ref], raise: [{when: 'facts.source_ref.startsWith("legal/")', class: 2}]}}`)
	require.NoError(t, c.Try("growth", "issue_create", Args{"title": "a", "source_ref": "crm/1"}).Err())
	c.Refused(govern.ProposalRequired, "growth", "issue_create", Args{"title": "a", "source_ref": "legal/1"})
	c.Refused(govern.Forbidden, "growth", "issue_create", Args{"title": "a"})
}

func TestAKeyReplaysTheFirstResultAlsoWhenCopiesRace(t *testing.T) {
	c := newCompany(t, "")
	replicas := []*apptest.Company{c, c.Replica()}
	answers := make([]govern.Answer, 32)
	var copies sync.WaitGroup
	for i := range answers {
		copies.Go(func() {
			answers[i] = replicas[i%2].Try("growth", "issue_create", Args{"title": "once", "idempotency_key": "k"})
		})
	}
	copies.Wait()
	decisions := map[string]int{}
	for _, answer := range answers {
		require.Equal(t, answers[0].Result, answer.Result)
		decisions[answer.Decision]++
	}
	require.Equal(t, map[string]int{"allowed": 1, "replayed": 31}, decisions)
	require.Equal(t, 1, issueCount(c))

	conflict := c.Refused(govern.IdempotencyConflict, "growth", "issue_create", Args{"title": "other", "idempotency_key": "k"})
	require.Equal(t, answers[0].Result, conflict.OriginalResult)
	require.Equal(t, "allowed", c.Try("critic", "issue_create", Args{"title": "once", "idempotency_key": "k"}).Decision, "keys belong to the caller")

	c.Refused(govern.Invalid, "growth", "issue_create", Args{"title": "a", "owner": "nobody", "idempotency_key": "unused"})
	require.Equal(t, "allowed", c.Try("growth", "issue_create", Args{"title": "b", "idempotency_key": "unused"}).Decision, "a refusal uses no key up")
}

func TestAPauseStopsAllButReadsAndIssuesOnEveryReplica(t *testing.T) {
	c := newCompany(t, "")
	replica := c.Replica()
	issue := apptest.Call[work.Issue](replica, "growth", "issue_create", Args{"title": "a"})
	solve := Args{"id": issue.ID, "state": "solved", "idempotency_key": "solve"}
	require.NoError(t, replica.Try("growth", "issue_update", solve).Err())

	c.SetPaused(true)
	replica.Refused(govern.Paused, "growth", "issue_update", Args{"id": issue.ID, "state": "open"})
	replica.Refused(govern.Paused, "integrator", "vto_update", Args{"vto": Args{"a": 1}})
	replica.Refused(govern.Paused, "integrator", "proposal_create", Args{"tool": "vto_update", "arguments": Args{"vto": Args{"a": 1}}, "title": "a"})
	require.NoError(t, replica.Try("growth", "issue_list", nil).Err())
	require.NoError(t, replica.Try("growth", "issue_create", Args{"title": "why are we paused?"}).Err())
	require.True(t, replica.Try("growth", "issue_update", solve).Replayed(), "a retry learns that its call ran")

	c.SetPaused(false)
	require.NoError(t, replica.Try("growth", "issue_update", Args{"id": issue.ID, "state": "open"}).Err())
}

func TestAPolicyThatWasChangedBehindTheLedgerDoesNotLoad(t *testing.T) {
	c := newCompany(t, "")
	_, err := c.Pool.Exec(t.Context(), `alter table policies disable trigger append_only;
		update policies set document = replace(document, '"class":3', '"class":0')`)
	require.NoError(t, err)
	_, err = app.Open(t.Context(), c.Config)
	require.ErrorContains(t, err, "changed outside bylaw")
}

func TestALongPolicyIsSpreadOverRecords(t *testing.T) {
	var seats strings.Builder
	for i := range 150 {
		fmt.Fprintf(&seats, "  seat%d: {description: '%s'}\n", i, strings.Repeat(`é"\`, 150))
	}
	c := newCompany(t, "seats:\n"+seats.String())
	var text strings.Builder
	for _, record := range c.Records() {
		if part, err := authority.Find[authority.PolicyPart](record); part != nil && err == nil {
			text.WriteString(part.Text)
		}
	}
	require.Greater(t, text.Len(), 2*records.MaxRecordSize)
	require.Equal(t, string(c.View().Policy.JSON), text.String())
}

func TestAFaultOrAPanicIsRecordedAndChangesNothing(t *testing.T) {
	c := newCompany(t, "tools: {test__crash: {seats: [all], class: 0}}")
	c.Engine.Register(govern.Define(govern.Spec{Name: "test__crash"}, func(call *govern.Call, _ govern.NoInput) (any, error) {
		_, _ = work.OpenIssue(call, work.NewIssue{Title: "half done"})
		panic("a bug")
	}))
	answer := c.Try("growth", "test__crash", nil)
	apptest.RequireRefusal(t, govern.Internal, answer.Err())
	require.Equal(t, records.OutcomeFailure, c.Records()[answer.AuditID].Outcome)
	require.Zero(t, issueCount(c))
}

func TestNothingRunsIfItsRecordCannotBeWritten(t *testing.T) {
	c := newCompany(t, "")
	_, err := c.Pool.Exec(t.Context(), `create trigger full_disk before insert on ledger execute function refuse_write()`)
	require.NoError(t, err)
	c.Refused(govern.Busy, "growth", "issue_create", Args{"title": "a"})
	c.Refused(govern.Busy, "growth", "issue_list", nil)
	require.Zero(t, issueCount(c))
}

func TestAFloodOfStrangersIsRecordedAsACount(t *testing.T) {
	c := newCompany(t, "")
	const flood = 1000
	var callers sync.WaitGroup
	for range flood {
		callers.Go(func() { c.TryWith("not a token", "issue_list", nil) })
	}
	callers.Wait()
	stopped, cancel := context.WithTimeout(t.Context(), time.Nanosecond)
	defer cancel()
	require.NoError(t, c.Engine.Run(stopped))

	var own, counted int64
	for _, record := range c.Records() {
		if count, _ := authority.Find[govern.CallCount](record); count != nil {
			counted += count.Unauthenticated
		} else if record.AgentID == authority.Anonymous.URN() {
			own++
		}
	}
	require.Positive(t, counted)
	require.EqualValues(t, flood, own+counted)
}
