package dates_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/dates"
)

func TestPeriodsAsPeopleWriteThem(t *testing.T) {
	zone, err := time.LoadLocation("America/Santiago")
	require.NoError(t, err)
	now := time.Date(2027, 1, 8, 23, 30, 0, 0, zone)
	for text, want := range map[string]string{
		"last month":           "2026-12-01 00:00 2027-01-01 00:00",
		" This  Week":          "2027-01-04 00:00 2027-01-11 00:00",
		"last-quarter":         "2026-10-01 00:00 2027-01-01 00:00",
		"yesterday":            "2027-01-07 00:00 2027-01-08 00:00",
		"2026":                 "2026-01-01 00:00 2027-01-01 00:00",
		"2026-Q3":              "2026-07-01 00:00 2026-10-01 00:00",
		"march":                "2026-03-01 00:00 2026-04-01 00:00",
		"Feb 28, 2026":         "2026-02-28 00:00 2026-03-01 00:00",
		"2024-09-08":           "2024-09-08 01:00 2024-09-09 00:00", // that day had no midnight
		"2027-01-08 09:15":     "2027-01-08 09:15 2027-01-08 09:15",
		"2027-01-08T12:00:00Z": "2027-01-08 09:00 2027-01-08 09:00",
		"2 days ago":           "2027-01-06 23:30 2027-01-06 23:30",
	} {
		span, err := dates.Parse(text, now)
		require.NoError(t, err, text)
		require.Equal(t, want, span.Start.In(zone).Format("2006-01-02 15:04 ")+span.End.In(zone).Format("2006-01-02 15:04"), text)
	}
	for _, text := range []string{"", "01/02/2027", "2027-02-30", "next month", "2027-Q5"} {
		_, err := dates.Parse(text, now)
		require.ErrorContains(t, err, "is not a date", text)
	}
	span, err := dates.Between("2027-01-08", "2027-01-08", now)
	require.NoError(t, err)
	require.True(t, span.Contains(now), "until takes in its whole day")
	_, err = dates.Between("2027", "2025", now)
	require.ErrorContains(t, err, "before since")
}
