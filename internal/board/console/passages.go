package console

import "strings"

// diffLine is one line of a diff, with the style that its mark gives it.
type diffLine struct{ Class, Text string }

var diffClasses = map[byte]string{'-': "before", '+': "after", '@': "soft"}

func diffLines(diff string) (all []diffLine) {
	for text := range strings.Lines(diff) {
		all = append(all, diffLine{diffClasses[text[0]], strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "    ")})
	}
	return all
}
