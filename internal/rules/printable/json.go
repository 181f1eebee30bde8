package printable

import (
	"encoding/json/jsontext"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"
)

// stringLine matches a line of indented JSON whose value is a string: its indent, any name, and the value.
var stringLine = regexp.MustCompile(`^( *)("(?:[^"\\]|\\.)*": )?("(?:[^"\\]|\\.)*"),?\n?$`)

// JSON is Block for a JSON value, which it indents. A string of several lines, such
// as a file, is shown as those lines, each behind a bar. It returns "" for what is not JSON.
func JSON(prefix string, value jsontext.Value) string {
	value = value.Clone()
	if value.Indent(jsontext.WithIndent("  ")) != nil {
		return ""
	}
	var shown strings.Builder
	for line := range strings.Lines(string(value)) {
		var parts []string
		var text []byte
		if strings.Contains(line, `\n`) {
			parts = stringLine.FindStringSubmatch(line)
		}
		if parts != nil {
			text, _ = jsontext.AppendUnquote(nil, parts[3]) // Indent has read it
		}
		if strings.Contains(string(text), "\n") {
			writeText(&shown, prefix+parts[1], Line(parts[2]), string(text))
		} else {
			shown.WriteString(Block(prefix, line))
		}
	}
	return shown.String()
}

// writeText leaves tabs as they are, and says in words how the lines end, so that nothing is lost.
func writeText(shown *strings.Builder, indent, name, text string) {
	count, notes := strings.Count(text, "\n"), ""
	if strings.Count(text, "\r\n") == count {
		text, notes = strings.ReplaceAll(text, "\r\n", "\n"), ", with CRLF"
	}
	if !strings.HasSuffix(text, "\n") {
		count, notes = count+1, notes+", the last not ended"
	}
	fmt.Fprintf(shown, "%s%s(lines of text: %d%s)\n", indent, name, count, notes)
	shown.WriteString(Block(indent+"  | ", text))
}

// JSONLine returns compact JSON with each hidden character as an escape, which leaves its value as it is.
func JSONLine(value jsontext.Value) string {
	var shown strings.Builder
	for _, r := range string(value) {
		if !Hidden(r) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}
