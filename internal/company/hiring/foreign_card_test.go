package hiring_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// pythonPayload is a card as A2A's Python SDK signs it: ASCII only, with every number a float.
const pythonPayload = `{"capabilities":{"extensions":[{"params":{"required":false,"retries":3.0},"uri":"urn:example:hints"}]},` +
	`"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],"description":"R\u00e9p\u00e8te \ud83e\udd9c <it>","name":"Echo",` +
	`"securityRequirements":[{"schemes":{"key":{"list":["read"]}}}],"securitySchemes":{"key":{"httpAuthSecurityScheme":{"scheme":"bearer"}}},` +
	`"skills":[{"description":"Repeats.","id":"echo","name":"Echo","securityRequirements":[{"schemes":{"key":{"list":["read"]}}}]}],` +
	`"supportedInterfaces":[{"protocolBinding":"JSONRPC","protocolVersion":"0.3","url":"$/old"},` +
	`{"protocolBinding":"JSONRPC","protocolVersion":"1.0","url":"$/a2a"}],"version":"1"}`

func treeOf(text []byte) (tree map[string]any) {
	must(0, json.Unmarshal(text, &tree))
	return tree
}

func inside(value any, path ...any) map[string]any {
	for _, step := range path {
		if name, isName := step.(string); isName {
			value = value.(map[string]any)[name]
		} else {
			value = value.([]any)[step.(int)]
		}
	}
	return value.(map[string]any)
}

func TestACardWithMembersAddedForOlderClientsIsTheCardThatWasSigned(t *testing.T) {
	t.Parallel()
	f, agent := start(t, nil), serve(t, agents.Echo, maker, nil)
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	key, encode := must(card.NewSigner(private)).Public, base64.RawURLEncoding.EncodeToString
	payload, protected := []byte(strings.ReplaceAll(pythonPayload, "$", agent.URL)), encode([]byte(`{"alg":"EdDSA","kid":"`+key.Kid+`","typ":"JOSE"}`))
	signed := func() map[string]any {
		tree := treeOf(payload)
		tree["signatures"] = []any{args{"protected": protected, "signature": encode(ed25519.Sign(private, []byte(protected+"."+encode(payload))))}}
		return tree
	}
	served := func(url string) map[string]any {
		tree, security := signed(), []any{args{"key": []string{"read"}}}
		tree["url"], tree["preferredTransport"], tree["protocolVersion"], tree["security"] = url, "JSONRPC", "0.3", security
		inside(tree, "skills", 0)["security"], inside(tree, "skills", 0)["tags"] = security, []any{}
		inside(tree, "capabilities", "extensions", 0)["required"] = false
		inside(tree, "securitySchemes", "key")["type"], inside(tree, "securitySchemes", "key")["scheme"] = "http", "bearer"
		return tree
	}
	apptest.Pass[any](f.Company, "integrator", "card_certify",
		args{"card": served(agent.URL + "/old"), "keys": []any{key}, "skills": []string{"echo"}, "expires_at": f.in(time.Hour)})

	plain, moved := f.verdict(args{"card": signed()}), f.verdict(args{"card": served("http://127.0.0.1:1")})
	require.True(t, plain.Valid, plain.Errors)
	require.Len(t, plain.Certifications, 1)
	require.Equal(t, plain, moved)
	require.Equal(t, lifecycle.HireSettled, f.run(f.hire(agent, args{"url": nil, "card": served("http://127.0.0.1:1")}).ID).State)

	for name, change := range map[string]func(map[string]any){
		"its address":       func(c map[string]any) { inside(c, "supportedInterfaces", 1)["url"] = "http://127.0.0.1:1" },
		"an unknown member": func(c map[string]any) { c["note"] = "added" },
	} {
		changed := served(agent.URL)
		change(changed)
		require.False(t, f.verdict(args{"card": changed}).Valid, name)
	}
}

func TestACardThatRequiresAnUnknownExtensionCannotBeHired(t *testing.T) {
	t.Parallel()
	f, agent := start(t, nil), serve(t, agents.Echo, maker, nil)
	requiring := func(uri string) *card.Card {
		tree := treeOf(agent.Card.JSON)
		extensions := []any{args{"uri": uri, "required": true}}
		inside(tree, "capabilities")["extensions"] = extensions
		verdict := card.Certification{Verdict: card.Certified, CardHash: must(card.Parse(must(json.Marshal(tree)))).Hash, Skills: []string{"echo"}, ExpiresAt: f.in(time.Hour)}
		inside(tree, "capabilities")["extensions"] = append(extensions, must(certifier.Certify(verdict)))
		delete(tree, "signatures")
		return must(maker.Sign(must(card.Parse(must(json.Marshal(tree))))))
	}
	unknown := requiring("urn:example:unknown")
	require.Contains(t, f.Refused(govern.Invalid, "delivery", "gateway_delegate", agent.job(args{"url": nil, "card": unknown.JSON})).Reason, "requires an extension")
	require.False(t, f.verdict(args{"card": unknown.JSON}).Valid)
	require.True(t, f.verdict(args{"card": requiring(card.PricesURI).JSON}).Valid)
}
