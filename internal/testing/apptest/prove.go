package apptest

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/audit"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/reporting"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/verify"
)

// Pins returns what an auditor would pin now.
func (c *Company) Pins() *records.Pins {
	pins, err := app.Pins(context.WithoutCancel(c.T.Context()), c.Pool, c.Keys)
	require.NoError(c.T, err)
	return pins
}

// Prove returns an action's proof, which must verify under the pins, and the verdict.
func (c *Company) Prove(id string, pins *records.Pins) (string, *verify.ProofReport) {
	c.T.Helper()
	ctx := context.WithoutCancel(c.T.Context()) // it may run as a cleanup
	view, err := c.Engine.View(ctx)
	require.NoError(c.T, err)
	proven, err := c.Prover.Prove(view, id)
	require.NoError(c.T, err)
	report := verify.CheckProof(ctx, []byte(proven.File), verify.Witnesses{Pins: pins})
	require.True(c.T, report.Valid, report.String())
	return proven.File, report
}

// ProveAll requires the proof of each proposal and payment to show what the reports say of it, and counts them.
func (c *Company) ProveAll(pins *records.Pins) (proved int) {
	c.T.Helper()
	view, err := c.Engine.View(context.WithoutCancel(c.T.Context()))
	require.NoError(c.T, err)
	for _, kind := range []string{reporting.Payments, reporting.Approvals} {
		report, err := audit.Report(view, reporting.Query{Kind: kind})
		require.NoError(c.T, err)
		for _, row := range report.Rows {
			id := row.ProposalID
			if kind == reporting.Payments {
				id = row.Payment.ID
			}
			_, verdict := c.Prove(id, pins)
			require.Equal(c.T, []string{row.AskedBy, row.Tool, row.ProposalID}, []string{verdict.Action.AskedBy, verdict.Action.Tool, verdict.Action.ProposalID})
			if paid := verdict.Action.Payment; paid != nil {
				require.Equal(c.T, row.Payment.Sum()+row.Payment.State, paid.Sum()+paid.State)
			}
			proved++
		}
	}
	return proved
}
