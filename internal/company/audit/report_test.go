package audit_test

import (
	"bytes"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/audit"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/dates"
	"github.com/bylaw/bylaw/internal/rules/reporting"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestWhoApprovedWhatLastMonth(t *testing.T) {
	b := openBooks(t, apptest.Options{Policy: "time_zone: Asia/Tokyo"})
	nextMonth := func() {
		month, _ := dates.Around("month", b.View().Now.In(b.View().Policy.Location()))
		b.Advance(month.End.Sub(b.View().Now) + time.Minute)
	}
	b.pay("3000", "Too early")
	nextMonth()
	large := b.pay("12000", "=A year of servers")
	b.pay("1000", "Not over")
	b.Advance(25 * time.Hour)
	b.pay("5", "Unsigned")
	b.intent("9000", "Only reserved")
	granted := Must(b.Member("treasurer").Cast(t.Context(), b.Proposal(b.proposeSkill("first")),
		board.Ballot{Vote: authority.Approve, Reason: "Routine", Standing: authority.StandingTerms{Seconds: 600}}))
	b.Approve(granted.ID)
	for _, name := range []string{"second", "third"} {
		apptest.Call[args](b.Company, "growth", "skill_publish", args{"name": name, "body": "b"})
	}
	nextMonth()
	b.pay("4000", "Too late")
	ask := func(query reporting.Query) *reporting.Report { return Must(audit.Report(b.View(), query)) }

	report := ask(reporting.Query{Kind: reporting.Payments, In: "last month", Over: "1,000"})
	require.Len(t, report.Rows, 1)
	require.Equal(t, large, report.Rows[0].Payment.ID)
	require.Regexp(t, `12,000.00 USD +Café Hosting +=A year of servers +settled +finance +chair, treasurer`, report.String())
	require.Contains(t, report.String(), "(Asia/Tokyo). Paid: 12,000.00 USD.")
	require.Len(t, ask(reporting.Query{Kind: reporting.Payments, Payee: "CAFE\u0301 host"}).Rows, 5)
	require.Empty(t, ask(reporting.Query{Kind: reporting.Payments, Seat: "growth"}).Rows)

	skills := ask(reporting.Query{Kind: reporting.Approvals, Since: "last month", Signer: "treasurer", Tool: "skill_publish"})
	require.Len(t, skills.Rows, 3)
	require.Equal(t, []string{"treasurer: Routine"}, skills.Rows[0].Reasons)
	require.Equal(t, []any{reporting.ByStanding, granted.Standing.ID}, []any{skills.Rows[2].Basis, skills.Rows[2].Standing.ID})
	require.Empty(t, ask(reporting.Query{Kind: reporting.Approvals, In: "this month", Tool: "skill_publish"}).Rows)

	for _, bad := range []string{"since=soon", "over=1,5", "payer=x", "in=2027&since=2026"} {
		_, err := audit.ReportFromURL(b.View(), reporting.Payments, Must(url.ParseQuery(bad)))
		apptest.RequireRefusal(t, govern.Invalid, err)
	}

	t.Run("a member reads the same through the bridge, and a seat cannot", func(t *testing.T) {
		path := "/reports/payments?in=last+month&over=1000"
		require.Equal(t, report.String(), Must(member.Get[*reporting.Report](t.Context(), b.Member("chair"), path)).String())
		for _, path := range []string{path, "/proofs/" + large} {
			_, err := member.Get[any](t.Context(), &member.Client{URL: b.BridgeURL(), Session: b.Token("finance")}, path)
			apptest.RequireRefusal(t, govern.Unauthenticated, err)
		}
	})

	t.Run("an export gives the same rows", func(t *testing.T) {
		var export bytes.Buffer
		require.NoError(t, ledger.Export(t.Context(), b.Pool, &export, true))
		verdict, rows, zone, err := verify.Actions(t.Context(), &export, b.Pins())
		require.NoError(t, err)
		require.True(t, verdict.Valid, verdict.String())
		for _, kind := range []string{reporting.Payments, reporting.Approvals} {
			query := reporting.Query{Kind: kind}
			offline, live := Must(query.Start(time.Now().In(zone))), ask(query)
			for _, row := range rows {
				require.NoError(t, offline.Add(row))
			}
			offline.Finish()
			require.Equal(t, essentials(live), essentials(offline))
		}
	})
}

func essentials(report *reporting.Report) (all [][]any) {
	for _, row := range report.Rows {
		line := []any{row.Basis, row.ProposalID, row.State, row.Tool, row.Class, row.AskedBy, append([]string{}, row.ApprovedBy...), row.Record}
		if p := row.Payment; p != nil {
			line = append(line, p.ID, p.State, p.Sum(), p.Payee, p.Memo)
		}
		all = append(all, line)
	}
	return all
}
