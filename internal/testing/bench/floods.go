package bench

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
)

// runaway is the seat that floods.
const runaway = "growth"

// A flood is one call that a seat repeats as fast as it is answered, whatever the answer.
type flood struct {
	name    string
	callers int
	tool    string
	// arguments is JSON. Each call has its own text in place of every #, and padding in place of ~.
	arguments string
	padding   int
	// prepare, if set, runs first.
	prepare func(context.Context, *flooded) error
}

const largestText = 3_900_000

var floods = []flood{
	{name: "proposals", callers: 4, tool: "proposal_create",
		arguments: `{"idempotency_key":"#","title":"Again","tool":"issue_create","arguments":{"title":"#"}}`},
	{name: "large-proposals", callers: 4, tool: "proposal_create", padding: largestText,
		arguments: `{"idempotency_key":"#","title":"Again","tool":"attest_subject","arguments":{"subject_content":"#~","subject_metadata":{}}}`},
	{name: "bundles", callers: 16, tool: "generate_evidence_bundle", arguments: `{"agent":"delivery"}`, prepare: makeReceipts},
	{name: "large-requests", callers: 64, tool: "issue_create", padding: largestText,
		arguments: `{"idempotency_key":"#","title":"Too long","description":"~"}`},
	{name: "paused", callers: 4, tool: "issue_create", padding: 99_000, arguments: longIssue,
		prepare: func(ctx context.Context, f *flooded) error { return f.setPaused(ctx, true) }},
	{name: "handoffs", callers: 4, tool: "handoff_create",
		arguments: `{"idempotency_key":"#","title":"Again","to_seat":"customer","due_at":"` + time.Now().AddDate(0, 0, 7).Format(time.RFC3339) + `"}`},
	{name: "revoked", callers: 4, tool: "proposal_create",
		arguments: `{"idempotency_key":"#","title":"Again","tool":"attest_subject","arguments":{"subject_content":"#","subject_metadata":{}}}`,
		prepare:   func(ctx context.Context, f *flooded) error { return f.revoke(ctx) }},
	{name: "lists", callers: 16, tool: "issue_list", arguments: `{}`, prepare: raiseLongIssues},
	{name: "expired-token", callers: 4, tool: "get_context", arguments: `{}`, prepare: expireToken},
}

const longIssue = `{"idempotency_key":"#","title":"Again","description":"~"}`

func floodNames() string {
	var names []string
	for _, f := range floods {
		names = append(names, f.name)
	}
	return strings.Join(names, ",")
}

// floodPolicy is the default, but that one seat may make receipts quickly, and the runaway may ask for their bundle.
const floodPolicy = `
seats: {delivery: {quotas: {calls_per_second: 1000000}}}
attestation: {supervisors: [` + runaway + `]}`

func makeReceipts(ctx context.Context, f *flooded) error {
	dial := f.overHTTP(ctx, "delivery")
	client, err := dial()
	if err == nil {
		err = client.Do(ctx, "attest_subject", subject, nil)
	}
	if err != nil {
		return err
	}
	return dial.repeat(ctx, 23_000, measureIntegrity)
}

func raiseLongIssues(ctx context.Context, f *flooded) error {
	client, err := f.agent(ctx, runaway)
	for i := 0; err == nil && i < 60; i++ {
		_, err = mutate(ctx, client, "issue_create", args{"title": fmt.Sprint("Issue ", i), "description": strings.Repeat("x", 99_000)})
	}
	return err
}

func expireToken(ctx context.Context, f *flooded) error {
	token, err := f.Output(ctx, "token", "--seat", runaway, "--ttl", "1s")
	f.token = strings.TrimSpace(token)
	time.Sleep(2 * time.Second)
	return err
}

func (f *flooded) revoke(ctx context.Context) error {
	_, err := member.Order[attest.PortalView](ctx, f.chair, new(attest.Service).RevokeOrder(), runaway, attest.RevokeInput{Clear: true})
	return err
}
