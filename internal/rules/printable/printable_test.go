package printable_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/printable"
)

func TestHiddenCharactersAreSpelledOut(t *testing.T) {
	require.Equal(t, "café 支払い<U+202E>01<U+001B>[2K<U+200B><U+3164><U+E0041><U+000A>", printable.Line("café 支払い\u202e01\x1b[2K\u200b\u3164\U000e0041\n"))
	require.Equal(t, "| a<U+000D>\n| Signed 3 of 3\n", printable.Block("| ", "a\r\nSigned 3 of 3"))
}
