package policy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// withoutForumRead is a policy as the first release stored it, as far as the sentinel goes.
func withoutForumRead(t *testing.T, yaml string) *Policy {
	p, err := Load([]byte(yaml))
	require.NoError(t, err)
	stored, err := readTree(p.JSON)
	require.NoError(t, err)
	stored.remove(forumReadRule)
	text, err := canon.Marshal(stored)
	require.NoError(t, err)
	p, err = FromJSON(text)
	require.NoError(t, err)
	return p
}

func TestAnEarlierCompanysSeatNamedSentinelKeepsItsPowersAndReadsNoForum(t *testing.T) {
	const seat = `seats: {sentinel: {description: Watches the servers.}}`
	earlier := withoutForumRead(t, seat)
	require.True(t, earlier.Permits(SentinelSeat, "issue_create"))
	require.False(t, earlier.Permits(SentinelSeat, ForumReadTool))

	added, err := withoutForumRead(t, "{}").PatchYAML([]byte(seat))
	require.NoError(t, err)
	require.False(t, added.Permits(SentinelSeat, "issue_create"))
	require.True(t, added.Permits(SentinelSeat, ForumReadTool))
}
