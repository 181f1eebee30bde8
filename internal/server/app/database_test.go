package app_test

import (
	"bytes"
	"encoding/json/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/internal/verify/aat"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func readiness(c *apptest.Company) int {
	response, err := http.Get(c.BridgeURL() + "/readyz")
	require.NoError(c.T, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestAClockThatGoesBackPausesUntilAMemberAcceptsIt(t *testing.T) {
	for _, ahead := range []time.Duration{2 * time.Hour, 10 * 365 * 24 * time.Hour} {
		c := apptest.New(t, apptest.Options{})
		replica := c.Replica()
		grant, err := c.Tokens.Issue(t.Context(), c.Engine, "finance", time.Hour)
		require.NoError(t, err)
		proposal := c.Propose("integrator", "vto_update", apptest.Args{"vto": apptest.Args{"focus": "On time"}})
		c.Advance(ahead)
		require.NoError(t, c.Try("growth", "issue_list", nil).Err())
		c.Advance(-ahead)

		for _, process := range []*apptest.Company{replica, c} {
			refusal := apptest.RequireRefusal(t, govern.Paused, process.TryWith(grant.Token, "counterparty_create", apptest.Args{"name": "Hosting"}).Err())
			require.Contains(t, refusal.Reason, "clock went back")
		}
		require.NoError(t, c.TryWith(grant.Token, "issue_list", nil).Err())
		c.SetPaused(true)
		c.SetPaused(false)
		require.NoError(t, replica.TryWith(grant.Token, "counterparty_create", apptest.Args{"name": "Hosting"}).Err())
		require.Equal(t, lifecycle.ProposalExecuted, c.Approve(proposal.ID).State)
		c.Advance(time.Hour + time.Second)
		apptest.RequireRefusal(t, govern.Unauthenticated, c.TryWith(grant.Token, "issue_list", nil).Err())

		require.Equal(t, 1, strings.Count(c.Verify().String(), "CLOCK went back"))
		var export bytes.Buffer
		require.NoError(t, ledger.Export(t.Context(), c.Pool, &export, false))
		pins, err := app.Pins(t.Context(), c.Pool, c.Keys)
		require.NoError(t, err)
		keys, err := aat.ReadKeys(bytes.NewReader(verifytest.Must(json.Marshal(pins))))
		require.NoError(t, err)
		trail, err := aat.Check(&export, keys, aat.Context{})
		require.NoError(t, err)
		require.True(t, trail.Accepted(), trail.Errors)
	}
}

func TestThePauseIsTheFirstCallAfterTheClockWentBack(t *testing.T) {
	c := apptest.New(t, apptest.Options{})
	c.Advance(2 * time.Hour)
	require.NoError(t, c.Try("growth", "issue_list", nil).Err())
	c.Advance(-2 * time.Hour)
	company, err := member.Order[govern.Company](t.Context(), c.Member("chair"), new(board.Board).PauseOrder(), "", board.PauseInput{Paused: true})
	require.NoError(t, err)
	require.True(t, company.Paused)
	require.Contains(t, c.Verify().String(), "CLOCK went back")
}

func TestAReadOnlyDatabaseIsNotReadyAndIsLeftBehind(t *testing.T) {
	testenv.Slow(t)
	c := apptest.New(t, apptest.Options{})
	admin, err := pgx.Connect(t.Context(), c.DatabaseURL)
	require.NoError(t, err)
	defer admin.Close(t.Context())
	// As after a failover, sessions that began on the read-only server stay that way.
	database := "alter database " + admin.Config().Database
	_, err = admin.Exec(t.Context(), database+" set default_transaction_read_only = on")
	require.NoError(t, err)
	_, err = admin.Exec(t.Context(), `select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()`)
	require.NoError(t, err)

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.ErrorContains(t, c.Try("growth", "issue_create", apptest.Args{"title": "Too soon"}).Err(), "BUSY: the database is read-only")
	}, time.Minute, 10*time.Millisecond)
	require.Equal(t, http.StatusServiceUnavailable, readiness(c))

	_, err = admin.Exec(t.Context(), database+" reset default_transaction_read_only")
	require.NoError(t, err)
	require.NoError(t, c.Try("growth", "issue_create", apptest.Args{"title": "Back again"}).Err())
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		assert.Equal(collect, http.StatusOK, readiness(c))
		_, err := c.Engine.Store().Purge(t.Context()) // a write through the pool
		assert.NoError(collect, err)
	}, time.Minute, 50*time.Millisecond)
}

func TestAProcessKeepsToItsConnections(t *testing.T) {
	for _, size := range []int{1, 3} {
		founder := apptest.New(t, apptest.Options{})
		config := founder.Config
		founder.Close()
		config.DatabaseURL += "&pool_max_conns=" + strconv.Itoa(size)
		c := apptest.Open(t, config, founder.Wallets)
		var callers sync.WaitGroup
		for range 32 {
			callers.Go(func() {
				assert.NoError(t, c.Try("growth", "issue_create", apptest.Args{"title": "One of many"}).Err())
				assert.NoError(t, c.Try("critic", "get_context", nil).Err())
			})
		}
		callers.Wait()
		require.NoError(t, c.Try("critic", "verify_chain", nil).Err())
		var open int
		require.NoError(t, c.Pool.QueryRow(t.Context(), `select count(*) from pg_stat_activity where datname = current_database() and backend_type = 'client backend'`).Scan(&open))
		require.LessOrEqual(t, open, size+1)
	}
}

func TestStatusCountsItemsThatNoWorkflowHasMovedOn(t *testing.T) {
	c := apptest.New(t, apptest.Options{})
	overdue := func() int {
		ids, err := c.View().Overdue(10 * time.Minute)
		require.NoError(t, err)
		return len(ids)
	}
	proposal := c.Propose("integrator", "vto_update", apptest.Args{"vto": apptest.Args{"focus": "On time"}})
	apptest.Call[any](c, "growth", "handoff_create", apptest.Args{"to_seat": "delivery", "title": "Ship it", "due_at": c.Writer.Now().Add(time.Hour)})
	for _, name := range apptest.Members[:2] {
		require.NoError(t, c.Vote(name, proposal, "approve").Err())
	}
	require.Zero(t, overdue())
	c.Advance(11 * time.Minute)
	require.Equal(t, 1, overdue())

	c.SetPaused(true)
	_, err := c.Board.Execute(t.Context(), proposal.ID)
	require.NoError(t, err)
	require.Zero(t, overdue(), "a held item is not overdue")
	c.Advance(time.Hour)
	status, err := c.Status(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, status.Overdue)
}
