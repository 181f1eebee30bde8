package govern_test

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// cutAt returns a replica whose next query with the marker in it loses its connection, once cut is called.
func cutAt(c *apptest.Company, marker string) (replica *apptest.Company, cut func()) {
	config := c.Config
	proxy := testenv.NewProxy(c.T, config.DatabaseURL, marker)
	config.DatabaseURL, config.Founding = proxy.URL, nil
	return apptest.Open(c.T, config, c.Wallets), func() { proxy.Armed.Store(new(testenv.Fault(testenv.LoseCommit))) }
}

func TestACallWhoseReadIsCutIsToldToRetry(t *testing.T) {
	direct := newCompany(t, "")
	id := apptest.Call[govern.ByID](direct, "growth", "issue_create", Args{"title": "a"}).ID
	c, cut := cutAt(direct, id)
	for tool, arguments := range map[string]Args{
		"issue_list": {"owner": id}, "workflow_status": {"id": id}, "issue_update": {"id": id, "title": "b", "idempotency_key": "same"},
	} {
		cut()
		answer := c.Try("growth", tool, arguments)
		require.Contains(t, apptest.RequireRefusal(t, govern.Busy, answer.Err()).Hint, "same idempotency_key", tool)
		require.Equal(t, records.OutcomeFailure, c.Records()[answer.AuditID].Outcome, tool)
		require.NoError(t, c.Try("growth", tool, arguments).Err(), tool)
	}
}

func TestOnlyAnOutageIsBusy(t *testing.T) {
	c := newCompany(t, "")
	query := func(sql string) govern.Hook {
		return func(call *govern.Call) error {
			_, err := call.DB().Exec(call.Context(), sql)
			require.Nil(t, govern.AsRefusal(err), "a step must not take it for a no")
			return err
		}
	}
	for name, tc := range map[string]struct {
		decide govern.Hook
		want   govern.Code
	}{
		"a shutdown":        {query(`select pg_terminate_backend(pg_backend_pid()), pg_sleep(60)`), govern.Busy},
		"a cancelled query": {query(`select pg_cancel_backend(pg_backend_pid()), pg_sleep(60)`), govern.Busy},
		"bad SQL":           {query(`select 1/0`), govern.Internal},
		"JSON cut off":      {func(*govern.Call) error { return json.Unmarshal([]byte(`{"a":`), new(Args)) }, govern.Internal},
	} {
		require.Equal(t, tc.want, c.Engine.Do(t.Context(), authority.Operator, "step", tc.decide).Refusal.Code, name)
	}
}
