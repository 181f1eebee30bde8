package verify_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestForgedRunsAreCaught(t *testing.T) {
	start := func(c *verifytest.Company, seat string, timeout time.Duration) {
		c.Write(verifytest.Step(authority.Seat(seat), "run_start"), authority.RunStart{Attempt: 1, ExpiresAt: c.Now.Add(timeout)})
	}
	run := func(c *verifytest.Company, usd string) {
		start(c, "finance", time.Minute)
		c.Write(verifytest.Step(authority.Seat("finance"), "run_end"), authority.RunEnd{Seat: "finance", Attempt: 1, USD: money.MustParse(usd)})
	}
	for want, forge := range map[string]func(*verifytest.Company){
		"":                    func(c *verifytest.Company) { run(c, "20"); c.Now = c.Now.Add(24 * time.Hour); run(c, "1") },
		"20.00 USD a day":     func(c *verifytest.Company) { run(c, "20"); run(c, "1") },
		"negative cost":       func(c *verifytest.Company) { run(c, "-1") },
		"another is under":    func(c *verifytest.Company) { start(c, "finance", time.Minute); run(c, "1") },
		"more time than":      func(c *verifytest.Company) { start(c, "finance", time.Hour) },
		"which is not a seat": func(c *verifytest.Company) { start(c, "board", time.Minute) },
		"60 runs a day": func(c *verifytest.Company) {
			for range 61 {
				run(c, "0")
			}
		},
		"during a pause": func(c *verifytest.Company) {
			pause := verifytest.Step(authority.Operator, authority.ActionPause)
			pause.ActionType, pause.ActionDetail.Event = records.TypeLifecycle, authority.ActionPause
			c.Write(pause)
			run(c, "0")
		},
	} {
		company := verifytest.Found("chair")
		company.Now = company.Now.Truncate(24 * time.Hour).Add(25 * time.Hour)
		forge(company)
		report, err := verify.Ledger(t.Context(), bytes.NewReader(company.Export), company.Pins, verify.Options{})
		require.NoError(t, err)
		require.Equal(t, want == "", report.Valid, report.String())
		require.Contains(t, report.String(), want)
	}
}
