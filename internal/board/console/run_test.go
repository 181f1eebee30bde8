package console_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/wire"
)

// runOnce gives the customer seat a run that ends as reported.
func (f *fixture) runOnce(report wire.RunReport) (id string) {
	t, secret := f.T, rand.Text()
	apptest.Call[args](f.Company, "integrator", "handoff_create", args{"to_seat": "customer", "title": "Answer the tickets", "due_at": f.Writer.Now().Add(time.Hour)})
	offer, err := f.Runs.Claim(t.Context(), t.Context(), f.Token("customer"), wire.RunClaim{Secret: secret})
	require.NoError(t, err)
	_, err = f.Runs.Report(t.Context(), offer.ID, secret, report)
	require.NoError(t, err)
	return offer.ID
}

func TestARunShowsItsOutcomeItsCostAndWhatIsLeftOfTheDay(t *testing.T) {
	f := start(t, apptest.Options{})
	page := f.page("items/" + f.runOnce(wire.RunReport{Outcome: wire.RunFailed, ExitCode: 3, CostUSD: "21.5", Tokens: 12000}))
	for _, want := range []string{"exited with 3", "21.50 of 20.00 USD", "not started again today", "Answer the tickets"} {
		require.Contains(t, page, want)
	}
	require.Contains(t, f.page("list/runs?owner=customer"), "21.50 USD and 12,000 tokens")
}
