package apptest

import (
	"bytes"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/verify"
)

// VerifyWith returns the verifier's report under pins of the test's choosing, whatever its verdict.
func (c *Company) VerifyWith(pins *records.Pins, options verify.Options) *verify.Report {
	c.T.Helper()
	var export bytes.Buffer
	require.NoError(c.T, ledger.Export(c.T.Context(), c.Pool, &export, true))
	report, err := verify.Ledger(c.T.Context(), &export, pins, options)
	require.NoError(c.T, err)
	return report
}
