package effects

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

// longestQuote and longestSeries keep a sentence to a line or two.
const (
	longestQuote  = 120
	longestSeries = 8
)

var straightQuotes = strings.NewReplacer("“", "'", "”", "'")

// quote sets free text apart, so that it cannot pass for bylaw's words.
func quote(text string) string {
	short := fmt.Sprintf("%.*s", longestQuote, text)
	if len(short) < len(text) {
		short += "…"
	}
	return "“" + straightQuotes.Replace(short) + "”"
}

func quoteEach(texts []string) (quoted []string) {
	for _, text := range texts {
		quoted = append(quoted, quote(text))
	}
	return quoted
}

// series writes "a, b and c".
func series(words []string) string {
	switch {
	case len(words) == 0:
		return "none"
	case len(words) == 1:
		return words[0]
	case len(words) > longestSeries:
		return fmt.Sprintf("%s and %d more", strings.Join(words[:longestSeries-1], ", "), len(words)-longestSeries+1)
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func counted(n int64, unit string) string {
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

// span writes a length of time in the largest unit that measures it.
func span(d policy.Duration) string {
	if d == 0 {
		return "no time"
	}
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if d.Std()%unit.length == 0 {
			return counted(int64(d.Std()/unit.length), unit.name)
		}
	}
	return d.String()
}

// without returns what is in some and not in others.
func without[T comparable](some, others []T) []T {
	excluded := make(map[T]bool, len(others))
	for _, other := range others {
		excluded[other] = true
	}
	return slices.DeleteFunc(slices.Clone(some), func(one T) bool { return excluded[one] })
}

// ClassMeaning says what a class asks of a call under a policy, as the end of a sentence about that call.
func ClassMeaning(p *policy.Policy, tool string, class int) string {
	switch {
	case class == 0:
		return "runs at once, with no signature (Class 0)"
	case class == 1 && !policy.MovesMoney(tool):
		return "runs at once, and the board is told (Class 1)"
	}
	return fmt.Sprintf("waits for %s (Class %d)", counted(int64(p.Quorum(class)), "signature"), class)
}

// listed writes a text as it is, and any other value as a policy file has it.
func listed(value jsontext.Value) string {
	if value == nil {
		return ""
	}
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	text, _ := yaml.JSONToYAML(value) // the value is valid JSON
	return strings.TrimSpace(string(text))
}
