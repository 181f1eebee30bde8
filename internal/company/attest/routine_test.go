package attest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestRenewingAndDelegatingKeepTheCachesAndStillBindEveryReplica(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	other := c.Replica()
	subject := apptest.Args{"subject_content": "a", "subject_metadata": apptest.Args{}}
	require.NoError(t, other.Try("growth", "todo_list", nil).Err())
	apptest.Call[attest.Attested](c, "growth", "attest_subject", subject)
	require.NoError(t, other.Try("growth", "measure_integrity", subject).Err())
	epoch := c.Writer.Epoch()

	apptest.Call[attest.Attested](c, "growth", "attest_subject", subject)
	require.NoError(t, other.Try("growth", "measure_integrity", subject).Err())
	grant := apptest.Call[attest.Grant](c, "growth", "delegate_to_subagent", apptest.Args{"delegation_purpose": "Help", "requested_ttl_seconds": 600})
	require.NoError(t, other.TryWith(grant.Token, "todo_list", nil).Err())
	c.Advance(11 * time.Minute)
	env := c.SimulatedTime()
	env.ExecuteWorkflow(attest.DelegationWorkflow, grant.ID)
	require.NoError(t, env.GetWorkflowError())
	ended, err := attest.Delegations.Cached(other.View().Tx, grant.ID)
	require.NoError(t, err)
	require.Equal(t, lifecycle.DelegationExpired, ended.State)

	subject["behavioral_baseline"] = apptest.Args{"permitted_tools": []string{"issue_list"}}
	apptest.Call[attest.Attested](c, "growth", "attest_subject", subject)
	require.Equal(t, epoch, c.Writer.Epoch())
	other.Refused(govern.Quarantined, "growth", "todo_create", apptest.Args{"title": "a"})
	c.Verify()
}

func TestAChainIsCheckedInPiecesThatLeaveNoLinkOut(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	for range 12 {
		require.NoError(t, c.Try("growth", "todo_list", nil).Err())
	}
	brokenAt := func() *int64 {
		for end := int64(0); ; {
			verdict, err := c.Portals.VerifyChain(t.Context(), end, 4)
			require.NoError(t, err)
			require.LessOrEqual(t, verdict.Verified, int64(4))
			require.Equal(t, verdict.NextEndSeq > 0, verdict.NotChecked != "")
			if end = verdict.NextEndSeq; end == 0 || !verdict.Valid {
				return verdict.BrokenAt
			}
		}
	}
	require.Nil(t, brokenAt())
	edit := func(sql string, values ...any) {
		_, err := c.Pool.Exec(t.Context(), sql, values...)
		require.NoError(t, err)
	}
	edit(`alter table ledger disable trigger append_only`)
	size := int64(len(c.Records()))
	for seq := range size {
		edit(`update ledger set record = replace(record, '"trust_level":"L', '"trust_level":"M') where seq = $1`, seq)
		require.Equal(t, &seq, brokenAt())
		edit(`update ledger set record = replace(record, '"trust_level":"M', '"trust_level":"L') where seq = $1`, seq)
	}
	for _, seq := range []int64{5, size - 1} {
		edit(`delete from ledger where seq = $1`, seq)
		require.Equal(t, &seq, brokenAt())
	}
}
