package govern_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestConditionsSeeTheCredentialAlsoWhenAProposalRuns(t *testing.T) {
	c := apptest.New(t, apptest.Options{Policy: `
tools:
  issue_create:
    raise:
      - {when: 'who != "bot"', refuse: true, reason: only the bot raises issues}
      - {when: 'seat == "growth" && now > timestamp("2020-01-01T00:00:00Z")', class: 2}`})
	bot := func(seat string) string {
		_, key, err := tokens.Connect(t.Context(), c.Engine, seat, "bot")
		require.NoError(t, err)
		grant, err := c.Tokens.Exchange(t.Context(), c.Engine, key)
		require.NoError(t, err)
		return grant.Token
	}
	issue := apptest.Args{"title": "Churn is up"}
	require.Contains(t, c.Refused(govern.Forbidden, "finance", "issue_create", issue).Reason, "only the bot raises issues")
	require.NoError(t, c.TryWith(bot("finance"), "issue_create", issue).Err())

	filed := apptest.ResultOf[struct {
		ID string `json:"id"`
	}](t, c.TryWith(bot("growth"), "proposal_create", apptest.Args{"tool": "issue_create", "arguments": issue, "title": "Raise it"}))
	require.EqualValues(t, "executed", c.Approve(filed.ID).State)
	require.True(t, c.Verify().Valid)
}
