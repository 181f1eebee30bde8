package policy

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/rules/money"
)

const filesPolicy = `
tools:
  files__*: {seats: [delivery, growth], class: 0}
  files__delete*: {seats: [delivery], class: 3}
  files__write_file:
    seats: [delivery]
    class: 1
    facts: [path, size]
    raise:
      - {when: '!under(facts.path, "/drafts")', class: 2}
      - {when: 'has(facts.size) && facts.size > 1000', class: 3, reason: the file is large}
`

func classifyArguments(p *Policy, tool, arguments string) (Verdict, error) {
	picked, err := p.ArgumentFacts(tool, []byte(arguments))
	if err != nil {
		return Verdict{}, err
	}
	return p.Classify(tool, Facts{Arguments: picked})
}

func TestTheMostSpecificRuleApplies(t *testing.T) {
	p := load(t, filesPolicy)
	for tool, want := range map[string]struct {
		class  int
		growth bool
	}{"files__read": {0, true}, "files__delete_all": {3, false}, "mail__send": {2, true}} {
		verdict, err := p.Classify(tool, Facts{})
		require.NoError(t, err)
		require.Equal(t, want.class, verdict.Class, tool)
		require.Equal(t, want.growth, p.Permits("growth", tool), tool)
		require.False(t, p.Permits(BoardSeat, tool), tool)
		require.False(t, p.Permits("stranger", tool), tool)
		require.False(t, p.Permits(AllSeats, tool), tool)
	}
}

func TestNoPolicyLowersAPolicyChange(t *testing.T) {
	verdict, err := load(t, `tools: {policy_update: null, "*": {class: 0}}`).Classify(UpdateTool, Facts{})
	require.NoError(t, err)
	require.Equal(t, 4, verdict.Class)
}

func TestPathsAreCleanedBeforeTheyAreJudged(t *testing.T) {
	p := load(t, filesPolicy)
	for path, want := range map[string]int{
		"/drafts": 1, "/drafts/a.txt": 1, "//drafts/./a/../b": 1, "/drafts/..b": 1,
		"/drafts/../etc/passwd": 2, "/drafts/..": 2, "drafts/a": 2, "/drafts-old/a": 2, "/Drafts/a": 2, "": 2, "~/drafts": 2,
		`/drafts/..\\..\\a`: 2, `/drafts/a\u0000`: 2,
	} {
		verdict, err := classifyArguments(p, "files__write_file", `{"path":"`+path+`"}`)
		require.NoError(t, err)
		require.Equal(t, want, verdict.Class, path)
	}
}

func TestARuleThatCannotBeAppliedRefuses(t *testing.T) {
	p := load(t, filesPolicy+`
  files__move: {facts: [paths], raise: [{when: 'facts.paths.exists(a, facts.paths.exists(b, a > b))', class: 3}]}
`)
	for arguments, want := range map[string]string{
		`{}`:                                 "no such key: path",
		`{"path":7}`:                         "no such overload",
		`{"path":"/etc","size":"big"}`:       "no such overload",
		`{"Path":"/etc","path":"/drafts/a"}`: "differs only in case",
		`{"path":"` + strings.Repeat("a", MaxFactsSize) + `"}`: "too long",
	} {
		_, err := classifyArguments(p, "files__write_file", arguments)
		require.ErrorContains(t, err, want, "%.60s", arguments)
	}
	_, err := classifyArguments(p, "files__move", `{"paths":[`+strings.Repeat("1,", 5000)+`1]}`)
	require.ErrorContains(t, err, "cost limit")
}

func TestOnlyNamedArgumentsBecomeFacts(t *testing.T) {
	p := load(t, filesPolicy)
	picked, err := p.ArgumentFacts("files__write_file", []byte(`{"content":"secret","path":"/drafts/a","size":1001}`))
	require.NoError(t, err)
	text, err := json.Marshal(Facts{Arguments: picked}, json.Deterministic(true))
	require.NoError(t, err)
	require.Equal(t, `{"arguments":{"path":"/drafts/a","size":1001}}`, string(text))

	var stored Facts
	require.NoError(t, json.Unmarshal(text, &stored))
	verdict, err := p.Classify("files__write_file", stored)
	require.NoError(t, err)
	require.Equal(t, Verdict{3, "the file is large"}, verdict)
}

func payment(amount, currency string, spent ...string) Facts {
	facts := &PaymentFacts{Amount: money.MustParse(amount), Currency: currency}
	for class, sum := range spent {
		facts.Spent[class] = money.MustParse(sum)
	}
	return Facts{Payment: facts}
}

func TestPaymentClasses(t *testing.T) {
	toNewPayee := func(facts Facts) Facts {
		facts.Payment.NewPayee = true
		return facts
	}
	for i, test := range []struct {
		facts Facts
		class int
	}{
		{payment("100", "USD"), 0},
		{payment("100.001", "USD"), 1},
		{payment("1000", "USD"), 1},
		{payment("10000", "USD"), 2},
		{payment("10000.01", "USD"), 3},
		{payment("0.01", "EUR"), 3},
		{payment("40", "USD", "60", "900", "900"), 0},
		{payment("41", "USD", "60", "900", "900"), 1},
		{payment("101", "USD", "60", "900", "900"), 2},
		{toNewPayee(payment("1", "USD")), 1},
		{toNewPayee(payment("1", "USD", "0", "1000", "1000")), 2},
	} {
		verdict, err := Default().Classify("payment_intent_execute", test.facts)
		require.NoError(t, err)
		require.Equal(t, test.class, verdict.Class, "case %d: %s", i, verdict.Reason)
	}
}

func TestSplittingAPaymentDoesNotLowerItsClass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		classOf := func(facts PaymentFacts) int {
			verdict, err := Default().Classify("payment_intent_execute", Facts{Payment: &facts})
			require.NoError(t, err)
			return verdict.Class
		}
		part := PaymentFacts{Currency: "USD", NewPayee: rapid.Bool().Draw(t, "new payee")}
		var paidAt [4]money.Amount
		for _, amount := range rapid.SliceOfN(rapid.Int64Range(1, 3000), 1, 60).Draw(t, "parts") {
			part.Amount = money.FromInt(amount)
			class := classOf(part)
			paidAt[class] = paidAt[class].Add(part.Amount)
			for k := class; k < len(part.Spent); k++ {
				part.Spent[k] = part.Spent[k].Add(part.Amount)
			}
		}
		for class, sum := range paidAt {
			require.LessOrEqual(t, classOf(PaymentFacts{Amount: sum, Currency: "USD"}), class,
				"%s passed at Class %d in parts, but would not as a whole", sum, class)
		}
	})
}

func BenchmarkClassify(b *testing.B) {
	var rules, conditions strings.Builder
	for i := range 100 {
		condition := fmt.Sprintf(`{when: 'under(facts.path, "/folder%d")', class: 2}`, i)
		fmt.Fprintf(&rules, "  server%d__*: {class: 0, facts: [path], raise: [%s]}\n", i, condition)
		fmt.Fprintf(&conditions, "%s, ", condition)
	}
	for name, source := range map[string]string{
		"100 rules":             "tools:\n" + rules.String(),
		"100 conditions on one": "tools:\n  server9__write: {class: 0, facts: [path], raise: [" + conditions.String() + "]}",
	} {
		p, facts := load(b, source), Facts{Arguments: map[string]any{"path": "/folder9/notes.txt"}}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if verdict, err := p.Classify("server9__write", facts); err != nil || verdict.Class != 2 {
					b.Fatal(verdict, err)
				}
			}
		})
	}
}
