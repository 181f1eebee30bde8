package attest_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type args = apptest.Args

const (
	active      = lifecycle.PortalActive
	quarantined = lifecycle.PortalQuarantined
	terminated  = lifecycle.PortalTerminated
	alertOnly   = "attestation: {triggers: [ALERT_ONLY, QUARANTINE]}"
)

// fixture is a company whose ledger must verify when the test ends.
type fixture struct{ *apptest.Company }

func start(t *testing.T, policy string) fixture {
	t.Parallel()
	return startWith(t, apptest.Options{Policy: policy})
}

func startWith(t *testing.T, options apptest.Options) fixture {
	f := fixture{apptest.New(t, options)}
	t.Cleanup(func() { require.NotContains(t, f.Verify().String(), "no rule for") })
	return f
}

func subject(content string, more ...args) args {
	all := args{"subject_content": content, "subject_metadata": args{"filename": "agent.md"}}
	for _, some := range more {
		maps.Copy(all, some)
	}
	return all
}

func issue() args { return args{"title": "Something is wrong"} }

func skill(name string) args { return args{"name": name, "body": "Do it well."} }

// agent is a seat or a sub-agent.
type agent struct {
	fixture
	token string
	// id is the seat's name or the delegation's id.
	id string
}

func (f fixture) seat(name string) agent { return agent{f, f.Token(name), name} }

// attested returns a seat that has attested the content v1.
func (f fixture) attested(name string, terms ...args) agent {
	f.T.Helper()
	seat := f.seat(name)
	seat.do("attest_subject", subject("v1", terms...))
	return seat
}

func (f fixture) revoke(id string) {
	f.T.Helper()
	_, err := member.Order[args](f.T.Context(), f.Member("chair"), f.Portals.RevokeOrder(), id, attest.RevokeInput{})
	require.NoError(f.T, err)
}

// heldWakes counts the workflows that wait for a hold to end.
func (f fixture) heldWakes() (count int) {
	require.NoError(f.T, f.Pool.QueryRow(f.T.Context(), `select count(*) from outbox where due_at = 'infinity'`).Scan(&count))
	return count
}

// via returns the same agent, calling another replica.
func (a agent) via(replica *apptest.Company) agent { return agent{fixture{replica}, a.token, a.id} }

func (a agent) try(tool string, arguments args) govern.Answer {
	return a.TryWith(a.token, tool, arguments)
}

func call[Result any](a agent, tool string, arguments args) Result {
	a.T.Helper()
	return apptest.ResultOf[Result](a.T, a.try(tool, arguments))
}

// do makes a call that must succeed, and returns its result's id, if any.
func (a agent) do(tool string, arguments args) string {
	a.T.Helper()
	id, _ := call[args](a, tool, arguments)["id"].(string)
	return id
}

func (a agent) refused(code govern.Code, tool string, arguments args) *govern.Refusal {
	a.T.Helper()
	return apptest.RequireRefusal(a.T, code, a.try(tool, arguments).Err())
}

func (a agent) portal() attest.PortalView {
	a.T.Helper()
	return call[attest.PortalView](a.seat("board"), "get_portal_state", args{"agent": a.id})
}

func (a agent) measure(content string) attest.Measurement {
	a.T.Helper()
	return call[attest.Measurement](a, "measure_integrity", subject(content))
}

func grantOf(scope args) args {
	all := args{"delegation_purpose": "Help", "requested_ttl_seconds": 1800}
	maps.Copy(all, scope)
	return all
}

func (a agent) delegate(scope args) agent {
	a.T.Helper()
	grant := call[attest.Grant](a, "delegate_to_subagent", grantOf(scope))
	return agent{a.fixture, grant.Token, grant.ID}
}

func (a agent) propose(tool string, arguments args) string {
	a.T.Helper()
	return a.do("proposal_create", args{"tool": tool, "arguments": arguments, "title": "Please"})
}

// free has the board approve a new attestation.
func (a agent) free(attestation args) {
	a.T.Helper()
	proposal := a.Approve(a.propose("attest_subject", attestation))
	require.Equal(a.T, lifecycle.ProposalExecuted, proposal.State, "%+v", proposal.Error)
}

// till makes payment intents from a budget that never runs out.
type till struct{ budget, payee string }

func (f fixture) openTill() till {
	budget := apptest.Pass[args](f.Company, "finance", "budget_set", args{"name": "Operations", "amount": "100000000", "currency": "USD"})
	return till{budget["id"].(string), f.seat("finance").do("counterparty_create", args{"name": "Hosting"})}
}

func (t till) intent(amount any) args {
	return args{"counterparty_id": t.payee, "budget_id": t.budget, "amount": amount, "currency": "USD"}
}

func budget(amount any) args { return args{"budget": args{"amount": amount, "currency": "USD"}} }

func (f fixture) recordsOf(tool string) (count int) {
	for _, record := range f.Records() {
		if record.ActionDetail.ToolName == tool {
			count++
		}
	}
	return count
}
