package policy_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

func TestAPolicyReadForSomeToolsRefusesTheOthersConditions(t *testing.T) {
	whole, err := policy.Load([]byte(`tools:
  "mail__*": {seats: [all], class: 0, facts: [to], raise: [{when: 'facts.to == "all"', class: 2}]}
  chat__send: {seats: [all], class: 0, facts: [to], raise: [{when: 'facts.to == "all"', class: 2}]}
`))
	require.NoError(t, err)
	partial, err := policy.FromJSONFor(whole.JSON, []string{"mail__send"})
	require.NoError(t, err)
	facts := policy.Facts{Arguments: map[string]any{"to": "all"}}
	verdict, err := partial.Classify("mail__send", facts)
	require.NoError(t, err)
	require.Equal(t, 2, verdict.Class)
	_, err = partial.Classify("chat__send", facts)
	require.Error(t, err)
}
