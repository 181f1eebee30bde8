package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// wholeByNature are the reads whose one answer cannot be cut: the plan, which an update replaces whole, and signed evidence.
var wholeByNature = map[string]bool{"vto_get": true, "generate_evidence_bundle": true}

func TestNoDefaultAnswerIsLong(t *testing.T) {
	t.Parallel()
	const seat, most = "integrator", 12_500 // bytes: about 4,000 tokens
	c := apptest.New(t, apptest.Options{Policy: `tools: {"*": {seats: [all], class: 0}, vto_update: {class: 0}, skill_publish: {class: 0}, budget_set: {class: 0}}`})
	text := func(length int) string { return strings.Repeat("word 語 ", length/7) }
	do := func(as, tool string, args apptest.Args) string {
		id, _ := apptest.Call[apptest.Args](c, as, tool, args)["id"].(string)
		return id
	}
	wide := apptest.Args{}
	for i := range 400 {
		wide[fmt.Sprint("key", i)] = []int{i, i, i}
	}
	do(seat, "vto_update", apptest.Args{"vto": apptest.Args{"plan": text(30_000), "wide": wide}})
	do(seat, "attest_subject", apptest.Args{"subject_content": "a", "subject_metadata": apptest.Args{}})
	for i := range 12 {
		name := fmt.Sprint(i, text(90))
		do(seat, "issue_create", apptest.Args{"title": text(300), "description": text(50_000), "owner": seat})
		do(seat, "todo_create", apptest.Args{"title": text(200), "description": text(10_000)})
		do(seat, "rock_create", apptest.Args{"title": text(200), "description": text(10_000), "details": wide})
		do(seat, "metric_define", apptest.Args{"name": name, "owner": seat, "target": 1, "direction": "at_least", "description": text(2_000)})
		do(seat, "metric_report", apptest.Args{"metric": fmt.Sprint(0, text(90)), "value": 2, "note": text(500)})
		do(seat, "skill_publish", apptest.Args{"name": name, "description": text(500), "body": "b"})
		do(seat, "forum_post", apptest.Args{"title": text(300), "body": text(50_000)})
		do(seat, "board_ask", apptest.Args{"question": name + text(3_000)})
		do(seat, "measure_integrity", apptest.Args{"subject_content": "a", "subject_metadata": apptest.Args{}})
		do(seat, "delegate_to_subagent", apptest.Args{"delegation_purpose": text(500), "requested_ttl_seconds": 600})
		do(seat, "proposal_create", apptest.Args{"tool": "todo_create", "arguments": apptest.Args{"title": name}, "title": text(300), "rationale": text(5_000)})
		do(seat, "handoff_create", apptest.Args{"to_seat": "growth", "title": text(200), "due_at": "2999-01-01", "description": text(10_000)})
		do("growth", "handoff_update", apptest.Args{"comment": text(4_000), "id": do("growth", "handoff_create", apptest.Args{
			"to_seat": seat, "title": text(200), "due_at": "2999-01-01", "description": text(10_000), "acceptance_criteria": text(10_000), "details": wide,
		})})
		do("finance", "payment_intent_create", apptest.Args{
			"budget_id":       do("finance", "budget_set", apptest.Args{"name": name, "amount": "100", "currency": "USD"}),
			"counterparty_id": do("finance", "counterparty_create", apptest.Args{"name": name, "details": apptest.Args{"note": text(3_000)}}),
			"amount":          "1", "currency": "USD", "memo": text(500),
		})
		_, err := member.Order[work.Handoff](t.Context(), c.Member("chair"), work.TellOrder, seat, work.TellInput{Text: text(4_000)})
		require.NoError(t, err)
	}

	answered := 0
	for _, tool := range c.Engine.OwnTools() {
		if !tool.Read || wholeByNature[tool.Name] {
			continue
		}
		for _, reader := range []string{seat, "finance", "board"} {
			answer := c.Try(reader, tool.Name, nil)
			if answer.Refusal != nil {
				require.Contains(t, []govern.Code{govern.Invalid, govern.Forbidden, govern.NotAttested}, answer.Refusal.Code, tool.Name)
				continue
			}
			answered++
			require.LessOrEqual(t, len(answer.Envelope()), most, "%s, for %s", tool.Name, reader)
		}
	}
	require.Greater(t, answered, 50)
	require.Contains(t, string(c.Try(seat, "get_context", nil).Result), text(4_000), "an instruction is never cut")
}
