// Package printable makes agents' text safe for a person to read and judge.
package printable

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Hidden reports whether a character is invisible, steers a terminal or changes
// the direction of text.
func Hidden(r rune) bool {
	return r != ' ' && (!unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector))
}

// Line spells out each hidden character, line breaks too, as in <U+202E>.
func Line(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if Hidden(r) {
			fmt.Fprintf(&shown, "<U+%04X>", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// Deceives reports whether the character at an offset of a text is hidden, and not part of an ordinary
// emoji. In a block of lines, tabs and line ends are ordinary too; a carriage return by itself is not.
func Deceives(text string, at int, inBlock bool) bool {
	r, size := utf8.DecodeRuneInString(text[at:])
	if !Hidden(r) {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at+size:])
	isSymbol := func(r rune) bool {
		return r != utf8.RuneError && r > unicode.MaxLatin1 && unicode.In(r, unicode.So, unicode.Sk)
	}
	switch r {
	case '\t', '\n':
		return !inBlock
	case '\r':
		return !inBlock || after != '\n'
	case '\uFE0F': // shows the symbol before it in colour
		return !isSymbol(before)
	case '\u200D': // joins two symbols into one
		return !isSymbol(after) || !isSymbol(before) && before != '\uFE0F'
	}
	return true
}

// Block is Line for text of several lines, whose tabs stay. Each gets the prefix, so that none can
// pass for the program's own.
func Block(prefix, text string) string {
	var shown strings.Builder
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i := range cells {
			cells[i] = Line(cells[i])
		}
		shown.WriteString(prefix + strings.Join(cells, "\t") + "\n")
	}
	return shown.String()
}

// GroupDigits puts commas between the thousands of a decimal number.
func GroupDigits(decimal string) string {
	end := strings.IndexByte(decimal+".", '.')
	for at := end - 3; at > 0 && decimal[at-1] != '-'; at -= 3 {
		decimal = decimal[:at] + "," + decimal[at:]
	}
	return decimal
}

// Clip cuts a text to at most this many bytes, between two characters, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const mark = "…"
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

// Number spells a measured value for a person, without the noise of binary fractions, as in 0.1 + 0.2.
func Number(value float64) string {
	short := strconv.FormatFloat(value, 'g', 15, 64)
	if size := math.Abs(value); size >= 1e15 || size < 1e-6 {
		return short
	}
	value, _ = strconv.ParseFloat(short, 64) // FormatFloat wrote it
	return GroupDigits(strconv.FormatFloat(value, 'f', -1, 64))
}
