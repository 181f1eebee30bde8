package tokens_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestARevocationWithdrawsTheProposalsThatStemFromIt(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	defer c.Verify()
	filed := 0
	file := func(token string) string {
		filed++
		skill := apptest.Args{"name": fmt.Sprint("Skill ", filed), "body": "Do it."}
		return apptest.ResultOf[govern.ByID](t, c.TryWith(token, "proposal_create", apptest.Args{"tool": "skill_publish", "arguments": skill, "title": "A skill"})).ID
	}
	require.NoError(t, c.Try("growth", "attest_subject", apptest.Args{"subject_content": "a", "subject_metadata": apptest.Args{}}).Err())
	_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", "laptop")
	require.NoError(t, err)
	connected, err := c.Tokens.Exchange(t.Context(), c.Engine, key)
	require.NoError(t, err)
	stolen, unrelated := c.Token("growth"), file(c.Token("growth"))

	for revoked, token := range map[string]string{"laptop": connected.Token, stolen: stolen} {
		grant := c.TryWith(token, "delegate_to_subagent", apptest.Args{"delegation_purpose": "Help", "requested_ttl_seconds": 600})
		pending, approved, delegated := file(token), file(token), file(apptest.ResultOf[attest.Grant](t, grant).Token)
		require.NoError(t, c.Vote(apptest.Members[0], c.Proposal(approved), authority.Approve).Err())

		_, err := c.Tokens.Revoke(t.Context(), c.Engine, authority.Operator, revoked)
		require.NoError(t, err)
		for _, id := range []string{pending, approved, delegated} {
			require.Equal(t, lifecycle.ProposalWithdrawn, c.Proposal(id).State)
			require.Contains(t, c.Proposal(id).Error.Reason, "revoked")
		}
	}
	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(unrelated).State)
}

func TestVoidingEveryCredentialLeavesTheirProposalsOpen(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", "laptop")
	require.NoError(t, err)
	connected, err := c.Tokens.Exchange(t.Context(), c.Engine, key)
	require.NoError(t, err)
	filed := c.TryWith(connected.Token, "proposal_create", apptest.Args{"tool": "skill_publish", "arguments": apptest.Args{"name": "a", "body": "b"}, "title": "A skill"})
	require.NoError(t, c.Engine.Do(t.Context(), authority.Operator, "void", tokens.VoidAll).Err())
	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(apptest.ResultOf[govern.ByID](t, filed).ID).State)
}
