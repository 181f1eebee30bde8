package cli

import (
	"strconv"
	"time"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

// parsePeriod reads --since and --until. One that is not given is zero.
func parsePeriod(sinceText, untilText string) (since, until time.Time, err error) {
	if since, err = parseMoment("--since", sinceText); err != nil {
		return since, until, err
	}
	until, err = parseMoment("--until", untilText)
	if err == nil && !until.IsZero() && !since.Before(until) {
		err = usageError("--since must be before --until")
	}
	return since, until, err
}

// parseMoment takes a time with no zone for UTC, which is what is printed.
func parseMoment(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	var ago policy.Duration
	if ago.UnmarshalJSON([]byte(strconv.Quote(text))) != nil {
		return time.Time{}, usageError("%s needs a time such as 2030-01-02 or 2030-01-02T15:04:05Z, or how long ago, such as 1h or 7d", flag)
	}
	return time.Now().Add(-ago.Std()), nil
}
