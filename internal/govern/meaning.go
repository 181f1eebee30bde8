package govern

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// Meaning is what an action would do, in plain words for a member. It follows
// from the tool and what the board signs, never from the agent's title.
type Meaning struct {
	// Topic is one of agent, money, plan, policy, post and tool.
	Topic    string   `json:"topic"`
	Headline Sentence `json:"headline"`
	Effect   string   `json:"effect,omitzero"`
	// OfItem, if set, is a better headline, once its %s has the name of the item that the action replaces.
	OfItem string `json:"-"`
	// Changes are those to that item, and Warnings what else a member should weigh. The board fills them in.
	Changes  []Change   `json:"changes,omitempty"`
	Warnings []Sentence `json:"warnings,omitempty"`
	// Passages are the parts of the arguments that a member must read.
	Passages []Passage `json:"passages,omitempty"`
	// PassagesSuffice is set if they say all that the arguments do, which then need not be read.
	PassagesSuffice bool `json:"-"`
	// Change is the tool's own type for what the action changes, from which the
	// console shows before and after.
	Change any `json:"-"`
}

// Passage is an agent's text, which may have many lines, under a label of bylaw's.
type Passage struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	// IsDiff is set if its lines start with + or -.
	IsDiff bool `json:"is_diff,omitzero"`
}

// Explain gives the meaning of a call's arguments and signed context. Either may have been removed since.
type Explain func(arguments, context jsontext.Value) Meaning

// Means explains a tool in fixed words. If argument names one, its text fills the headline's %s.
func Means(topic, headline, argument, effect string) Explain {
	return func(arguments, _ jsontext.Value) Meaning {
		var given map[string]jsontext.Value
		var text Quoted
		if argument != "" && json.Unmarshal(arguments, &given) == nil {
			_ = json.Unmarshal(given[argument], &text) // without it, the quotation is empty
		}
		return Meaning{Topic: topic, Headline: Say(headline, text), Effect: effect}
	}
}

// Sentence keeps bylaw's words apart from the values among them, so that each medium can escape those.
type Sentence []Span

// Span is some of bylaw's words, and the value or quotation after them, if any.
type Span struct {
	Words  string `json:"words,omitzero"`
	Value  string `json:"value,omitzero"`
	Quoted bool   `json:"quoted,omitzero"`
}

// Quoted is text that an agent chose.
type Quoted string

// longestQuote keeps a headline to a line or two. The arguments have the whole text.
const longestQuote = 80

// Say fills each %s of bylaw's own words with a value.
func Say(format string, values ...any) (sentence Sentence) {
	for _, value := range values {
		words, rest, found := strings.Cut(format, "%s")
		if !found {
			break
		}
		span := Span{Words: words, Value: fmt.Sprint(value)}
		switch value := value.(type) {
		case money.Amount:
			span.Value = printable.GroupDigits(value.String())
		case Quoted:
			span.Value, span.Quoted = fmt.Sprintf("%.*s", longestQuote, value), true
			if len(span.Value) < len(value) {
				span.Value += "…"
			}
		}
		sentence, format = append(sentence, span), rest
	}
	if format != "" {
		sentence = append(sentence, Span{Words: format})
	}
	return sentence
}

var straightQuotes = strings.NewReplacer("“", "'", "”", "'", `"`, "'")

// String is the sentence as one printable line. Each quotation is in “ and ”, which no value can hold.
func (s Sentence) String() string {
	var line strings.Builder
	for _, span := range s {
		value := straightQuotes.Replace(span.Value)
		if span.Quoted {
			value = "“" + value + "”"
		}
		line.WriteString(span.Words + value)
	}
	return printable.Line(line.String())
}
