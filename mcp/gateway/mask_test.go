package gateway

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func maskedFor(t require.TestingT, config Config, text string) string {
	masked, err := io.ReadAll(newMasker(config).reader(iotest.OneByteReader(strings.NewReader(text))))
	require.NoError(t, err)
	return string(masked)
}

func TestWhichValuesOfAConfigAreCredentials(t *testing.T) {
	t.Parallel()
	const plain, random = "correct-horse-battery", "a1b2c3d4e5f6g7h8i9j0"
	env := func(name, value string) Config { return Config{Env: map[string]string{name: value}} }
	for i, c := range []struct {
		config Config
		value  string
		masked bool
	}{
		{env("GITHUB_PERSONAL_ACCESS_TOKEN", plain), plain, true},
		{env("SECRET_KEY_BASE", plain), plain, true},
		{env("SHOP", "shop_"+random), "shop_" + random, true},
		{env("AWS_SECRET_ACCESS_KEY", "/"+random), "/" + random, true},
		{env("DATABASE_URL", "postgres://app:"+plain+"@db/app"), plain, true},
		{env("HEADERS", `{"Authorization": "Bearer `+plain+`"}`), plain, true},
		{Config{Headers: map[string]string{"Authorization": "Bearer " + plain}}, plain, true},
		{Config{Headers: map[string]string{"Authorization": "Basic dXNlcjpjb3JyZWN0LWhvcnNlLWJhdHRlcnk="}}, plain, true},
		{Config{URL: "https://shop.example/mcp?apiKey=" + plain}, plain, true},
		{Config{URL: "https://shop.example/s/" + random + "/mcp"}, random, true},
		{Config{Args: []string{"--api-key", plain}}, plain, true},
		{Config{Args: []string{"--token=" + plain}}, plain, true},
		{Config{Args: []string{"--header", "X-Api-Key: " + plain}}, plain, true},
		{Config{Args: []string{random}}, random, true},
		{env("TOKEN", "sixteen-letters!"), "sixteen-letters!", true},

		{env("TOKEN", "fifteen-letters"), "fifteen-letters", false},
		{env("GOOGLE_APPLICATION_CREDENTIALS", "/etc/shop/account.json"), "/etc/shop/account.json", false},
		{env("DATABASE_ID", random), random, false},
		{env("MODEL", "some-model-4-20250514"), "some-model-4-20250514", false},
		{env("TOKEN_URL", "https://shop.example/oauth/token"), "https://shop.example/oauth/token", false},
		{Config{Args: []string{"-y", "@scope/server-filesystem", "/tmp/" + random}}, "/tmp/" + random, false},
	} {
		text := fmt.Sprintf(`{"text":"it is %s."}`, c.value)
		require.Equal(t, c.masked, maskedFor(t, c.config, text) == `{"text":"it is `+maskedText+`."}`, "case %d", i)
	}
}

func TestMaskingFindsAnySpellingAndChangesNothingElse(t *testing.T) {
	t.Parallel()
	const secret = `pa/ss"word+with=all\sorts`
	config := Config{Env: map[string]string{"PASSWORD": secret}}
	rapid.Check(t, func(t *rapid.T) {
		before, after := rapid.String().Draw(t, "before"), rapid.String().Draw(t, "after")
		spelled := rapid.SampledFrom([]string{secret, `pa\/ss\"word+with=all\\sorts`, `pa%2Fss%22word%2Bwith%3Dall%5Csorts`}).Draw(t, "spelling")
		var escaped strings.Builder
		for _, r := range spelled {
			if r == '"' || r == '\\' || rapid.Bool().Draw(t, "escape") {
				fmt.Fprintf(&escaped, `\u%04x`, r)
			} else {
				escaped.WriteRune(r)
			}
		}
		around, err := json.Marshal([]string{before, after})
		require.NoError(t, err)
		const message = "data: {\"n\": 1.0, \"a\":%s,\r\n \"b\":\"\\u0041 stays as it is\", \"c\":\"<%s>\"}"
		require.Equal(t, fmt.Sprintf(message, around, maskedText), maskedFor(t, config, fmt.Sprintf(message, around, escaped.String())))
	})
}
