package printable

import (
	"slices"
	"strings"
)

// Diff marks what lies between the lines that two texts start and end with.
func Diff(before, after string) string {
	old, next := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	start, end := 0, 0
	for start < min(len(old), len(next)) && old[start] == next[start] {
		start++
	}
	for start+end < min(len(old), len(next)) && old[len(old)-1-end] == next[len(next)-1-end] {
		end++
	}
	return marked(" ", old[:start]) + marked("-", old[start:len(old)-end]) + marked("+", next[start:len(next)-end]) + marked(" ", old[len(old)-end:])
}

func marked(mark string, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return text.String()
}
