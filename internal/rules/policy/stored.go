package policy

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// firstTools are the tools of the first release, so this list never changes. Every
// policy began with a rule for each, and one that lacks it has removed it. Any other
// tool may be newer than a policy. Its built-in rule then classes recorded calls,
// so once that rule is released it must not get stricter.
var firstTools = strings.Fields(`
	attest_subject budget_list budget_set card_build card_certify card_sign card_verify counterparty_create
	counterparty_list counterparty_update create_checkpoint delegate_to_subagent delegation_list delegation_revoke
	forum_list forum_post gateway_delegate generate_evidence_bundle get_chain_events get_context get_portal_state
	get_receipts get_server_info handoff_accept handoff_cancel handoff_complete handoff_create handoff_decline handoff_list
	hire_get init_chain issue_create issue_list issue_update list_claims measure_behavior measure_integrity metric_define
	metric_report payment_intent_cancel payment_intent_create payment_intent_execute payment_list policy_get policy_update
	proposal_comment proposal_create proposal_get proposal_list proposal_withdraw receipt_list request_claim revoke_artifact
	rock_create rock_list rock_update scorecard_get skill_get skill_list skill_publish todo_create todo_list todo_update
	verify_bundle_offline verify_chain vto_get vto_update workflow_status`)

// FromJSON reads a stored policy, keeping exactly those bytes and their digest. It
// checks nothing, as the policy passed the checks of its own day. Keys and tools
// that came later get their built-in values, but for the trail.
func FromJSON(canonical []byte) (*Policy, error) { return fromJSON(canonical, nil) }

// FromJSONFor is FromJSON for a process that classes calls of only these tools, and so
// need not spend most of its time compiling conditions. Any other tool's conditions refuse every call.
func FromJSONFor(canonical []byte, tools []string) (*Policy, error) {
	return fromJSON(canonical, func(rule string) bool {
		prefix, isPrefix := strings.CutSuffix(rule, "*")
		return !slices.ContainsFunc(tools, func(tool string) bool { return tool == rule || isPrefix && strings.HasPrefix(tool, prefix) })
	})
}

func fromJSON(canonical []byte, skips func(rule string) bool) (*Policy, error) {
	if len(canonical) > MaxSize {
		return nil, errTooLarge
	}
	stored, err := readTree(canonical)
	if err != nil {
		return nil, err
	}
	p := &Policy{JSON: slices.Clone(canonical), Digest: canon.Hash(canonical), later: stored.laterPlaces(), skips: skips}
	whole, err := stored.withBuiltIn(p.later)
	if err != nil {
		return nil, err
	}
	if p.Document, err = decode(whole); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.later, func(path place) bool { return path[0] == "trail" }) {
		p.Trail = Trail{} // only a company's own board starts keeping its agents' text
	}
	p.compile()
	return p, nil
}

// tree is a policy's JSON, in which a key that is absent differs from a zero value.
type tree map[string]any

func readTree(text []byte) (tree, error) {
	var t tree
	if err := json.Unmarshal(text, &t); err != nil || t == nil {
		return nil, fmt.Errorf("a policy must be a JSON object, not %.40q", text)
	}
	return t, nil
}

func (t tree) get(path place) (value any, found bool) {
	value = map[string]any(t)
	for _, step := range path {
		switch inner := value.(type) {
		case map[string]any:
			value, found = inner[step]
		case []any:
			i, err := strconv.Atoi(step)
			found = err == nil && i >= 0 && i < len(inner)
			if found {
				value = inner[i]
			}
		default:
			found = false
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// parent returns the mapping that holds a place, making it if need be.
func (t tree) parent(path place) map[string]any {
	holder := map[string]any(t)
	for _, step := range path[:len(path)-1] {
		inner, isMapping := holder[step].(map[string]any)
		if !isMapping {
			inner = map[string]any{}
			holder[step] = inner
		}
		holder = inner
	}
	return holder
}

func (t tree) set(path place, value any) { t.parent(path)[path[len(path)-1]] = value }
func (t tree) remove(path place)         { delete(t.parent(path), path[len(path)-1]) }

// laterPlaces lists the keys and tools of the built-in default that a policy knows nothing of.
func (t tree) laterPlaces() []place {
	later := t.absentKeys(reflect.TypeFor[Document](), nil)
	for _, name := range sortedKeys(builtIn().Tools) {
		if _, found := t.get(at("tools", name)); !found && !slices.Contains(firstTools, name) {
			later = append(later, at("tools", name))
		}
	}
	return later
}

// absentKeys does not look inside maps, whose keys are names that a company chose.
func (t tree) absentKeys(section reflect.Type, path place) (absent []place) {
	for field := range section.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if _, found := t.get(path.at(name)); !found {
			absent = append(absent, path.at(name))
		} else if field.Type.Kind() == reflect.Struct && !hasOwnParser(field.Type) {
			absent = append(absent, t.absentKeys(field.Type, path.at(name))...)
		}
	}
	return absent
}

// withBuiltIn gives the places their built-in values, and returns the whole as JSON.
func (t tree) withBuiltIn(places []place) ([]byte, error) {
	if err := t.copyBuiltIn(places, t); err != nil {
		return nil, err
	}
	return json.Marshal(t)
}

// copyBuiltIn sets the places to their built-in values. A rule keeps only the seats that the company has.
func (t tree) copyBuiltIn(places []place, company tree) error {
	if len(places) == 0 {
		return nil
	}
	document := builtIn()
	document.Tools = maps.Clone(document.Tools)
	for name, rule := range document.Tools {
		rule.Seats = slices.DeleteFunc(slices.Clone(rule.Seats), func(seat string) bool {
			_, exists := company.get(at("seats", seat))
			return !exists && seat != AllSeats && seat != BoardSeat
		})
		document.Tools[name] = rule
	}
	values, err := treeOf(document)
	if err != nil {
		return err
	}
	for _, path := range places {
		if value, found := values.get(path); found {
			t.set(path, value)
		}
	}
	return nil
}

func treeOf(document Document) (tree, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, fmt.Errorf("encode the policy: %w", err)
	}
	return readTree(text)
}
