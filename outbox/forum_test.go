package outbox_test

import (
	"bytes"
	"encoding/json/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/outbox"
)

func prepare(t require.TestingT, config outbox.ForumConfig, title, body string) (outbox.Adapter, *outbox.Message, *outbox.Request) {
	config.PrivateKey = forumKey
	adapter, err := outbox.NewForum(config)
	require.NoError(t, err)
	m := &outbox.Message{ID: store.NewID(), Title: title, Body: body}
	request, err := adapter.Prepare(m)
	require.NoError(t, err)
	return adapter, m, request
}

func TestTheNonceIsTheMD5OfTheID(t *testing.T) {
	require.Equal(t, "900150983cd24fb0d6963f7d28e17f72", outbox.Nonce("abc")) // RFC 1321's own example
}

func TestAnyTextIsSignedInItsCanonicalForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, m, request := prepare(t, outbox.ForumConfig{}, rapid.String().Draw(t, "title"), rapid.String().Draw(t, "body"))
		var sent forum.Post
		require.NoError(t, json.Unmarshal([]byte(request.Body), &sent))
		require.Equal(t, forum.Signed{Address: forumAddress, Nonce: outbox.Nonce(m.ID), Title: m.Title, Body: m.Body}, sent.Signed)
		text, err := canon.Marshal(sent.Signed)
		require.NoError(t, err)
		signer, err := authority.RecoverAddress(string(text), sent.Signature)
		require.NoError(t, err)
		require.Equal(t, forumAddress, signer)
	})
}

func TestEthersRecoversTheCompanysAddress(t *testing.T) {
	t.Parallel()
	texts := []string{
		"plain", "café", "cafe\u0301", "Привет, мир", "你好，世界", "مرحبا بالعالم", "नमस्ते", "👩‍👩‍👧 🎉",
		"\"quotes\" \\ </script> & \u2028\u2029\x7f\x01\r\n\t", "{{.Signature}}", "0xdeadbeef",
	}
	var bodies bytes.Buffer
	for _, text := range texts {
		_, _, request := prepare(t, outbox.ForumConfig{}, text, text+text)
		bodies.WriteString(request.Body + "\n")
	}
	script := testenv.NodeScript(t, "testdata/recover.mjs")
	script.Stdin, script.Stderr = &bodies, t.Output()
	out, err := script.Output()
	require.NoError(t, err)
	require.Equal(t, strings.Repeat(forumAddress+"\n", len(texts)), string(out))
}

func TestTextStaysTextInAnOperatorsTemplates(t *testing.T) {
	t.Parallel()
	server := newReceiver(t, always(200, `{"id":"x"}`))
	base, err := url.Parse(server.URL + "/v2/?key=k")
	require.NoError(t, err)
	const title = `../a b?","admin":true`
	adapter, m, request := prepare(t, outbox.ForumConfig{
		Base:           base,
		PathTemplate:   `/topics/{{.Title}}?n={{.Nonce}}`,
		SignedTemplate: "{{.Nonce}}\n{{.Title}}",
		BodyTemplate:   `{"subject":{{.Title}},"again":{{json .Title}},"sig":{{.Signature}}}`,
	}, title, "")
	require.Equal(t, outbox.Result{Reference: "x"}, adapter.Send(t.Context(), m.ID, request))

	got := server.all()[0]
	require.Equal(t, "/v2/topics/%2E%2E%2Fa%20b%3F%22%2C%22admin%22%3Atrue?key=k&n="+outbox.Nonce(m.ID), got.uri)
	var sent map[string]string
	require.NoError(t, json.Unmarshal(got.body, &sent))
	require.Equal(t, map[string]string{"subject": title, "again": title, "sig": sent["sig"]}, sent)
	signer, err := authority.RecoverAddress(outbox.Nonce(m.ID)+"\n"+title, sent["sig"])
	require.NoError(t, err)
	require.Equal(t, forumAddress, signer)
}

func TestBadSettingsAreNamedAndTheKeyNeverShown(t *testing.T) {
	for _, key := range []string{"hunter2", strings.Repeat("0", 64), strings.Repeat("f", 64), strings.Repeat("a", 63), strings.Repeat("a", 63) + "!"} {
		_, err := outbox.NewForum(outbox.ForumConfig{PrivateKey: key})
		require.ErrorContains(t, err, "COMPANY_FORUM_PRIVATE_KEY")
		require.NotContains(t, err.Error(), key[:7])
	}
	for _, key := range []string{forumKey[2:], " " + forumKey + "\r\n", strings.ToUpper(forumKey)} {
		adapter, err := outbox.NewForum(outbox.ForumConfig{PrivateKey: key})
		require.NoError(t, err)
		require.Equal(t, forumAddress+" at localhost:3001", adapter.Name())
	}
	for want, config := range map[string]outbox.ForumConfig{
		"brings its own quotes":   {BodyTemplate: `{"title":"{{.Title}}"}`},
		"FORUM_BODY_TEMPLATE":     {BodyTemplate: `{{.Colour}}`},
		"must include {{.Nonce}}": {SignedTemplate: `{{.Body}}`},
		"FORUM_SIGNED_TEMPLATE":   {SignedTemplate: `{{.Nonce`},
		"starts with /":           {PathTemplate: `{{.Title}}`},
	} {
		config.PrivateKey = forumKey
		_, err := outbox.NewForum(config)
		require.ErrorContains(t, err, want)
	}
}
