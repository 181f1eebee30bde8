package printable_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/printable"
)

func TestJSONShowsAFileAsItsLines(t *testing.T) {
	given := `{"content":"a {\n\tb\u001b[2J\r\n\n\"path\": \"/x\"\n","edits":["c\r\nd"],"k\n\": \"":1,"path":"C:\\new"}`
	require.Equal(t, `> {
>   "content": (lines of text: 4)
>     | a {
>     | `+"\t"+`b<U+001B>[2J<U+000D>
>     | `+`
>     | "path": "/x"
>   "edits": [
>     (lines of text: 2, with CRLF, the last not ended)
>       | c
>       | d
>   ],
>   "k\n\": \"": 1,
>   "path": "C:\\new"
> }
`, printable.JSON("> ", []byte(given)))
	require.Empty(t, printable.JSON("> ", nil))
}

func TestAJSONLineKeepsItsValueAndSteersNoTerminal(t *testing.T) {
	const value = "{\"a\":\"é\u009b2J\u202e\x7f\U000E0041\"}"
	line := printable.JSONLine([]byte(value))
	require.Equal(t, `{"a":"é\u009b2J\u202e\u007f\udb40\udc41"}`, line)
	require.JSONEq(t, value, line)
}
