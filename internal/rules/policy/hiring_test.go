package policy_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

func TestOnlyListedHostsAreListed(t *testing.T) {
	hiring := policy.Hiring{Hosts: []string{"Agents.example", "one.example:443", "[::1]:9000"}}
	for text, want := range map[string]bool{
		"https://agents.example/a2a": true, "http://AGENTS.example:81": true, "https://one.example": true, "http://[::1]:9000": true,
		"http://one.example": false, "http://[::1]:9001": false, "https://x.agents.example": false, "https://agents.example.other.example": false,
		"https://agents.example@other.example": false, "https://user@agents.example": false, "ftp://agents.example": false, "https://agentſ.example": false,
	} {
		address, err := url.Parse(text)
		require.NoError(t, err)
		require.Equal(t, want, hiring.Lists(address), text)
	}
}
