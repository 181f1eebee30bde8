// Package dates reads days and periods as people write them.
package dates

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Span is the time from Start until just before End. A zero bound is open.
type Span struct {
	Start time.Time `json:"since,omitzero"`
	End   time.Time `json:"until,omitzero"`
}

// Contains reports whether a moment is in the span.
func (s Span) Contains(at time.Time) bool {
	return !at.Before(s.Start) && (s.End.IsZero() || at.Before(s.End))
}

// Around returns the day, week, month, quarter or year that holds a moment, in that moment's zone.
// A week starts on Monday.
func Around(unit string, at time.Time) (span Span, ok bool) {
	year, month, day := at.Date()
	months, days := 0, 0
	switch unit {
	case "day":
		days = 1
	case "week":
		day, days = day-(int(at.Weekday())+6)%7, 7
	case "month":
		day, months = 1, 1
	case "quarter":
		month, day, months = month-(month-1)%3, 1, 3
	case "year":
		month, day, months = time.January, 1, 12
	default:
		return span, false
	}
	return Span{startOfDay(year, month, day, at.Location()), startOfDay(year, month+time.Month(months), day+days, at.Location())}, true
}

// startOfDay also serves a zone whose clocks skip midnight, for which time.Date may give the evening before.
func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Hour() > 12 {
		_, start = start.ZoneBounds()
	}
	return start
}

var (
	lengthBack = regexp.MustCompile(`^(?:last )?(\d{1,5}) ?(m|min|minute|h|hour|d|day|w|week)s?(?: ago)?$`)
	quarter    = regexp.MustCompile(`^(?:(\d{4})[- ]?q([1-4])|q([1-4])[- ](\d{4}))$`)
	lengths    = map[byte]time.Duration{'m': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}
	synonyms   = map[string]string{"today": "this day", "yesterday": "last day"}
	// layouts gives the unit that each one names. The order of day and month is never guessed.
	layouts = [][2]string{
		{"2006-1-2", "day"}, {"2006/1/2", "day"}, {"2 Jan 2006", "day"}, {"2 January 2006", "day"}, {"Jan 2 2006", "day"}, {"January 2 2006", "day"},
		{"2006-1", "month"}, {"Jan 2006", "month"}, {"January 2006", "month"}, {"Jan", "month"}, {"January", "month"}, {"2006", "year"},
		{"2006-01-02 15:04", ""}, {"2006-01-02 15:04:05", ""}, {"2006-01-02t15:04", ""}, {"2006-01-02t15:04:05", ""},
	}
)

// Parse reads a period, such as 2027-01-08, March 2027 or last month, in the zone of now.
// A moment, such as 2027-01-08T09:00:00Z or 36h, is a span that ends where it starts.
func Parse(text string, now time.Time) (Span, error) {
	if at, err := time.Parse(time.RFC3339, strings.TrimSpace(text)); err == nil {
		return Span{at, at}, nil
	}
	words := strings.ToLower(strings.Join(strings.Fields(strings.NewReplacer(",", " ", "last-", "last ", "this-", "this ").Replace(text)), " "))
	if synonym, found := synonyms[words]; found {
		words = synonym
	}
	which, unit, _ := strings.Cut(words, " ")
	if span, ok := Around(unit, now); ok && which == "this" {
		return span, nil
	} else if ok && which == "last" {
		span, _ = Around(unit, span.Start.Add(-time.Second))
		return span, nil
	}
	if match := lengthBack.FindStringSubmatch(words); match != nil {
		count, _ := strconv.Atoi(match[1])
		at := now.Add(-time.Duration(min(count, int(200*365*24*time.Hour/lengths[match[2][0]]))) * lengths[match[2][0]])
		return Span{at, at}, nil
	}
	if match := quarter.FindStringSubmatch(words); match != nil {
		year, _ := strconv.Atoi(match[1] + match[4])
		number, _ := strconv.Atoi(match[2] + match[3])
		span, _ := Around("quarter", time.Date(year, time.Month(3*number), 1, 12, 0, 0, 0, now.Location()))
		return span, nil
	}
	for _, layout := range layouts {
		if span, ok := parseLayout(layout[0], layout[1], words, now); ok {
			return span, nil
		}
	}
	return Span{}, fmt.Errorf(`%.40q is not a date: write 2027-01-08, 2027-01, 2027-Q1, "March 2027", "last month", yesterday or 30d`, text)
}

func parseLayout(layout, unit, words string, now time.Time) (Span, bool) {
	if unit == "" {
		at, err := time.ParseInLocation(layout, words, now.Location())
		return Span{at, at}, err == nil
	}
	date, err := time.Parse(layout, words)
	if err != nil {
		return Span{}, false
	}
	year := date.Year()
	if year == 0 { // a month alone is the latest that has begun
		year = now.Year()
		if date.Month() > now.Month() {
			year--
		}
	}
	return Around(unit, time.Date(year, date.Month(), date.Day(), 12, 0, 0, 0, now.Location()))
}

// Between returns the span from the start of since to the end of until. Either may be empty.
func Between(since, until string, now time.Time) (span Span, err error) {
	var first, last Span
	if since != "" {
		if first, err = Parse(since, now); err != nil {
			return span, fmt.Errorf("since: %w", err)
		}
	}
	if until != "" {
		if last, err = Parse(until, now); err != nil {
			return span, fmt.Errorf("until: %w", err)
		}
		if last.End.Before(first.Start) || last.End.IsZero() {
			return span, fmt.Errorf("until: %.40q is before since", until)
		}
	}
	return Span{first.Start, last.End}, nil
}
