package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

func address(n int) string { return fmt.Sprintf("0x%038dAB", n) }

func boardOf(size int) string {
	text := "board:\n  members:\n"
	for i := range size {
		text += fmt.Sprintf("    - {name: member%d, address: %s}\n", i, address(i))
	}
	return text
}

func load(t testing.TB, source string) *Policy {
	t.Helper()
	p, err := Load([]byte(source))
	require.NoError(t, err)
	return p
}

func TestLoadLaysAFileOverTheDefault(t *testing.T) {
	p := load(t, boardOf(1)+`
proposals: {ttl: 2d}
payments:
  limits:
    EUR: [10, 100.5, "9007199254740993.01"]
    TEST-CREDITS: null
seats:
  legal:
tools:
  # vto_update: {class: 0}
  budget_set: {class: 3}
`)
	require.Equal(t, 48*time.Hour, p.Proposals.TTL.Std())
	require.Equal(t, time.Hour, p.Payments.ObjectionWindow.Std())
	require.Equal(t, "[10.00 100.50 9007199254740993.01]", fmt.Sprint(p.Payments.Limits["EUR"]))
	require.NotContains(t, p.Payments.Limits, "TEST-CREDITS")
	require.Equal(t, Rule{Seats: []string{"finance", "integrator"}, Class: 3}, p.Tools["budget_set"])
	require.True(t, p.Permits("legal", "issue_create"))
	require.False(t, p.Permits("legal", "budget_set"))
	require.Equal(t, canon.Hash(p.JSON), p.Digest)

	member, found := p.MemberByAddress(strings.ToLower(address(0)))
	require.True(t, found)
	require.Equal(t, Member{Name: "member0", Address: address(0)}, member)
}

func TestFilesThatChangeNothing(t *testing.T) {
	for _, source := range []string{"", "\n\n", "# a comment\n", "---\n", "{}", "tools:\n  # none yet\npayments:\n", string(DefaultYAML())} {
		require.Equal(t, Default().Digest, load(t, source).Digest, "%q", source)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := "charter: |\n  Be kind.\n  Be brief.\n" + boardOf(2) + "attestation: {require_attestation: true}\nproposals:\n  ttl: 24h\n"
	want := load(t, clean)
	for name, source := range map[string]string{
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":            "\uFEFF" + clean,
		"markers":        "%YAML 1.2\n---\n" + clean + "...\n",
		"no last break":  strings.TrimSpace(clean),
		"other spelling": strings.NewReplacer("true", "Yes", "24h", "1d").Replace(clean),
	} {
		require.Equal(t, string(want.JSON), string(load(t, source).JSON), name)
	}
}

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	for source, want := range map[string]string{
		"proposals:\n  tll: 1h\n":                          "line 2: proposals.tll: unknown key; the keys here are ttl",
		"\nproposals: {ttl: 72}\n":                         `line 2: proposals.ttl: "72" must be a length of time`,
		"payments:\n  objection_window:\n":                 "line 2: payments.objection_window: has no value",
		"payments:\n  objection_window: null\n":            "line 2: payments.objection_window: must be",
		"payments:\n  limits:\n    USD: [1, 2]\n":          "line 3: payments.limits.USD: must be a list of 3 values",
		"payments:\n  limits:\n    USD: [1, 3, 2]\n":       "must not fall",
		"payments:\n  limits:\n    USD: [1, 2, '1,000']\n": "must be a plain decimal",
		"payments:\n  limits:\n    usd: [1, 2, 3]\n":       "line 3: payments.limits.usd: must be a currency code in capitals",
		"proposals:\u00a0{ttl: 1h}":                        "line 1 has a non-breaking space",
		"proposals:\n\tttl: 1h":                            "line 2 is indented with a tab",
		"board: {members: [{name: a, address: 0x71C7656EC7ab88b098defB751B7401B5f6d8976E}]}": "is mistyped",
		"tools: null":                                               "cannot be removed as a whole",
		"tools:\n  vto_updaet: {class: 4}\n":                        "line 2: tools.vto_updaet: bylaw has no such tool",
		"tools:\n  issue_*: {class: 3}\n":                           "would not apply to issue_create",
		"tools:\n  policy_update: {class: 3}\n":                     "always Class 4",
		"tools:\n  issue_list: {class: 2}\n":                        "stays Class 0",
		"tools:\n  budget_set:\n    seats: [finance, board]\n":      "line 3: tools.budget_set.seats.1: the board seat can only read",
		"tools:\n  a__*: {seats: [board]}\n":                        "the board seat can only read",
		"tools:\n  a__b: {seats: [fnance]}\n":                       `there is no seat "fnance"`,
		"tools:\n  a__b: {class: 5}\n":                              "must be from 0 to 4",
		"tools:\n  a__b:\n    raise: [{when: '1 +', class: 2}]":     "line 3: tools.a__b.raise.0.when: not valid CEL",
		"tools:\n  a__b:\n    raise: [{when: '1', class: 2}]":       "must be true or false",
		"tools:\n  a__b:\n    raise: [{when: facts.x, class: 2}]":   "reads facts.x, which the rule's facts do not list",
		"tools:\n  a__b:\n    raise:\n      - when: !under(a, b)":   "put the text in quotes",
		"seats: {integrator: null}":                                 "must have integrator",
		"seats: {board: {}}":                                        "reserved",
		"charter: a\ncharter: b\n":                                  "line 2",
		"charter: a\n---\ncharter: b\n":                             "one YAML document",
		"\xff\xfec\x00":                                             "save it as UTF-8",
		"- a":                                                       "must be a mapping",
		"charter: " + strings.Repeat("[", 100_000):                  "nested more than 32 levels",
		"hiring: {hosts: ['https://a.example']}":                    "no scheme or path",
		"hiring: {trusted_keys: [{kty: OKP, d: secret}]}":           "trusted_keys.0.d: unknown key",
		"board: {members: [{name: chair}]}":                         "needs an address or a passkey",
		"board: {quorum: {4: 2}}":                                   "would lock the board out",
		"board: {quorum: {4: 0}}":                                   "from 1 up",
		boardOf(2) + "  quorum: 3\n":                                "line 5: board.quorum.1: would lock the board out",
		boardOf(1) + "    - {name: b, address: " + address(0) + "}": "line 4: board.members.1.address: this address already belongs to member0",
	} {
		_, err := Load([]byte(source))
		require.ErrorContains(t, err, want, "%.80q", source)
	}
}

func TestJSONPatchFaults(t *testing.T) {
	p := load(t, boardOf(2))
	for patch, want := range map[string]string{
		`[]`:                                    "a policy change must be a JSON object",
		`{"charter":"a","charter":"b"}`:         "a policy change must be a JSON object",
		`{"proposals":{"tll":"1h"}}`:            "proposals.tll: unknown key",
		`{"proposals":{"ttl":5}}`:               "proposals.ttl: " + errDuration.Error(),
		`{"tools":{"a__b":{"class":"x"}}}`:      "tools.a__b.class: must be a whole number",
		`{"tools":{"a__b":{"klass":1}}}`:        "tools.a__b.klass: unknown key",
		`{"board":{"quorum":{"5":1}}}`:          "board.quorum.5: unknown key",
		`{"board":{"quorum":{"4":"most"}}}`:     "board.quorum.4: " + errThreshold.Error(),
		`{"payments":{"limits":{"USD":["1"]}}}`: "payments.limits.USD: must be a list of 3 values",
		`{"board":{"members":[]}}`:              "board.members: would lock the board out: at least one member must remain",
	} {
		_, err := p.Patch([]byte(patch))
		require.EqualError(t, err, want, patch)
	}
}

func TestQuorum(t *testing.T) {
	for size, want := range map[int][4]int{1: {1, 1, 1, 1}, 2: {1, 1, 2, 2}, 3: {1, 1, 2, 2}, 4: {1, 1, 3, 3}, 5: {1, 1, 3, 4}, 9: {1, 1, 5, 6}} {
		p := load(t, boardOf(size))
		require.Equal(t, want, [4]int{p.Quorum(1), p.Quorum(2), p.Quorum(3), p.Quorum(4)}, "%d members", size)
	}
	require.Equal(t, 1, Default().Quorum(4), "an empty board approves nothing")
	require.Equal(t, 3, load(t, boardOf(3)+"  quorum: {2: 3}\n").Quorum(4), "a higher class never needs fewer")
}

func TestStoredAndPrintedPoliciesReadBack(t *testing.T) {
	p := load(t, boardOf(2)+`
charter: "null"
tools:
  "*": {class: 3}
  files__write_file: {facts: [path], raise: [{when: '!under(facts.path, "/drafts")', class: 2}]}
`)
	stored, err := FromJSON(p.JSON)
	require.NoError(t, err)
	require.Equal(t, p.Document, stored.Document)
	require.Equal(t, p.Digest, stored.Digest)

	for _, p := range []*Policy{p, Default()} {
		printed, err := p.YAML()
		require.NoError(t, err)
		require.Equal(t, string(p.JSON), string(load(t, string(printed)).JSON))
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(boardOf(2) + "tools:\n  a__*: &rule {class: 1, facts: [a], raise: [{when: 'facts.a > 1', class: 2}]}\n  b__*: *rule\n"))
	f.Add([]byte("charter: |\n  text\npayments: {limits: {EUR: [1, 2.5, '3']}}\n"))
	f.Fuzz(func(t *testing.T, source []byte) {
		p, err := Load(source)
		if err != nil {
			return
		}
		printed, err := p.YAML()
		require.NoError(t, err)
		again, err := p.PatchYAML(printed)
		require.NoError(t, err)
		require.Equal(t, string(p.JSON), string(again.JSON))
	})
}
