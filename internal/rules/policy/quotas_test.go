package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASeatAndARuleCanHaveQuotasOfTheirOwn(t *testing.T) {
	p, err := Load([]byte(`
quotas: {open_items: 50}
seats: {growth: {quotas: {calls_per_second: 0.5, bytes_per_day: 1.5 MiB}}}
tools: {"files__*": {quotas: {calls_per_second: 2}}}`))
	require.NoError(t, err)
	require.Equal(t, Quotas{200, 100, 50, 1e9}, p.QuotasOf("finance"))
	require.Equal(t, Quotas{0.5, 100, 50, 3 << 19}, p.QuotasOf("growth"))
	name, rate := p.RuleRate("files__read")
	require.Equal(t, "files__*", name)
	require.EqualValues(t, 2, rate)

	text, err := p.YAML()
	require.NoError(t, err)
	again, err := Load(text)
	require.NoError(t, err)
	require.Equal(t, p.Digest, again.Digest)
}

func TestAQuotaThatMeansNothingIsRefused(t *testing.T) {
	for yaml, want := range map[string]string{
		"quotas: {calls_per_second: 0}":                     "calls a second",
		"quotas: {calls_per_second: nan}":                   "calls a second",
		"quotas: {open_items: -1}":                          "whole number",
		"quotas: {bytes_per_day: lots}":                     "amount of data",
		"seats: {growth: {quotas: {open_proposals: 0}}}":    "whole number",
		"tools: {issue_create: {quotas: {open_items: 10}}}": "the keys here are calls_per_second",
	} {
		_, err := Load([]byte(yaml))
		require.ErrorContains(t, err, want, yaml)
	}
}

func TestAStoredPolicyWithoutQuotasGetsTheDefaults(t *testing.T) {
	stored, err := fromDocument(builtIn(), []place{at("quotas")})
	require.NoError(t, err)
	require.NotContains(t, string(stored.JSON), "quotas")
	require.Equal(t, Quotas{200, 100, 2000, 1e9}, stored.QuotasOf("growth"))
	upgrade, err := stored.Upgrade()
	require.NoError(t, err)
	require.Contains(t, upgrade.YAML, "bytes_per_day: 1GB")
}
