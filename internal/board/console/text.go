package console

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"html/template"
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

// shows reports whether HTML holds anything.
func shows(html template.HTML) bool { return html != "" && html != line("") }

// A longer text is folded after this much.
const unfoldedLines, unfoldedBytes = 12, 900

// splitFold returns the part of a text that is always shown, and the rest if that is worth folding.
func splitFold(text string) (head, rest string) {
	end := 0
	for range unfoldedLines {
		end += strings.IndexByte(text[end:], '\n') + 1
	}
	if end > unfoldedBytes || strings.Count(text, "\n") < unfoldedLines {
		end = min(len(text), unfoldedBytes)
		for end < len(text) && (!utf8.RuneStart(text[end]) || text[end] == '\n') {
			end++
		}
	}
	if len(text)-end < unfoldedBytes/2 && strings.Count(text[end:], "\n") < unfoldedLines/2 {
		return text, ""
	}
	return text[:end], text[end:]
}

// folded is lines for a text of any length.
func folded(text string) template.HTML {
	return foldWith(text, func(part string) template.HTML { return `<span class="text">` + lines(part) + "</span>" })
}

// foldWith says how much is folded, and whether hidden characters are among it.
func foldWith(text string, show func(string) template.HTML) template.HTML {
	head, rest := splitFold(text)
	if rest == "" {
		return show(head)
	}
	shown, summary := show(rest), "Show "+count(utf8.RuneCountInString(rest))+" more characters"
	if breaks := strings.Count(strings.TrimSuffix(rest, "\n"), "\n"); breaks > 0 {
		summary = "Show " + count(breaks+1) + " more lines"
	}
	if strings.Contains(string(shown), "<mark>") {
		summary += ", with <mark>hidden characters</mark>"
	}
	return show(head) + "<details><summary>" + template.HTML(summary) + "</summary>" + shown + "</details>"
}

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

// quoted is a name or a title that an agent chose, in full.
func quoted(text string) template.HTML { return "<q>" + line(text) + "</q>" }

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

func number(value float64) string { return printable.Number(value) }
