package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCostIsReadFromWhatCommandsPrint(t *testing.T) {
	const claude = `{"total_cost_usd":0.00508,"usage":{"input_tokens":1000},"modelUsage":{"m":{"inputTokens":1000,"outputTokens":50,` +
		`"cacheReadInputTokens":400,"cacheCreationInputTokens":0}},"result":"Done.","type":"result"}`
	for _, c := range []struct {
		output, usd string
		tokens      int64
		said        string
	}{
		{claude, "0.00508", 1450, "Done."},
		{`[{"type":"assistant","message":{"usage":{"input_tokens":7}}},` + claude + `]`, "0.00508", 1450, "Done."},
		{`{"type":"result","total_cost_usd":0.001}` + "\n" + claude, "0.00508", 1450, "Done."},
		{`{"type":"item.completed","item":{"type":"agent_message","text":"{\"cost_usd\":9}"}}` + "\n" +
			`{"type":"turn.completed","usage":{"input_tokens":1000,"cached_input_tokens":400,"output_tokens":50,"reasoning_output_tokens":10}}`, "", 1050, `{"cost_usd":9}`},
		{"\uFEFF{\"cost_usd\": 0.1}\r\n\r\n{\"cost_usd\": \"0.2\", \"tokens\": 5}\r\n{\"cost_usd\": 9.7}", "10", 5, ""},
		{`{"cost_usd": 1}` + "\n" + `{"cost_usd": -1, "tokens": -1}` + "\n" + `{"cost_usd": "NaN"}`, "1", 0, ""},
		{`{"cost_usd": 1e300, "tokens": 1e300}`, "1000000", 1e12, ""},
		{"Not logged in", "", 0, "Not logged in"},
	} {
		var reader costReader
		var said strings.Builder
		lines := &lineWriter{print: func(line []byte) { said.WriteString(reader.read(line)) }}
		for _, b := range []byte(c.output) {
			_, _ = lines.Write([]byte{b})
		}
		lines.flush()
		usd, tokens := reader.total()
		require.Equal(t, []any{c.usd, c.tokens, c.said}, []any{usd, tokens, said.String()}, c.output)
	}
}

func TestAClientKeepsTheFlagsThatItsUserChose(t *testing.T) {
	line := func(command ...string) (string, bool) {
		arguments, brief := withClientFlags(command, "/bin/bylaw", "http://127.0.0.1:3030/mcp", "5.00")
		return strings.Join(arguments, " "), brief
	}
	claude, brief := line("/usr/bin/claude", "-p", "--output-format", "stream-json", "--max-budget-usd=1")
	require.False(t, brief)
	require.NotRegexp(t, `--print|=json|5\.00`, claude)
	codex, brief := line("codex", "-m", "small", "exec")
	require.True(t, brief)
	require.Regexp(t, `^codex exec --json .*\} -m small$`, codex)
	other, _ := line("agent", "exec")
	require.Equal(t, "agent exec", other)
}
