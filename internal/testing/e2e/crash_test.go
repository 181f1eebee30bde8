package e2e

import (
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// stallExecution makes the commit of the next vto_update wait for as long as conn lives.
// It returns a function that waits until that commit is stuck.
func stallExecution(t *testing.T, conn *pgx.Conn) (awaitStuck func()) {
	t.Helper()
	_, err := conn.Exec(t.Context(), `
		SELECT pg_advisory_lock(1);
		CREATE OR REPLACE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON ledger INITIALLY DEFERRED
			FOR EACH ROW WHEN (NEW.tool = 'vto_update' AND NEW.outcome = 'success') EXECUTE FUNCTION stall()`)
	require.NoError(t, err)
	return func() {
		eventually(t, func() error {
			return conn.QueryRow(t.Context(), `SELECT FROM pg_stat_activity WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))`).Scan()
		})
	}
}

func TestKillBetweenVotesAndDuringExecution(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	relay := c.Command(t.Context(), "stdio")
	relay.Env = append(relay.Env, "BYLAW_URL="+c.MCPURL, "BYLAW_SEAT_TOKEN="+c.seat("delivery").token)
	overStdio, err := drive.Stdio(t.Context(), relay)
	require.NoError(t, err)
	issue := keyed(args{"title": "Filed before the crash"})
	first, err := overStdio.Call(t.Context(), "issue_create", issue)
	require.NoError(t, err)

	proposal := c.seat("integrator").propose("vto_update", plan("survives"))
	c.vote(0, proposal, "approve")
	c.kill()
	c.start()

	awaitStuck := stallExecution(t, connect(t, c.DatabaseURL))
	c.vote(1, proposal, "approve")
	awaitStuck()
	c.kill()
	// Postgres must end by itself, and not only when the next start needs its folder.
	eventually(t, func() error {
		conn, err := net.Dial("tcp", hostOf(t, c.DatabaseURL))
		if err == nil {
			_ = conn.Close()
		}
		return unless(err != nil, "Postgres outlived bylaw")
	})

	// A call made while the service is down waits for it.
	var second drive.Envelope
	answered := make(chan error)
	go func() {
		var err error
		second, err = overStdio.Call(t.Context(), "issue_create", issue)
		answered <- err
	}()
	c.start()
	require.NoError(t, <-answered)
	require.Equal(t, "replayed", second.Policy.Decision)
	require.JSONEq(t, string(first.Result), string(second.Result))
	require.NoError(t, overStdio.Close())

	c.requireExecutedOnce(proposal.ID, "survives")
	c.finish(c.proposalWorkflow(proposal.ID), "crashed")
}

// With Postgres and Temporal outside, both outlive the kill, and the execution commits with nobody left to hear of it.
func TestKillDuringCommitOnOutsideServers(t *testing.T) {
	t.Parallel()
	temporal := up(t, setup{}) // another company, for its Temporal server
	database := testenv.Database(t)
	c := up(t, setup{env: []string{"DATABASE_URL=" + database, "TEMPORAL_ADDRESS=" + temporal.TemporalAddress}})
	require.Equal(t, temporal.TemporalAddress, c.TemporalAddress)
	require.NoDirExists(t, c.Data()+"/postgres")

	proposal := c.seat("integrator").propose("vto_update", plan("unheard"))
	staller := connect(t, database)
	awaitStuck := stallExecution(t, staller)
	c.approve(proposal.ID)
	awaitStuck()
	c.kill()
	require.NoError(t, staller.Close(t.Context()))
	observer := connect(t, database)
	eventually(t, func() error {
		return observer.QueryRow(t.Context(), `SELECT FROM items WHERE id = $1 AND state = 'executed'`, proposal.ID).Scan()
	})

	c.start()
	c.finish(c.proposalWorkflow(proposal.ID), "unheard")
	c.requireExecutedOnce(proposal.ID, "unheard")
}

func TestProposalOutlivesTemporalsData(t *testing.T) {
	t.Parallel()
	database := testenv.Database(t)
	c := up(t, setup{env: []string{"DATABASE_URL=" + database}})
	proposal := c.seat("integrator").propose("vto_update", plan("remembered"))
	c.vote(0, proposal, "approve")
	c.awaitIdle(c.proposalWorkflow(proposal.ID))
	c.stop()
	_, err := connect(t, database).Exec(t.Context(), `DROP SCHEMA temporal, temporal_visibility CASCADE`)
	require.NoError(t, err)

	c.start()
	c.awaitIdle(c.proposalWorkflow(proposal.ID))
	c.vote(1, proposal, "approve")
	c.requireExecutedOnce(proposal.ID, "remembered")
}
