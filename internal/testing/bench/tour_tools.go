package bench

import (
	"net/http"
	"strings"
	"time"
)

// tools calls every tool, in the order that a company would.
func (t *tour) tools() {
	agent := t.agent("delivery")
	t.measure("tools/list", func() error { return agent.Request(t.ctx, "tools/list", nil, new(struct{})) })
	t.work()
	t.pay()
	t.govern()
	t.attest()
	t.hire()
	t.upstream()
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
	t.call("sentinel", "forum_read", args{"limit": 1})
	t.call(lead, "memo_list", args{"id": t.call("sentinel", "memo_create", args{"kind": "digest", "title": name, "body": textOf(t.size / 2)}).ID})

	handoff := func() string {
		return t.call(lead, "handoff_create", args{"to_seat": "growth", "title": name, "description": t.text(), "due_at": nextMonth()}).ID
	}
	accepted := handoff()
	t.call("growth", "handoff_accept", args{"id": accepted})
	t.call(lead, "workflow_status", args{"id": accepted})
	t.call("growth", "handoff_complete", args{"id": accepted, "deliverable_refs": args{"report": "crm/1"}})
	t.call(lead, "handoff_update", args{"id": accepted, "comment": "Thank you"})
	t.askAndReport()
	t.call("growth", "handoff_decline", args{"id": handoff()})
	t.call(lead, "handoff_cancel", args{"id": handoff()})
}

func (t *tour) pay() {
	const seat = "finance"
	budget := t.call(seat, "budget_set", args{"name": newKey(), "amount": "1000", "currency": "USD"}).ID
	payee := t.call(seat, "counterparty_create", args{"name": newKey(), "details": args{"note": t.text()}}).ID
	t.call(seat, "counterparty_update", args{"id": payee, "details": args{"note": t.text()}})
	t.call(seat, "income_record", args{"amount": "99", "currency": "USD", "payer": "A customer", "source_ref": newKey()})
	intent := t.call(seat, "payment_intent_create", args{"counterparty_id": payee, "budget_id": budget, "amount": "12.34", "currency": "USD"}).ID
	t.call(seat, "payment_intent_execute", args{"id": intent})
	t.call(seat, "payment_intent_cancel", args{"id": intent})
}

func (t *tour) govern() {
	const lead = "integrator"
	// No policy lets this run at once.
	t.time("policy_update", func() {
		t.refused("PROPOSAL_REQUIRED", t.agent(lead), "policy_update", args{"policy": args{"charter": t.text()}})
	})
	proposal := t.call(lead, "proposal_create", args{
		"tool": "vto_update", "arguments": args{"vto": args{"core_focus": t.text()}}, "title": "A plan", "requested_class": 3,
	}).ID
	t.call("critic", "proposal_comment", args{"id": proposal, "body": "Why now?"})
	t.call(lead, "proposal_get", args{"id": proposal})
	t.call(lead, "proposal_withdraw", args{"id": proposal})
}

func (t *tour) attest() {
	const seat = "delivery"
	attested := t.call(seat, "attest_subject", withSubject(args{"claims": args{"identity.org": "Delivery"}}))
	t.call(seat, "measure_integrity", withSubject(args{}))
	t.call(seat, "measure_behavior", args{})
	t.call(seat, "request_claim", args{"claim_id": "identity.org"})
	delegate := func() reply { return t.call(seat, "delegate_to_subagent", grantFor(time.Hour)) }
	t.call(seat, "delegation_revoke", args{"id": delegate().ID, "reason": "Done"})
	child := delegate()
	t.call(seat, "revoke_artifact", args{"sealed_hash": child.Child.SealedHash, "agent": child.ID, "reason": "Done"})
	t.call(seat, "create_checkpoint", args{})
	t.call(seat, "verify_bundle_offline", args{"bundle": t.call(seat, "generate_evidence_bundle", args{}).Bundle, "pinned_public_key": attested.Issuer})
}

func (t *tour) hire() {
	const lead = "integrator"
	t.call(lead, "card_build", args{"face": "research"})
	t.call(lead, "card_verify", args{"card": t.call(lead, "card_sign", args{"face": "research"}).Card})
	t.call(lead, "card_certify", args{"url": t.echo.url, "keys": []any{t.echo.key}, "skills": []string{"echo"}, "expires_at": nextMonth()})
	hire := t.call(lead, "gateway_delegate", t.echo.task(t.text())).ID
	t.try(func() error { return awaitHire(t.ctx, t.agent(lead), hire) })
	t.call(lead, "hire_get", args{"id": hire})
}

func (t *tour) upstream() {
	// With a key, the gateway also keeps the result.
	t.callUpstream("an upstream tool", args{"text": t.text()})
	t.callUpstream("an upstream tool, with a key", args{"text": t.text(), "idempotency_key": newKey()})
}

func (t *tour) callUpstream(name string, arguments args) {
	t.measure(name, func() error {
		_, err := callUpstream(t.ctx, t.agent("delivery"), governed+"count", arguments)
		return err
	})
}

// payloads is a tour of its own, since the garbage that it leaves would slow the calls after it.
func (t *tour) payloads() {
	for _, p := range payloads {
		t.measure(p.name, func() error { return p.call(t.ctx, t.agent("delivery"), governed) })
	}
}

// besideMCP times the other routes on the agents' port.
func (t *tour) besideMCP() {
	if t.seatKey == "" {
		config := decode[struct {
			Servers map[string]struct {
				Env map[string]string `json:"env"`
			} `json:"mcpServers"`
		}](t, []byte(t.run("connect", "--seat", "growth")))
		t.do("integrator", "card_sign", args{"face": "research"})
		t.seatKey = config.Servers["bylaw"].Env["BYLAW_SEAT_KEY"]
	}
	base := strings.TrimSuffix(t.MCPURL, "/mcp")
	t.fetch("POST /token", http.MethodPost, base+"/token", t.seatKey, http.StatusOK)
	for _, path := range []string{"/.well-known/jwks.json", "/cards/research/.well-known/agent-card.json"} {
		t.fetch("GET "+path, http.MethodGet, base+path, "", http.StatusOK)
	}
}
