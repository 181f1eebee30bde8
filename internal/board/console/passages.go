package console

import (
	"html/template"
	"strings"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/govern"
)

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
	show := func(part string) template.HTML { return `<span class="text">` + lines(part) + "</span>" }
	head, rest := splitFold(text)
	if rest == "" {
		return show(head)
	}
	size := count(utf8.RuneCountInString(rest)) + " more characters"
	if breaks := strings.Count(strings.TrimSuffix(rest, "\n"), "\n"); breaks > 0 {
		size = count(breaks+1) + " more lines"
	}
	return show(head) + fold(size, show(rest))
}

// fold says how much it holds, and whether hidden characters are among it.
func fold(size string, rest template.HTML) template.HTML {
	if rest == "" {
		return ""
	}
	summary := "Show " + line(size)
	if strings.Contains(string(rest), "<mark>") {
		summary += ", with <mark>hidden characters</mark>"
	}
	return "<details><summary>" + summary + "</summary>" + rest + "</details>"
}

var diffClasses = map[byte]string{'-': "before", '+': "after", '@': "soft"}

// passage shows a text or a diff. A diff is folded later than other text, as it is what members come to read.
func passage(p govern.Passage) template.HTML {
	if !p.IsDiff {
		return folded(p.Text)
	}
	const unfoldedDiffLines = 60
	var head, rest strings.Builder
	number := 0
	for text := range strings.Lines(p.Text) {
		into := &head
		if number++; number > unfoldedDiffLines {
			into = &rest
		}
		into.WriteString(`<span class="text ` + diffClasses[text[0]] + `">` + string(lines(text)) + "</span>")
	}
	return template.HTML(head.String()) + fold(count(number-unfoldedDiffLines)+" more lines", template.HTML(rest.String()))
}
