package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bylaw/bylaw/internal/drive"
)

// tourPolicy lets the tools that would wait for the board run at once, so that their own work is timed.
const tourPolicy = `
tools: {budget_set: {class: 0}, skill_publish: {class: 0}, vto_update: {class: 0}}
payments: {limits: {USD: [1000000000, 1000000000, 1000000000]}}
`

// timedElsewhere are the tools that need an outside agent, which the hire scenario has, or that read the whole ledger.
var timedElsewhere = []string{"card_certify", "gateway_delegate", "hire_get", "verify_chain", "receipt_list"}

// tour calls every tool in the order that a company would, and times each call.
type tour struct {
	ctx     context.Context
	company *company
	connect func(*company, context.Context, string) (dialer, error)
	// size is the length of each free text.
	size    int
	agents  map[string]*drive.Client
	timings timings
	// err is the first failure, after which calls do nothing.
	err error
}

// reply is whatever a later call needs from an earlier one's result.
type reply struct {
	ID     string         `json:"id"`
	Issuer string         `json:"issuer_public_key"`
	Bundle jsontext.Value `json:"bundle"`
	Card   jsontext.Value `json:"card"`
	Child  struct {
		SealedHash string `json:"sealed_hash"`
	} `json:"child_artifact"`
}

type args = drive.Args

func newTour(ctx context.Context, c *company, size int, connect func(*company, context.Context, string) (dialer, error)) *tour {
	return &tour{ctx: ctx, company: c, connect: connect, size: size, agents: map[string]*drive.Client{}, timings: timings{}}
}

func (t *tour) agent(seat string) *drive.Client {
	if t.agents[seat] == nil && t.err == nil {
		var dial dialer
		if dial, t.err = t.connect(t.company, t.ctx, seat); t.err == nil {
			t.agents[seat], t.err = dial()
		}
	}
	return t.agents[seat]
}

func (t *tour) call(seat, tool string, arguments args) (result reply) {
	agent := t.agent(seat)
	if t.err != nil {
		return result
	}
	arguments["idempotency_key"] = newKey()
	var envelope drive.Envelope
	t.err = t.timings.time(tool, func() (err error) { envelope, err = agent.Call(t.ctx, tool, arguments); return err })
	switch {
	case t.err != nil:
	case envelope.Error == nil:
		t.err = json.Unmarshal(envelope.Result, &result)
	case tool != "policy_update" || envelope.Error.Code != "PROPOSAL_REQUIRED":
		t.err = fmt.Errorf("%s: %w", tool, envelope.Error)
	}
	return result
}

// text returns a new text that does not compress.
func (t *tour) text() string {
	var text strings.Builder
	for text.Len() < t.size {
		text.WriteString(rand.Text()[:7] + " é ")
	}
	return text.String()
}

func (t *tour) round() {
	t.work()
	t.pay()
	t.govern()
	t.attest()
	// A page of one, so that both companies answer with as much.
	for _, tool := range []string{
		"rock_list", "scorecard_get", "issue_list", "todo_list", "handoff_list", "skill_list", "budget_list", "counterparty_list",
		"payment_list", "proposal_list", "forum_list", "delegation_list", "get_chain_events", "get_receipts",
	} {
		t.call("delivery", tool, args{"limit": 1})
	}
	for _, tool := range []string{"get_context", "vto_get", "policy_get", "get_server_info", "get_portal_state", "list_claims", "init_chain"} {
		t.call("delivery", tool, args{})
	}
}

func (t *tour) work() {
	const lead = "integrator"
	name := newKey()
	t.call(lead, "vto_update", args{"vto": args{"core_focus": t.text()}})
	t.call(lead, "rock_update", args{"id": t.call(lead, "rock_create", args{"title": name, "description": t.text()}).ID, "state": "done"})
	t.call(lead, "todo_update", args{"id": t.call(lead, "todo_create", args{"title": name, "description": t.text()}).ID, "state": "done"})
	t.call(lead, "issue_update", args{"id": t.call(lead, "issue_create", args{"title": name, "description": t.text()}).ID, "state": "solved"})
	t.call(lead, "metric_define", args{"name": name, "owner": lead, "target": 10, "direction": "at_least"})
	t.call(lead, "metric_report", args{"metric": name, "value": 12})
	t.call(lead, "skill_get", args{"id": t.call(lead, "skill_publish", args{"name": strings.ToLower(name), "body": t.text()}).ID})
	t.call(lead, "forum_post", args{"title": name, "body": t.text()})

	handoff := func() string {
		return t.call(lead, "handoff_create", args{"to_seat": "growth", "title": name, "description": t.text(), "due_at": time.Now().AddDate(0, 0, 7)}).ID
	}
	accepted := handoff()
	t.call("growth", "handoff_accept", args{"id": accepted})
	t.call(lead, "workflow_status", args{"id": accepted})
	t.call("growth", "handoff_complete", args{"id": accepted, "deliverable_refs": args{"report": "crm/1"}})
	t.call("growth", "handoff_decline", args{"id": handoff()})
	t.call(lead, "handoff_cancel", args{"id": handoff()})
}

func (t *tour) pay() {
	const seat = "finance"
	budget := t.call(seat, "budget_set", args{"name": newKey(), "amount": "1000", "currency": "USD"}).ID
	payee := t.call(seat, "counterparty_create", args{"name": newKey(), "details": args{"note": t.text()}}).ID
	t.call(seat, "counterparty_update", args{"id": payee, "details": args{"note": t.text()}})
	intent := t.call(seat, "payment_intent_create", args{"counterparty_id": payee, "budget_id": budget, "amount": "12.34", "currency": "USD"}).ID
	t.call(seat, "payment_intent_execute", args{"id": intent})
	t.call(seat, "payment_intent_cancel", args{"id": intent})
}

func (t *tour) govern() {
	const lead = "integrator"
	t.call(lead, "policy_update", args{"policy": args{"charter": t.text()}})
	proposal := t.call(lead, "proposal_create", args{
		"tool": "vto_update", "arguments": args{"vto": args{"core_focus": t.text()}}, "title": "A plan", "requested_class": 3,
	}).ID
	t.call("critic", "proposal_comment", args{"id": proposal, "body": "Why now?"})
	t.call(lead, "proposal_get", args{"id": proposal})
	t.call(lead, "proposal_withdraw", args{"id": proposal})

	t.call(lead, "card_build", args{"face": "research"})
	t.call(lead, "card_verify", args{"card": t.call(lead, "card_sign", args{"face": "research"}).Card})
}

func (t *tour) attest() {
	const seat = "delivery"
	content := strings.Repeat("Ship what was agreed. ", 400)
	attested := t.call(seat, "attest_subject", args{"subject_content": content, "subject_metadata": args{}, "claims": args{"identity.org": "Delivery"}})
	t.call(seat, "measure_integrity", args{"subject_content": content, "subject_metadata": args{}})
	t.call(seat, "measure_behavior", args{})
	t.call(seat, "request_claim", args{"claim_id": "identity.org"})
	delegate := func() reply {
		return t.call(seat, "delegate_to_subagent", args{"delegation_purpose": "Run the tests", "requested_ttl_seconds": 600})
	}
	t.call(seat, "delegation_revoke", args{"id": delegate().ID, "reason": "Done"})
	child := delegate()
	t.call(seat, "revoke_artifact", args{"sealed_hash": child.Child.SealedHash, "agent": child.ID, "reason": "Done"})
	t.call(seat, "create_checkpoint", args{})
	t.call(seat, "verify_bundle_offline", args{"bundle": t.call(seat, "generate_evidence_bundle", args{}).Bundle, "pinned_public_key": attested.Issuer})
}

// checkCoverage fails if the server has a tool that nothing times.
func (t *tour) checkCoverage() error {
	var listed struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	anyone, err := t.company.bench.closeLater(drive.HTTP(t.company.MCPURL, ""))
	if err == nil {
		err = anyone.Request(t.ctx, "tools/list", nil, &listed)
	}
	for _, tool := range listed.Tools {
		if t.timings[tool.Name] == nil && !slices.Contains(timedElsewhere, tool.Name) {
			err = cmp.Or(err, fmt.Errorf("the tour does not call %s", tool.Name))
		}
	}
	return err
}
