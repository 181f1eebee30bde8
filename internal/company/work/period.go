package work

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// span is the time that a period covers, from start until just before end.
type span struct{ start, end time.Time }

func spanOfMonths(year, first, count int) span {
	start := time.Date(year, time.Month(first), 1, 0, 0, 0, 0, time.UTC)
	return span{start, start.AddDate(0, count, 0)}
}

func spanOfWeek(year, week int) span {
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC) // always in ISO week 1
	monday := fourth.AddDate(0, 0, 7*(week-1)-(int(fourth.Weekday())+6)%7)
	return span{monday, monday.AddDate(0, 0, 7)}
}

var (
	labelDay    = regexp.MustCompile(`\b(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:\D|$)`)
	labelTokens = regexp.MustCompile(`\d+|\pL+`)
	labelNumber = regexp.MustCompile(`\d+`)
)

// spanOf reads the label of a day, week, month, quarter, half or year, in the usual
// spellings. One without a year is the latest that had begun when it was reported.
func spanOf(r Reading) (span, bool) {
	if at, err := time.Parse(time.RFC3339, r.Period); err == nil {
		return span{at, at.Add(time.Nanosecond)}, true
	}
	if day := labelDay.FindStringSubmatch(r.Period); day != nil {
		start, err := time.Parse("2006-1-2", strings.Join(day[1:], "-"))
		return span{start, start.AddDate(0, 0, 1)}, err == nil
	}
	tokens := labelTokens.FindAllString(strings.ToLower(r.Period), -1)
	if at := slices.IndexFunc(tokens, func(token string) bool { return len(token) == 4 && labelNumber.MatchString(token) }); at >= 0 {
		year, _ := strconv.Atoi(tokens[at]) // four digits
		return spanWithin(year, slices.Delete(tokens, at, at+1))
	}
	if len(tokens) == 0 || len(tokens) == 1 && labelNumber.MatchString(tokens[0]) {
		return span{}, false // a bare number need not be a month
	}
	for year := r.ReportedAt.Year() + 1; ; year-- {
		if within, known := spanWithin(year, tokens); !known || !within.start.After(r.ReportedAt) {
			return within, known
		}
	}
}

// spanWithin reads what is left of a label without its year.
func spanWithin(year int, tokens []string) (span, bool) {
	var unit string
	var number int
	for _, token := range tokens {
		n, err := strconv.Atoi(token)
		switch {
		case err == nil && number == 0 && n > 0:
			number = n
		case err != nil && unit == "":
			unit = token
		default:
			return span{}, false
		}
	}
	for month := time.January; month <= time.December; month++ {
		if len(unit) < 3 || !strings.HasPrefix(strings.ToLower(month.String()), unit) {
			continue
		}
		whole := spanOfMonths(year, int(month), 1)
		if number == 0 {
			return whole, true
		}
		return span{whole.start.AddDate(0, 0, number-1), whole.start.AddDate(0, 0, number)}, number <= 31
	}
	if number == 0 {
		return spanOfMonths(year, 1, 12), unit == ""
	}
	switch unit {
	case "w", "wk", "cw", "week":
		return spanOfWeek(year, number), number <= 53
	case "", "m", "month":
		return spanOfMonths(year, number, 1), number <= 12
	case "q", "quarter":
		return spanOfMonths(year, 3*number-2, 3), number <= 4
	case "h":
		return spanOfMonths(year, 6*number-5, 6), number <= 2
	}
	return span{}, false
}

// precedes reports whether a reading's period is over before another's begins. Labels
// that are no dates, such as "Sprint 9", compare by their numbers if they differ only in those.
func (r Reading) precedes(other Reading) bool {
	mine, isDated := spanOf(r)
	theirs, otherIsDated := spanOf(other)
	if isDated || otherIsDated {
		return isDated && otherIsDated && !mine.end.After(theirs.start)
	}
	words, numbers := splitLabel(r.Period)
	otherWords, otherNumbers := splitLabel(other.Period)
	return words == otherWords && slices.Compare(numbers, otherNumbers) < 0
}

func splitLabel(label string) (words string, numbers []int) {
	for _, digits := range labelNumber.FindAllString(label, -1) {
		number, _ := strconv.Atoi(digits) // the largest int if it is too long
		numbers = append(numbers, number)
	}
	return strings.ToLower(labelNumber.ReplaceAllString(label, "#")), numbers
}

// latestPeriodFirst orders readings that are given newest report first. Where
// periods overlap or cannot be compared, the newer report stays ahead.
func latestPeriodFirst(readings []Reading) (ordered []Reading) {
	for _, reading := range slices.Backward(readings) {
		at := len(ordered)
		for at > 0 && !reading.precedes(ordered[at-1]) {
			at--
		}
		ordered = slices.Insert(ordered, at, reading)
	}
	return ordered
}
