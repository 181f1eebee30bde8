package console

import (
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

// Whatever the functions here are given, they escape.

// line shows someone else's text, with each hidden character spelled out.
func line(text string) template.HTML { return reveal(text, false) }

// lines is line for text whose line breaks stay.
func lines(text string) template.HTML { return reveal(text, true) }

// shows reports whether HTML holds anything.
func shows(html template.HTML) bool { return html != "" && html != line("") }

func reveal(text string, inBlock bool) template.HTML {
	var html strings.Builder
	html.WriteString("<bdi>")
	done := 0
	for at, r := range text {
		if at < done || !printable.Deceives(text, at, inBlock) {
			continue
		}
		run := len(text[at:]) - len(strings.TrimLeft(text[at:], string(r)))
		fmt.Fprintf(&html, "%s<mark>U+%04X", template.HTMLEscapeString(text[done:at]), r)
		if times := run / utf8.RuneLen(r); times > 1 {
			fmt.Fprintf(&html, " ×%d", times)
		}
		html.WriteString("</mark>")
		done = at + run
	}
	return template.HTML(html.String() + template.HTMLEscapeString(text[done:]) + "</bdi>")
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
