package board

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

const wholePolicy = "all"

type policyGetInput struct {
	Section string `json:"section,omitzero" max:"64" doc:"One top-level key, or all."`
}

type policyResult struct {
	// Digest is always that of the whole policy.
	Digest  string         `json:"digest"`
	Policy  jsontext.Value `json:"policy"`
	Omitted []string       `json:"omitted,omitempty"`
}

var policyGet = govern.Define(govern.Spec{
	Name: "policy_get", Read: true,
	Description: "Get the policy: seats, board, who may call each tool at what class, and limits.",
}, func(c *govern.Call, in policyGetInput) (result policyResult, err error) {
	result = policyResult{Digest: c.Policy.Digest, Policy: c.Policy.JSON}
	if in.Section == wholePolicy || in.Section == "" && len(c.Policy.JSON) <= store.ShortAnswer {
		return result, nil
	}
	var shown sections
	if err := json.Unmarshal(c.Policy.JSON, &shown); err != nil {
		return result, err
	}
	if in.Section == "" {
		result.Omitted, err = shown.omitLong()
	} else if section, found := shown[in.Section]; found {
		shown = sections{in.Section: section}
	} else {
		err = govern.Refuse(govern.Invalid, "section: the policy has no %q", in.Section).
			WithHint("Its sections are %s.", strings.Join(slices.Sorted(maps.Keys(shown)), ", "))
	}
	if err == nil {
		result.Policy, err = json.Marshal(shown, json.Deterministic(true))
	}
	return result, err
})

// sections are the members of a policy, or of its tools.
type sections map[string]jsontext.Value

// omitLong takes out the rules for hooks, and then the longest sections, until the rest is a short answer.
func (s sections) omitLong() (omitted []string, err error) {
	var tools sections
	if err := json.Unmarshal(s["tools"], &tools); err != nil {
		return nil, err
	}
	delete(s, "hooks")
	maps.DeleteFunc(tools, func(name string, _ jsontext.Value) bool { return strings.HasPrefix(name, "host__") })
	if s["tools"], err = json.Marshal(tools, json.Deterministic(true)); err != nil {
		return nil, err
	}
	omitted = []string{"hooks", "tools.host__*"}
	size := 0
	for _, name := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(len(s[a])-len(s[b]), cmp.Compare(a, b)) }) {
		if size += len(s[name]); size > store.ShortAnswer {
			delete(s, name)
			omitted = append(omitted, name)
		}
	}
	return omitted, nil
}
