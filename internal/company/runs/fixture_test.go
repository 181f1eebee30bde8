package runs_test

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/mcp/wire"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type args = apptest.Args

// company has a runner for delivery, and a clock that stands early in its day. Its ledger must verify when the test ends.
type company struct {
	*apptest.Company
	key string
}

func newCompany(t *testing.T, policy string) *company {
	t.Parallel()
	c := &company{Company: apptest.New(t, apptest.Options{Policy: policy})}
	t.Cleanup(func() { c.Verify() })
	c.nextDay()
	var err error
	_, c.key, err = tokens.Connect(t.Context(), c.Engine, "delivery", "runner")
	require.NoError(t, err)
	c.idle("")
	return c
}

func (c *company) nextDay() {
	now := c.Writer.Now().In(c.View().Policy.Location())
	c.Advance(time.Date(now.Year(), now.Month(), now.Day()+1, 0, 1, 0, 0, now.Location()).Sub(now))
}

// attempt is what a runner holds.
type attempt struct {
	wire.RunOffer
	secret string
}

func noWait() context.Context {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	return over
}

func (c *company) claimWith(bearer string) (attempt, error) {
	secret := rand.Text()
	offer, err := c.Runs.Claim(c.T.Context(), noWait(), bearer, wire.RunClaim{Secret: secret})
	return attempt{offer, secret}, err
}

// start requires that there is an attempt to make.
func (c *company) start() attempt {
	c.T.Helper()
	a, err := c.claimWith(c.key)
	require.NoError(c.T, err)
	require.NotEmpty(c.T, a.ID, "no run was offered: %s", a.Blocked)
	return a
}

// idle requires that there is none, for this reason or for want of work.
func (c *company) idle(blocked string) {
	c.T.Helper()
	a, err := c.claimWith(c.key)
	require.NoError(c.T, err)
	require.Empty(c.T, a.ID)
	require.Contains(c.T, a.Blocked, blocked)
	require.Equal(c.T, blocked == "", a.Blocked == "", a.Blocked)
}

func (c *company) end(a attempt, report wire.RunReport) (state string) {
	c.T.Helper()
	status, err := c.Runs.Report(c.T.Context(), a.ID, a.secret, report)
	require.NoError(c.T, err)
	return status.State
}

func (c *company) watch(a attempt) wire.RunStatus {
	c.T.Helper()
	status, err := c.Runs.Watch(c.T.Context(), noWait(), a.ID, a.secret)
	require.NoError(c.T, err)
	return status
}

var succeeded, failed = wire.RunReport{Outcome: wire.RunSucceeded}, wire.RunReport{Outcome: wire.RunFailed, ExitCode: 1}

// handOff gives delivery news.
func (c *company) handOff(title string) string {
	return apptest.Call[struct {
		ID string `json:"id"`
	}](c.Company, "growth", "handoff_create", args{"to_seat": "delivery", "title": title, "due_at": c.Writer.Now().Add(1000 * time.Hour)}).ID
}

func (c *company) fire(routine string) []string {
	seats, err := c.Runs.MarkDue(c.T.Context(), routine, c.Writer.Now())
	require.NoError(c.T, err)
	return seats
}

func (c *company) run(id string) *runs.Run {
	run, err := runs.Runs.Get(c.View().Tx, id)
	require.NoError(c.T, err)
	return run
}

func (c *company) recordsOf(name string) (count int) {
	for _, record := range c.Records() {
		if record.ActionDetail.ToolName == name {
			count++
		}
	}
	return count
}
