package apptest

import (
	"bytes"
	"context"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/verify"
)

// Verify requires the shipped verifier to accept the ledger, with its facts and
// without, and returns the report on the first.
func (c *Company) Verify() (report *verify.Report) {
	c.T.Helper()
	ctx := context.WithoutCancel(c.T.Context()) // it may run as a cleanup
	pins := c.Pins()
	var err error
	for _, withFacts := range []bool{false, true} {
		var export bytes.Buffer
		require.NoError(c.T, ledger.Export(ctx, c.Pool, &export, withFacts))
		report, err = verify.Ledger(ctx, &export, pins, verify.Options{})
		require.NoError(c.T, err)
		require.True(c.T, report.Valid, report.String())
	}
	return report
}
