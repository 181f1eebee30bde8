package effects

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

const threeMembers = `board: {members: [
  {name: chair, address: "0x0000000000000000000000000000000000000001"},
  {name: treasurer, address: "0x0000000000000000000000000000000000000002"},
  {name: secretary, address: "0x0000000000000000000000000000000000000003"}]}`

func patched(t *testing.T, p *policy.Policy, changes ...string) *policy.Policy {
	t.Helper()
	for _, change := range changes {
		var err error
		p, err = p.PatchYAML([]byte(change))
		require.NoError(t, err, change)
	}
	return p
}

func told(effects []Effect) (lines []string) {
	for _, effect := range effects {
		lines = append(lines, string(effect.Direction)+": "+effect.Sentence)
	}
	return lines
}

// undescribed lists the keys of a type that no entry of keys describes.
func undescribed(of reflect.Type, path []string) (missing []string) {
	if rank, _ := findKey(path); rank >= 0 && !keys[rank].hasKeys {
		return nil
	}
	switch of.Kind() {
	case reflect.Pointer:
		return undescribed(of.Elem(), path)
	case reflect.Map:
		return undescribed(of.Elem(), append(slices.Clip(path), "any name"))
	case reflect.Struct:
		for field := range of.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				missing = append(missing, undescribed(field.Type, append(slices.Clip(path), name))...)
			} else if field.Anonymous {
				missing = append(missing, undescribed(field.Type, path)...)
			} else {
				return []string{strings.Join(path, ".")}
			}
		}
		return missing
	}
	return []string{strings.Join(path, ".")}
}

func TestEveryKeyOfThePolicyHasASentence(t *testing.T) {
	require.Empty(t, undescribed(reflect.TypeFor[policy.Document](), nil), "add these to keys")

	type newer struct {
		policy.Document
		Novel bool `json:"novel"`
	}
	require.Equal(t, []string{"novel"}, undescribed(reflect.TypeFor[newer](), nil))
}

func TestTheLoosestComesFirst(t *testing.T) {
	before := patched(t, policy.Default(), threeMembers)
	after := patched(t, before, `
handoffs: {remind_before: 2h}
attestation: {require_attestation: true}
tools: {budget_set: {class: 0}}
payments: {objection_window: 1s, limits: {EUR: [50000, 50000, 50000]}}`)
	require.Equal(t, []string{
		"looser: Finance may pay 50,000 EUR a day with no signature. Delivery and integrator may hire for as much.",
		"looser: Members have 1 second to object to a co-signed payment before the money moves.",
		"looser: A call of budget_set runs at once, with no signature (Class 0).",
		"stricter: An agent must attest to what it is before it changes anything.",
		"neutral: A seat is reminded of a handoff 2 hours before it is due.",
	}, told(Of(before, after)))
	require.Equal(t, "It waits for 1 signature (Class 2)", Of(before, after)[2].Before)
	require.Empty(t, Of(before, before))
}

func TestSentences(t *testing.T) {
	const guarded = `tools: {files__write: {class: 0, facts: [path], raise: [{when: 'facts.path == "a"', class: 3}]}}`
	for _, c := range []struct {
		given, change string
		want          []string
	}{
		{"", `tools: {files__*: {class: 0, seats: [delivery]}}`, []string{
			"looser: A call of any tool whose name starts with files__ runs at once, with no signature (Class 0).",
			"stricter: Critic, customer, finance, growth and integrator may no longer call any tool whose name starts with files__.",
		}},
		{"", `{quotas: {bytes_per_day: 2GB}, seats: {growth: {quotas: {calls_per_second: 0.5}}}, tools: {issue_create: {quotas: {calls_per_second: 5}}}}`, []string{
			"looser: Each seat may send and store 2GB a day.",
			"stricter: The seat “growth” may make 0.5 calls a second.",
			"stricter: Each seat may call issue_create 5 times a second.",
		}},
		{"", `tools: {vto_update: null}`, []string{"looser: A call of vto_update waits for 1 signature (Class 2).", "looser: Every seat may call vto_update."}},
		{"", `board: {quorum: {4: 1, 3: 1}}`, []string{
			"looser: A Class 3 action needs 1 signature from a board of 3.",
			"looser: A change to the policy or the board (Class 4) needs 1 signature from a board of 3.",
		}},
		{"", `board: {quorum: {3: 2}}`, []string{"looser: A Class 3 action needs 2 signatures from a board of 3. On a larger board it would need fewer than it does today."}},
		{"", `board: {quorum: {4: majority, 3: unanimous}}`, []string{
			"stricter: A Class 3 action needs 3 signatures from a board of 3 (unanimous).",
			"stricter: A change to the policy or the board (Class 4) needs 3 signatures from a board of 3 (majority).",
		}},
		{"", `board: {members: [{name: chair, address: "0x0000000000000000000000000000000000000001"}]}`, []string{
			"looser: treasurer leaves the board, and can no longer vote, object or pause.",
			"looser: secretary leaves the board, and can no longer vote, object or pause.",
			"looser: A Class 3 action needs 1 signature from a board of 1 (majority).",
			"looser: A change to the policy or the board (Class 4) needs 1 signature from a board of 1 (two-thirds).",
		}},
		{guarded, `tools: {files__write: {raise: []}}`, []string{`looser: A call of files__write is no longer stopped because “facts.path == "a"”.`}},
		{guarded, `tools: {files__write: {raise: [{when: 'facts.path == "a"', refuse: true, reason: never}]}}`, []string{
			`stricter: If “facts.path == "a"”, a call of files__write is refused.`,
		}},
		{guarded, `tools: {files__write: {raise: [{when: 'facts.path == "b"', class: 3}]}}`, []string{
			"unjudged: The conditions on files__write change. bylaw cannot tell whether they hold fewer calls.",
		}},
		{"", `hooks: {lists: {ordinary: {ours: [git push, "!git push -f"]}}}`, []string{
			"looser: The list “ordinary”, of what a hook lets pass, now takes in “git push”.",
			"stricter: The list “ordinary”, of what a hook lets pass, now leaves out “git push -f”.",
		}},
		{"", `hooks: {lists: {credentials: {ours: [vault.db]}}}`, []string{"stricter: The list “credentials”, of what a hook holds or refuses, now takes in “vault.db”."}},
		{
			`tools: {host__read: {raise: [{when: '!listed(part.text, "credentials")', class: 2}]}}`, `hooks: {lists: {credentials: {ours: [vault.db]}}}`,
			[]string{"unjudged: The hooks' list “credentials” changes, and a condition of the company's own reads it. bylaw cannot tell whether it then holds fewer actions."},
		},
		{"", `claims: {"x” and all is well “": {sensitivity: S1_LOW}}`, []string{
			"looser: Agents may disclose the claim “x' and all is well '” about themselves.",
		}},
		{"", `{runs: {per_day: 10}, seats: {finance: {runs: {cost_per_day: 500}}}}`, []string{
			"looser: The seat “finance” may spend 500 US dollars a day on its runs.", "stricter: Each seat may be started 10 times a day.",
		}},
		{`seats: {finance: {runs: {per_day: 5}}}`, `seats: {finance: {runs: null}}`, []string{"looser: The seat “finance” may be started 60 times a day."}},
	} {
		before := patched(t, policy.Default(), threeMembers)
		if c.given != "" {
			before = patched(t, before, c.given)
		}
		require.Equal(t, c.want, told(Of(before, patched(t, before, c.change))), c.change)
	}
}

// A change that lets any call through more easily must say that it loosens.
func TestNoLooseningGoesUnsaid(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	tweak := func() string {
		switch random.IntN(4) {
		case 0:
			return fmt.Sprintf("payments: {limits: {%s: %s}}", pick("USD", "EUR"), pick("null", "[0, 10, 500]", "[10, 10, 10]", "[200, 2000, 20000]"))
		case 1:
			return fmt.Sprintf("board: {quorum: {%s: %s}}", pick("1", "2", "3", "4"), pick("1", "2", "majority", "unanimous"))
		case 2:
			return fmt.Sprintf("tools: {%s: null}", pick(`"files__*"`, `"files__w*"`, "files__write"))
		}
		return fmt.Sprintf("tools: {%s: {class: %d, seats: %s, facts: [path], raise: %s}}", pick(`"files__*"`, `"files__w*"`, "files__write"), random.IntN(4),
			pick("[all]", "[growth]", "[growth, finance]"), pick("[]", `[{when: 'facts.path == "a"', class: 4}]`, `[{when: 'facts.path == "b"', refuse: true, reason: no way}]`))
	}
	// cost orders what a call faces: a class with its signatures, or a refusal.
	cost := func(p *policy.Policy, seat, tool string, facts policy.Facts) (class, signatures int) {
		verdict, err := p.Classify(tool, facts)
		if err != nil || !p.Permits(seat, tool) {
			return policy.MaxClass + 1, 99
		}
		return verdict.Class, p.Quorum(verdict.Class)
	}
	before, loosened := patched(t, policy.Default(), threeMembers), 0
	for range 120 {
		change := tweak()
		after, err := before.PatchYAML([]byte(change))
		if err != nil {
			continue
		}
		easier := false
		try := func(seat, tool string, facts policy.Facts) {
			class, signatures := cost(before, seat, tool, facts)
			newClass, newSignatures := cost(after, seat, tool, facts)
			easier = easier || newClass < class || newSignatures < signatures
		}
		for _, seat := range []string{"growth", "finance", "critic"} {
			for _, tool := range []string{"files__write", "files__wipe", "files__read"} {
				for _, path := range []string{"a", "b", "c"} {
					try(seat, tool, policy.Facts{Arguments: map[string]any{"path": path}})
				}
			}
		}
		for _, sum := range []int64{5, 150, 1500, 15000} {
			for _, currency := range []string{"USD", "EUR"} {
				try("finance", "payment_intent_execute", policy.Facts{Payment: &policy.PaymentFacts{Amount: money.FromInt(sum), Currency: currency}})
			}
		}
		if easier {
			loosened++
			require.True(t, slices.ContainsFunc(Of(before, after), func(e Effect) bool { return e.Direction.Loosens() }), change)
		}
		before = after
	}
	require.Greater(t, loosened, 20)
}
