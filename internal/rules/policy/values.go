package policy

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/money"
)

// Duration is a length of time, written as "90s", "1h30m" or "3d".
type Duration time.Duration

const longestDuration = 3650 * 24 * time.Hour

var (
	errDuration = errors.New(`must be a length of time with a unit, such as "30m", "72h" or "3d", up to ten years`)
	wholeDays   = regexp.MustCompile(`^(\d{1,4})d$`)
)

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string {
	text := d.Std().String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText writes the shortest spelling.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalJSON reads a duration.
func (d *Duration) UnmarshalJSON(value []byte) error {
	text := scalarText(value)
	if match := wholeDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1])
		text = strconv.Itoa(days*24) + "h"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 || parsed > longestDuration {
		return errDuration
	}
	*d = Duration(parsed)
	return nil
}

func scalarText(value []byte) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	return string(value)
}

// Ceilings are the most that may be paid in 24 hours at Class 0, 1 and 2.
type Ceilings [3]money.Amount

// Quorums are the signatures that each class needs.
type Quorums struct {
	Class1 Threshold `json:"1"`
	Class2 Threshold `json:"2"`
	Class3 Threshold `json:"3"`
	Class4 Threshold `json:"4"`
}

func (q Quorums) byClass() [4]Threshold { return [4]Threshold{q.Class1, q.Class2, q.Class3, q.Class4} }

// UnmarshalJSON also takes one threshold, for every class.
func (q *Quorums) UnmarshalJSON(value []byte) error {
	if jsontext.Value(value).Kind() == '{' {
		type plain Quorums
		return json.Unmarshal(value, (*plain)(q), json.RejectUnknownMembers(true))
	}
	var all Threshold
	err := all.UnmarshalJSON(value)
	*q = Quorums{all, all, all, all}
	return err
}

// Threshold is a number of members, or one of the shares below.
type Threshold string

// Shares of the board.
const (
	Majority  Threshold = "majority"
	TwoThirds Threshold = "two-thirds"
	Unanimous Threshold = "unanimous"
)

var errThreshold = errors.New("must be a number of members from 1 up, majority, two-thirds or unanimous")

// Of returns how many signatures the threshold asks of a board of that size.
func (t Threshold) Of(members int) int {
	switch t {
	case Majority:
		return members/2 + 1
	case TwoThirds:
		return (2*members + 2) / 3
	case Unanimous:
		return members
	}
	count, _ := strconv.Atoi(string(t))
	return count
}

// MarshalJSON writes a count as a number and a share as a string.
func (t Threshold) MarshalJSON() ([]byte, error) {
	if _, err := strconv.Atoi(string(t)); err == nil {
		return []byte(t), nil
	}
	return jsontext.AppendQuote(nil, t)
}

// UnmarshalJSON reads a count or a share.
func (t *Threshold) UnmarshalJSON(value []byte) error {
	*t = Threshold(strings.ToLower(scalarText(value)))
	if count, err := strconv.ParseInt(string(*t), 10, 32); err == nil {
		*t = Threshold(strconv.FormatInt(count, 10))
	}
	if t.Of(1) < 1 {
		return errThreshold
	}
	return nil
}

// UnmarshalJSONFrom gives what a rule leaves out the value that a tool with no rule has.
func (r *Rule) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type plain Rule
	*r = unlistedRule()
	return json.UnmarshalDecode(decoder, (*plain)(r))
}

func unlistedRule() Rule { return Rule{Seats: []string{AllSeats}, Class: 2} }
