package outbox

import (
	"fmt"
	"strings"
)

const (
	// maxChatLines is how many notices a message spells out. A batch's data has them all.
	maxChatLines = 10
	// wholeSpan is more characters than any span has.
	wholeSpan = 1 << 13
)

// chatLine is a line of a message, before any chat's markup. A heading has no link.
type chatLine struct {
	spans      []span
	label, url string
}

// span is bylaw's words or, if quoted, an agent's. Both have been through escapeChat.
type span struct {
	text   string
	quoted bool
}

// chatLines spells out so many of the entries, and cuts each span to a width.
func chatLines(entries []Entry, consoleURL string, shown, width int) []chatLine {
	if len(entries) == 1 {
		return []chatLine{entries[0].chatLine("", width)}
	}
	lines := []chatLine{{spans: []span{{text: fmt.Sprintf("%d notices for the board", len(entries))}}}}
	for _, entry := range interleaveKinds(entries)[:min(len(entries), shown)] {
		lines = append(lines, entry.chatLine("• ", width))
	}
	if more := len(entries) - shown; more > 0 {
		lines = append(lines, chatLine{label: fmt.Sprintf("And %d more", more), url: consoleURL})
	}
	return lines
}

func (e Entry) chatLine(bullet string, width int) chatLine {
	line := chatLine{label: "Open", url: e.URL}
	add := func(text string, quoted bool) {
		if cut := fmt.Sprintf("%.*s", width, text); cut != text {
			text = cut + "…"
		}
		if text != "" {
			line.spans = append(line.spans, span{text, quoted})
		} else if quoted {
			line.spans = append(line.spans, span{text: "“”"})
		}
	}
	add(bullet, false)
	if e.Headline != "" {
		for i, part := range strings.Split(strings.ReplaceAll(e.Headline+": ", "”", "“"), "“") {
			add(part, i%2 == 1)
		}
	}
	add(e.Text+" ", false)
	if e.Quote != "" {
		add(e.Quote, true)
		add(" ", false)
	}
	return line
}

// markup is how a chat spells the parts of a line. Each string is a format.
type markup struct {
	words, quoted *strings.Replacer
	heading       string
	quote         string
	// link gets the address and the label.
	link string
}

var (
	asIs       = strings.NewReplacer()
	ampersands = strings.NewReplacer("&", "&amp;")

	// Chats read no markup inside code, so an agent's text goes there.
	slackMarkup = markup{words: ampersands, quoted: ampersands, heading: "*%s*", quote: "`%s`", link: "<%s|%s>"}
	markdown    = markup{
		words:  strings.NewReplacer(`\`, `\\`, "_", `\_`, "*", `\*`, "~", `\~`, "|", `\|`, "#", `\#`, "&", `\&`),
		quoted: asIs, heading: "**%s**", quote: "`%s`", link: "[%[2]s](%[1]s)",
	}
	plainText = markup{words: asIs, quoted: strings.NewReplacer("“", "'", "”", "'"), heading: "%s", quote: "“%s”", link: "%[2]s: %[1]s"}
)

func (m markup) text(lines []chatLine) string {
	written := make([]string, len(lines))
	for i, line := range lines {
		for _, span := range line.spans {
			if span.quoted {
				written[i] += fmt.Sprintf(m.quote, m.quoted.Replace(span.text))
			} else {
				written[i] += m.words.Replace(span.text)
			}
		}
		if line.url == "" {
			written[i] = fmt.Sprintf(m.heading, written[i])
		} else {
			written[i] += fmt.Sprintf(m.link, line.url, line.label)
		}
	}
	return strings.Join(written, "\n")
}
