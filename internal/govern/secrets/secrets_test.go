package secrets

import (
	"encoding/json/jsontext"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// madeUp returns the same random letters on every run.
func madeUp(alphabet string, length int) string {
	random, text := rand.New(rand.NewPCG(1, uint64(length))), make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

const (
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	letters = upper + "abcdefghijklmnopqrstuvwxyz"
)

var githubToken = "ghp_" + madeUp(letters, 36)

func object(t testing.TB, value any) jsontext.Value {
	text, err := canon.Marshal(value)
	require.NoError(t, err)
	return text
}

type tree = map[string]any

func TestEveryRuleCompilesWithoutItsLeadIn(t *testing.T) {
	all := map[*rule]bool{}
	for _, some := range rules().byKeyword {
		for _, r := range some {
			all[r] = r.compiled() != nil
		}
	}
	require.Greater(t, len(all), 200)
}

func TestSecretsInTextAreMaskedAndTheRestStays(t *testing.T) {
	for format, secret := range map[string]string{
		"git push https://%s@example.com/a.git":                githubToken,
		"AWS_ACCESS_KEY_ID=%s aws s3 ls":                       "AKIA" + madeUp(upper, 16),
		"export AWS_SECRET_ACCESS_KEY=%s; make":                madeUp(letters, 40),
		"curl -H 'Authorization: Bearer %s' https://a.example": madeUp(letters, 20),
		"curl -u %s https://a.example":                         "admin:tr0ub4dor",
		"psql postgres://app:%s@db/app":                        "p@ss",
		"PGPASSWORD=%s psql":                                   "hunter2",
		`login --password "%s" --user a`:                       "two words",
		"echo %s":                                              "bylaw_key_" + madeUp(upper, 52),
		"pay with %s today":                                    "sk_live_" + madeUp(letters, 24),
		"https://a.example/?token=%s&page=2":                   "abc",
		"-----BEGIN EC PRIVATE KEY-----%s-----END":             "\n" + madeUp(letters, 60) + "\n",
		"datadog_app = '%s' and nothing else":                  madeUp("abcdef0123456789", 40),
	} {
		var c Copier
		require.Equal(t, fmt.Sprintf(format, MaskMark), c.Text(fmt.Sprintf(format, secret), 1000))
		require.True(t, c.Masked && !c.Cut)
	}
}

func TestOrdinaryArgumentsStayExact(t *testing.T) {
	for _, arguments := range []tree{
		{"path": "/srv/docs/api/keys.md", "max_tokens": 100, "deep": []any{tree{"a": nil, "b": true}, 1.5, []any{}}},
		{"command": `git commit -m "Rotate the token" && TOKEN="$(cat file)" make test`},
		{"url": "https://example.com:8443/a?b=c", "text": "they\nsaid \"é\""},
	} {
		var c Copier
		require.Equal(t, object(t, arguments), c.Object(object(t, arguments), 1000, ""))
		require.False(t, c.Masked || c.Cut)
	}
}

func TestANameShowsItsValueToBeASecret(t *testing.T) {
	var c Copier
	copied := c.Object(object(t, tree{
		"db": tree{"password": 1234, "user": "app"}, "argv": []string{"--api-key", "plain", "next"}, "Cookie": "a=b",
		"parts": []string{"-u", "x"}, githubToken: 1, "ghp_" + madeUp(upper, 36): 2,
	}), 1000, "parts")
	require.True(t, copied.IsValid(), "%s", copied)
	require.Contains(t, string(copied), `"Cookie":"[masked]","argv":["--api-key","[masked]","next"],"db":{"password":"[masked]","user":"app"}`)
	require.NotRegexp(t, "ghp_|parts", string(copied))
}

func TestASecretStaysMaskedWhereItIsQuotedInPart(t *testing.T) {
	var c Copier
	c.Object(object(t, tree{"command": "use " + githubToken}), 1000, "")
	require.Equal(t, `"use [masked]…": no`, c.Text(`"use `+githubToken[:20]+`…": no`, 100))
}

func TestNoCutLeavesPartOfASecret(t *testing.T) {
	for limit := range 60 {
		var c Copier
		require.NotContains(t, c.Text("é "+githubToken+" and more", limit), "gh")
	}
}

func TestLargeArgumentsShareTheLimitAndSmallOnesStay(t *testing.T) {
	const limit = 2000
	many, wide := make([]any, 50_000), tree{}
	for i := range many {
		many[i], wide[fmt.Sprint("m", i)] = tree{"n": []int{i}}, i
	}
	var c Copier
	copied := c.Object(object(t, tree{"content": githubToken + strings.Repeat(" é", 1<<20), "edits": many, "more": wide, "path": "/a"}), limit, "")
	require.True(t, copied.IsValid() && c.Cut && c.Masked, "%s", copied)
	require.Regexp(t, `^{"content":"\[masked\] é.*\[cut\]","edits":\[{"n":\[0\]}.*"\[cut\]"\],"more":{"m0":0.*},"path":"/a"}$`, string(copied))
	require.Less(t, len(copied), limit+2*smallMember)

	copied = c.Object(object(t, wide), limit, "")
	require.True(t, copied.IsValid())
	require.Less(t, len(copied), limit+2*smallMember)
}

func BenchmarkObject(b *testing.B) {
	for name, arguments := range map[string]tree{
		"a path":    {"path": "/srv/docs/report.md"},
		"a command": {"command": "curl -H 'Authorization: Bearer " + githubToken + "' https://api.example.com/keys"},
		"prose":     {"content": strings.Repeat("Nothing in this line is worth a second look. ", 1<<10)},
		"code":      {"content": strings.Repeat("func (a *API) token(key string) error { return a.auth.Check(key) }\n", 1<<10)},
	} {
		text := object(b, arguments)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				new(Copier).Object(text, 4<<10, "")
			}
		})
	}
}
