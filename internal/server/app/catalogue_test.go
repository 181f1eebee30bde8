package app_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

var update = flag.Bool("update", false, "rewrite docs/tools.md")

func TestMain(m *testing.M) { testenv.Main(m) }

var seats = []string{"integrator", "growth", "delivery", "customer", "finance", "critic", "board"}

// permissions is the default matrix, written out: a letter for each of seats that may call the tools.
var permissions = map[string]string{
	"IGDCFCB": `get_context vto_get rock_list scorecard_get issue_list todo_list handoff_list budget_list counterparty_list
		payment_list proposal_list proposal_get policy_get forum_list skill_list skill_get workflow_status
		get_server_info get_portal_state init_chain verify_chain list_claims get_receipts get_chain_events delegation_list
		card_build card_verify hire_get receipt_list`,
	"IGDCFC-": `issue_create issue_update todo_create todo_update rock_update metric_report handoff_accept handoff_decline
		handoff_complete handoff_update board_ask board_report skill_publish proposal_create proposal_withdraw proposal_comment
		attest_subject measure_behavior measure_integrity revoke_artifact delegation_revoke create_checkpoint
		generate_evidence_bundle verify_bundle_offline request_claim delegate_to_subagent`,
	"-------": `forum_read memo_create memo_list`, // there is no sentinel
	"IGDCF--": `handoff_create handoff_cancel`,
	"IG-C---": `forum_post`,
	"I---F--": `budget_set`,
	"I-D----": `gateway_delegate`,
	"I------": `rock_create metric_define vto_update policy_update card_sign card_certify`,
	"----F--": `income_record counterparty_create counterparty_update payment_intent_create payment_intent_cancel payment_intent_execute`,
}

func TestEveryCellOfThePermissionMatrix(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	rows := map[string]string{}
	for row, tools := range permissions {
		for tool := range strings.FieldsSeq(tools) {
			rows[tool] = row
		}
	}
	for i, seat := range seats {
		view, err := c.Engine.ViewAs(t.Context(), c.Token(seat))
		require.NoError(t, err)
		listed := view.PermittedTools()
		for _, tool := range c.Engine.Tools() {
			require.Contains(t, rows, tool.Name)
			permitted := rows[tool.Name][i] != '-'
			require.Equal(t, permitted, slices.Contains(listed, tool), "%s lists %s", seat, tool.Name)
			// Arguments that no handler would take show that permission is checked first.
			want := map[bool]govern.Code{true: govern.Invalid, false: govern.Forbidden}[permitted]
			require.Equal(t, want, c.Try(seat, tool.Name, apptest.Args{"no_such_argument": 1}).Refusal.Code, "%s calls %s", seat, tool.Name)
		}
	}
}

// schema is as much of JSON Schema as clients agree on.
type schema struct {
	Type        string             `json:"type"`
	Description string             `json:"description"`
	Enum        []jsontext.Value   `json:"enum"`
	Properties  map[string]*schema `json:"properties"`
	Required    []string           `json:"required"`
	Items       *schema            `json:"items"`
}

func TestEverySchemaIsOneThatClientsAccept(t *testing.T) {
	t.Parallel()
	var check func(where string, s *schema)
	check = func(where string, s *schema) {
		require.NotEmpty(t, s.Type, where)
		require.True(t, s.Type != "object" || s.Properties != nil, "%s is an object without properties", where)
		require.True(t, s.Type != "array" || s.Items != nil, "%s is an array without items", where)
		if s.Items != nil {
			check(where+"[]", s.Items)
		}
		for name, property := range s.Properties {
			check(where+"."+name, property)
		}
	}
	for _, tool := range apptest.New(t, apptest.Options{}).Engine.Tools() {
		require.Regexp(t, `^[a-z_]{1,32}$`, tool.Name)
		require.NotEmpty(t, tool.Description, tool.Name)
		var input schema
		require.NoError(t, json.Unmarshal(tool.Schema, &input), "a true schema or a list as type does not decode")
		check(tool.Name, &input)
	}
}

func TestTheToolReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	path := filepath.Join(testenv.ModuleRoot(t), "docs", "tools.md")
	want := toolReference(t, apptest.New(t, apptest.Options{}).Engine.Tools())
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, want == string(got), "docs/tools.md is out of date: run go test ./internal/server/app -update") //nolint:testifylint // the diff is long
}

func toolReference(t *testing.T, tools []*govern.Tool) string {
	var page strings.Builder
	page.WriteString("# Tools\n\nGenerated from the tools' definitions by `go test ./internal/server/app -update`. Seats and classes are the default policy's.\n" +
		"[agents.md](agents.md) has the arguments that all tools share, and the form of an answer. `?` marks an optional argument.\n")
	for _, toolset := range []string{govern.ToolsetCompany, govern.ToolsetAttest, govern.ToolsetHire} {
		fmt.Fprintf(&page, "\n## Toolset `%s`\n", toolset)
		for _, tool := range tools {
			if tool.Toolset != toolset {
				continue
			}
			kind := fmt.Sprintf("Class %d", policy.Default().Tools[tool.Name].Class)
			if tool.Read {
				kind = "Read"
			}
			permitted := slices.DeleteFunc(slices.Clone(seats), func(seat string) bool { return !policy.Default().Permits(seat, tool.Name) })
			who := strings.Replace(strings.Join(permitted, ", "), strings.Join(seats[:6], ", "), "all six seats", 1)
			fmt.Fprintf(&page, "\n### %s\n\n%s\n\n%s; for %s.\n", tool.Name, tool.Description, kind, who)

			var input schema
			require.NoError(t, json.Unmarshal(tool.Schema, &input))
			var common schema
			require.NoError(t, json.Unmarshal(args.Schema(govern.CommonArguments(tool.Spec)), &common))
			maps.DeleteFunc(input.Properties, func(name string, _ *schema) bool { return common.Properties[name] != nil })
			if len(input.Properties) > 0 {
				page.WriteString("\n| Argument | Type | |\n|---|---|---|\n")
				writeArguments(&page, "", &input)
			}
		}
	}
	return page.String()
}

func writeArguments(page *strings.Builder, prefix string, object *schema) {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(object.Properties)), func(name string) bool { return slices.Contains(object.Required, name) })
	for _, name := range slices.Concat(object.Required, optional) {
		property := object.Properties[name]
		if property == nil {
			continue
		}
		kind, mark := property.Type, ""
		if len(property.Enum) > 0 {
			kind = strings.NewReplacer(`" "`, "`, `", `["`, "`", `"]`, "`").Replace(fmt.Sprintf("%s", property.Enum))
		}
		if slices.Contains(optional, name) {
			mark = "?"
		}
		fmt.Fprintf(page, "| `%s%s`%s | %s | %s |\n", prefix, name, mark, kind, strings.ReplaceAll(property.Description, "|", `\|`))
		if writeArguments(page, prefix+name+".", property); property.Items != nil {
			writeArguments(page, prefix+name+"[].", property.Items)
		}
	}
}
