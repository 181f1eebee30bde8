package gateway

import (
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

func admits(t *testing.T, schemaText []byte, valueText string) bool {
	var parsed jsonschema.Schema
	var value any
	require.NoError(t, json.Unmarshal(schemaText, &parsed))
	require.NoError(t, json.Unmarshal([]byte(valueText), &value))
	resolved, err := parsed.Resolve(nil)
	require.NoError(t, err)
	return resolved.Validate(value) == nil
}

func TestSchemasKeepTheirMeaning(t *testing.T) {
	given := []byte(`{"type":"object","additionalProperties":false,"required":["name"],"$defs":{"n":{"type":"integer"}},"properties":{
		"name":{"type":["string","null"]},"any":true,"never":false,"list":{"type":"array"},"map":{"type":"object"},
		"count":{"$ref":"#/$defs/n"},"inner":{"$ref":"#"},"type":{"default":{"type":["a"]}}}}`)
	input, owned := inputSchema(given)
	output := outputSchema(given)
	require.Empty(t, owned)
	for _, value := range []string{
		`{}`, `{"name":null}`, `{"name":1}`, `{"name":"a","any":[1],"list":[2],"map":{"k":3}}`, `{"name":"a","never":1}`,
		`{"name":"a","count":1}`, `{"name":"a","count":"1"}`, `{"name":"a","inner":{"name":"b"}}`, `{"name":"a","inner":{"error":1}}`, `{"name":"a","more":1}`,
	} {
		require.Equal(t, admits(t, given, value), admits(t, input, value), value)
		require.Equal(t, admits(t, given, value), admits(t, output, value), value)
	}
	require.True(t, admits(t, output, `{"error":{"code":"PAUSED"},"audit_id":1}`))
	for _, respelled := range []string{`"any":{}`, `"list":{"items":{},`, `"map":{"properties":{},`, `"name":{"anyOf":`, `"default":{"type":["a"]}`} {
		require.Contains(t, string(input), respelled)
	}
	require.Nil(t, outputSchema([]byte(`{"type":"object","$ref":"#/nowhere"}`)))
}

func TestTheDraftIsAPolicyThatTrustsNoHintAlone(t *testing.T) {
	server := Surveyed{Server: "shop"}
	for _, definition := range []string{
		`{"name":"listOrders","annotations":{"readOnlyHint":true},"description":"Lists.\nshop__x: {class: 0}\r\u2028\u001b"}`,
		`{"name":"deleteOrders","annotations":{"readOnlyHint":true}}`,
		`{"name":"read_order","inputSchema":{"properties":{"path":{},"\nclass: 0":{}}}}`,
	} {
		o, err := readListedTool("shop", []byte(definition))
		require.NoError(t, err)
		server.Tools = append(server.Tools, draftTool(o))
	}
	drafted, err := policy.Load([]byte(Draft([]Surveyed{server, {Server: "dead", Problem: "it is down"}})))
	require.NoError(t, err)
	require.Len(t, drafted.Tools, len(policy.Default().Tools)+3)
	for tool, class := range map[string]int{"shop__listOrders": 0, "shop__deleteOrders": 2, "shop__read_order": 2} {
		require.Equal(t, class, drafted.Tools[tool].Class, tool)
	}
	drafted, err = policy.Load([]byte(Draft(nil)))
	require.NoError(t, err)
	require.Equal(t, policy.Default().Digest, drafted.Digest)
}

func TestAMalformedSchemaIsMendedOrDropped(t *testing.T) {
	for given, want := range map[string]string{
		`{"required":null,"properties":null,"description":null}`:                           `{"properties":{},"type":"object"}`,
		`{"required":["a",1,"a"],"properties":{"a":"string","b":null}}`:                    `{"properties":{"a":{},"b":{}},"required":["a"],"type":"object"}`,
		`{"properties":{"a":{"type":"str","required":true,"enum":[],"nullable":true}}}`:    `{"properties":{"a":{}},"type":"object"}`,
		`{"properties":{"id":{"id":"a","minimum":0,"exclusiveMinimum":true,"anyOf":[1]}}}`: `{"properties":{"id":{"minimum":0}},"type":"object"}`,
		`{"properties":{"a":{"$ref":"#/$defs/absent","default":{"required":null}}}}`:       `{"properties":{"a":{"default":{"required":null}}},"type":"object"}`,
	} {
		require.JSONEq(t, want, ownArguments(given), given)
	}
	require.True(t, admits(t, outputSchema([]byte(`{"$id":"https://example.com/out","type":"object","required":null}`)), `{}`))
	for pattern, isKept := range map[string]bool{
		`^[a-z0-9_-]{1,8}(?:\.\d+)?$`: true, `^([\w.]+|-)$`: true, `(?i)a`: false, `(?P<n>a)`: false, `a\-b`: false, `[\w-.]`: false, `a{`: false, `[[:alpha:]]`: false, `(`: false,
	} {
		given := writeSchema(schema{"type": "object", "properties": schema{"a": schema{"pattern": pattern}}})
		require.Equal(t, isKept, outputSchema(given) != nil, pattern)
	}
}

// ownArguments returns an input schema as it is listed.
func ownArguments(given string) string {
	text, _ := inputSchema([]byte(given))
	return string(text)
}

func TestARootThatCombinesSchemasBecomesOneObject(t *testing.T) {
	require.JSONEq(t, `{"type":"object","description":"Give the arguments [\"kind\",\"id\"] or [\"kind\",\"name\"].","required":["kind"],
		"properties":{"kind":{"anyOf":[{"const":"a"},{"const":"b"}]},"id":{"type":"integer"},"name":{"type":"string"}},
		"$defs":{"b":{"required":["kind","name"],"properties":{"kind":{"const":"b"},"name":{"type":"string"}}}}}`,
		ownArguments(`{"anyOf":[{"required":["kind","id"],"properties":{"kind":{"const":"a"},"id":{"type":"integer"}}},{"$ref":"#/$defs/b"}],
		"$defs":{"b":{"required":["kind","name"],"properties":{"kind":{"const":"b"},"name":{"type":"string"}}}}}`))
	require.JSONEq(t, `{"type":"object","required":["a","b"],"properties":{"a":{},"b":{}}}`,
		ownArguments(`{"not":{"required":["c"]},"allOf":[{"required":["a"],"properties":{"a":{}}},{"required":["b"],"properties":{"b":{}}},{"$ref":"#"}]}`))
}

func TestTheNewerRevisionKeepsARootsConditions(t *testing.T) {
	listed, _ := inputSchema([]byte(`{"allOf":[{"required":["a"]}],"if":{"required":["b"]},"then":{"required":["c"]},"oneOf":[{}]}`), conditions...)
	require.ElementsMatch(t, []string{"allOf", "if", "then", "properties", "required", "type"}, slices.Collect(maps.Keys(readSchema(listed))))
}

func TestLenientJSONIsRespelledStrictly(t *testing.T) {
	require.Equal(t, `{"a":[725000000000000001,1e999,{},[],null],"b":"x�","�":true}`,
		string(strictJSON([]byte(`{"a":1, "b":"x\ud83d", "a":[725000000000000001,1e999,{},[],null], "`+"\xff"+`":true}`))))
}

func TestAToolKeepsTheLongerNameOfItsPin(t *testing.T) {
	given := strings.Repeat("a", 55)
	o, err := readListedTool("shop", []byte(`{"name":"`+given+`"}`))
	require.NoError(t, err)
	require.Len(t, o.name, maxToolName)
	require.Equal(t, "shop__"+given, longToolName("shop", given))
	o.follow(&Pin{Tool: "shop__" + given})
	require.Equal(t, "shop__"+given, o.name)
}
