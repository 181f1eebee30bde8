package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/reporting"
	"github.com/bylaw/bylaw/internal/verify"
)

// Report is the flags of the report command.
type Report struct {
	reporting.Query
	CSV  bool   `name:"csv" help:"Print CSV, for a spreadsheet."`
	From string `placeholder:"EXPORT" help:"Verify an export, made --with-facts, and report on that."`
	Keys string `placeholder:"JWKS" help:"The keys that you pinned, for --from."`
}

// Export reports on the file that --from names, if it verifies.
func (r *Report) Export(ctx context.Context) (Result, error) {
	pins, err := (&Verify{Keys: r.Keys}).Pins()
	if err != nil {
		return nil, err
	}
	if _, err := r.Start(time.Now()); err != nil {
		return nil, err
	}
	return withFile(r.From, func(export io.Reader) (Result, error) {
		verdict, rows, zone, err := verify.Actions(ctx, export, pins)
		if err != nil {
			return nil, err
		} else if !verdict.Valid {
			return nil, fmt.Errorf("it does not verify: %w", verdict.Fault)
		}
		report, err := r.Start(time.Now().In(zone))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if row.Payment != nil && row.Payment.Currency == "" {
				return nil, errors.New("it lacks the amounts of its payments: ask for an export made --with-facts")
			}
			if err := report.Add(row); err != nil {
				return nil, err
			}
		}
		report.Finish()
		return r.Result(report), nil
	})
}

// Result returns a report that prints as the flags ask.
func (r *Report) Result(report *reporting.Report) Result { return reportResult{report, r.CSV} }

type reportResult struct {
	*reporting.Report
	csv bool
}

func (reportResult) ExitCode() int { return 0 }

func (r reportResult) String() string {
	if !r.csv {
		return r.Report.String()
	}
	var text strings.Builder
	_ = r.WriteCSV(&text) // a strings.Builder takes all
	return text.String()
}
