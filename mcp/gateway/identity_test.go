package gateway

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// identityOf puts a value in place of each % of an entry, and gives it to every variable.
func identityOf(t *testing.T, entry, value string) *Identity {
	configs, err := loadWith(t, `{"mcpServers": {"a": `+strings.ReplaceAll(entry, "%", value)+`}}`, func(string) (string, bool) { return value, true })
	require.NoError(t, err, entry)
	return configs[0].identity()
}

func TestARotatedSecretLeavesAServerAsItIs(t *testing.T) {
	for _, entry := range []string{
		`{"url": "https://h/mcp", "headers": {"X-Anything": "%"}}`,
		`{"url": "https://user:%@h/mcp"}`,
		`{"url": "https://h/mcp?project=p&exaApiKey=%"}`,
		`{"url": "https://h/mcp?access_token=${ANY}"}`,
		`{"url": "https://h/s/${HOOK_SECRET}/mcp"}`,
		`{"command": "x", "env": {"ANY": "%", "DATABASE": "postgres://u:%@db/one"}}`,
		`{"command": "x", "args": ["--api-key", "%", "--password=%", "-e", "GITHUB_PAT=%"]}`,
		`{"command": "x", "args": ["postgres://u:%@db/one", "${env:API_TOKEN}"]}`,
		`{"command": "x", "args": ["--header", "Authorization: Bearer %", "--config", "{\"apiKey\": \"%\"}"]}`,
		`{"command": "sh", "args": ["-c", "TOKEN=% serve --secret %"]}`,
	} {
		before := identityOf(t, entry, "first-value")
		require.Equal(t, before, identityOf(t, entry, "second"), entry)
		require.NotContains(t, before.String(), "first-value")
	}
}

func TestAnotherAddressIsAnotherServer(t *testing.T) {
	for _, entry := range []string{
		`{"url": "https://%/mcp"}`,
		`{"url": "https://${HOST}/mcp"}`,
		`{"url": "http://auth:80/%"}`,
		`{"url": "https://h/mcp?key=k&project=%"}`,
		`{"command": "%"}`,
		`{"command": "x", "cwd": "/%"}`,
		`{"command": "x", "args": ["--path", "/%"]}`,
		`{"command": "x", "args": ["--no-auth", "/%"]}`,
		`{"command": "x", "args": ["--token", "t", "${FOLDER}"]}`,
		`{"command": "x", "args": ["postgres://u:p@db/%"]}`,
		`{"command": "x", "env": {"DATABASE": "postgres://u:p@%/one"}}`,
		`{"command": "sh", "args": ["-c", "TOKEN=t serve %"]}`,
	} {
		require.NotEqual(t, identityOf(t, entry, "one").Digest, identityOf(t, entry, "another").Digest, entry)
	}
	const whole = `{"url": "${HOOK_SECRET}"}`
	require.NotEqual(t, identityOf(t, whole, "https://one/a").Digest, identityOf(t, whole, "https://another/a").Digest)
	require.Equal(t, "npx -y @scope/files / …", identityOf(t, `{"command": "/bin/npx", "args": ["-y", "@scope/files", "/", "%"]}`, "unnamed-secret").Shown)
}
