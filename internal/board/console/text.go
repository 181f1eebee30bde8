package console

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// This file makes all the HTML that no template does. Whatever it is given, it escapes.

// line shows someone else's text, with each hidden character spelled out.
func line(text string) template.HTML { return reveal(text, false) }

// lines is line for text whose line breaks stay.
func lines(text string) template.HTML { return reveal(text, true) }

func reveal(text string, keepBreaks bool) template.HTML {
	hidden := func(r rune) bool { return printable.Hidden(r) && (r != '\n' || !keepBreaks) }
	var html strings.Builder
	html.WriteString("<bdi>")
	for {
		at := strings.IndexFunc(text, hidden)
		if at < 0 {
			return template.HTML(html.String() + template.HTMLEscapeString(text) + "</bdi>")
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		rest := strings.TrimLeft(text[at:], string(r))
		fmt.Fprintf(&html, "%s<mark>U+%04X", template.HTMLEscapeString(text[:at]), r)
		if times := (len(text) - at - len(rest)) / size; times > 1 {
			fmt.Fprintf(&html, " ×%d", times)
		}
		html.WriteString("</mark>")
		text = rest
	}
}

// headline shows a sentence, with each value as text.
func headline(sentence govern.Sentence) template.HTML {
	var html template.HTML
	for _, span := range sentence {
		html += template.HTML(template.HTMLEscapeString(span.Words))
		if span.Quoted {
			html += "<q>" + line(span.Value) + "</q>"
		} else if span.Value != "" {
			html += line(span.Value)
		}
	}
	return html
}

func sentence(format string, values ...any) template.HTML {
	return headline(govern.Say(format, values...))
}

// tree shows JSON as nested lists of names and values, leaving nothing out.
func tree(value []byte) (template.HTML, error) {
	var html strings.Builder
	err := writeTree(&html, jsontext.NewDecoder(bytes.NewReader(value)))
	return template.HTML(html.String()), err
}

// treeOf is tree for a value that has yet to be encoded.
func treeOf(value any) (template.HTML, error) {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	return tree(text)
}

func writeTree(html *strings.Builder, in *jsontext.Decoder) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	switch kind := token.Kind(); {
	case kind == '{' && in.PeekKind() == '}', kind == '[' && in.PeekKind() == ']':
		html.WriteString(map[jsontext.Kind]string{'{': "<code>{}</code>", '[': "<code>[]</code>"}[kind])
	case kind == '{':
		html.WriteString(`<dl class="tree">`)
		for err == nil && in.PeekKind() != '}' {
			if token, err = in.ReadToken(); err == nil {
				html.WriteString("<dt>" + string(line(token.String())) + "</dt><dd>")
				err = writeTree(html, in)
				html.WriteString("</dd>")
			}
		}
		html.WriteString("</dl>")
	case kind == '[':
		html.WriteString(`<ol class="tree">`)
		for err == nil && in.PeekKind() != ']' {
			html.WriteString("<li>")
			err = writeTree(html, in)
			html.WriteString("</li>")
		}
		html.WriteString("</ol>")
	case kind == '"' && token.String() == "":
		html.WriteString(`<code>""</code>`)
		return nil
	case kind == '"':
		html.WriteString(`<span class="text">` + string(lines(token.String())) + "</span>")
		return nil
	default:
		html.WriteString("<code>" + template.HTMLEscapeString(token.String()) + "</code>")
		return nil
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

// when is a moment that the script words as "in 3 hours" or "2 days ago".
func when(at time.Time) template.HTML { return timeElement(at, "relative") }

// clock is a moment that the script puts in the reader's time zone.
func clock(at time.Time) template.HTML { return timeElement(at, "clock") }

func timeElement(at time.Time, style string) template.HTML {
	at = at.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s" data-style="%s">%s</time>`, at.Format(time.RFC3339), style, at.Format("2 Jan 2006 15:04 UTC")))
}

// tones says how a state should strike the reader. Any other is neutral.
var tones = map[string]string{}

func init() {
	for tone, states := range map[string]string{
		"good": "executed approved settled delivered completed success done on_track on_target active pinned",
		"wait": "pending awaiting_cosign objection_window sending held escalated changed drift_detected",
		"bad":  "failed failure timeout denied unknown rejected objected overdue off_track off_target quarantined terminated revoked",
	} {
		for state := range strings.FieldsSeq(states) {
			tones[state] = tone
		}
	}
}

func badge(state string) template.HTML {
	return template.HTML(fmt.Sprintf(`<span class="badge %s">%s</span>`, tones[strings.ToLower(state)], line(label(state))))
}

// label turns a name such as objection_window into words.
func label(name string) string {
	words := strings.ToLower(strings.ReplaceAll(name, "_", " "))
	_, first := utf8.DecodeRuneInString(words)
	return strings.ToUpper(words[:first]) + words[first:]
}

// who names an agent for a person.
func who(agent authority.Agent) string {
	switch {
	case agent.Delegation != "":
		return "a sub-agent of " + agent.Name
	case agent == authority.OAuth:
		return "a visitor to the sign-in page"
	case agent.Kind == authority.KindSystem:
		return "bylaw (" + agent.Name + ")"
	case agent.Kind == authority.KindMember:
		return agent.Name + " (board)"
	case agent.Kind == authority.KindAnonymous:
		return "an unknown caller"
	}
	return agent.Name
}

func amount(value money.Amount) string { return printable.GroupDigits(value.String()) }

func count(value any) string { return printable.GroupDigits(fmt.Sprint(value)) }

func number(value float64) string {
	if size := math.Abs(value); size >= 1e15 || size < 1e-6 {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return printable.GroupDigits(strconv.FormatFloat(value, 'f', -1, 64))
}
