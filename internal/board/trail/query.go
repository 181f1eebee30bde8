package trail

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Query picks entries. A zero field picks all.
type Query struct {
	// Seat takes in its sub-agents. It may be any agent in its short form, such as member:chair.
	Seat, Who, Tool string
	// Outcome is one of Outcomes, or the code of a refusal.
	Outcome string
	// Until is the first moment left out.
	Since, Until time.Time
	// Cursor is that of the last entry or page that was read.
	Cursor string
	// Last, without a Cursor, starts that many entries before the end.
	Last int
	// Wait has a read that finds nothing wait a while for the ledger to grow.
	Wait bool
}

// Two kinds of success that a reader wants to tell from the rest.
const (
	outcomeReplay = "replay"
	outcomeDrift  = "drift"
)

// Outcomes are what a Query can ask for, besides the codes of refusals.
var Outcomes = []string{
	records.OutcomeSuccess, records.OutcomeDenied, records.OutcomeFailure, records.OutcomeEscalated, records.OutcomeTimeout, outcomeReplay, outcomeDrift,
}

var refusalCode = regexp.MustCompile(`^[A-Z_]{1,40}$`)

// Filter returns what the query asks of the ledger, with no place to start.
func (q Query) Filter() (ledger.Filter, error) {
	filter := ledger.Filter{Who: q.Who, Tool: q.Tool, From: q.Since, Until: q.Until}
	if all := q.Seat + q.Who + q.Tool + q.Outcome; !utf8.ValidString(all) || strings.Contains(all, "\x00") {
		return filter, errors.New("the search holds a character that no name has")
	}
	if q.Seat != "" {
		filter.Agent = "urn:bylaw:seat:" + q.Seat
		if other, err := authority.ParseAgent("urn:bylaw:" + q.Seat); err == nil && !strings.Contains(q.Seat, ":sub:") {
			filter.Agent = other.URN()
		}
	}
	switch {
	case q.Outcome == outcomeReplay:
		filter.Contains = `"decision":"` + records.DecisionReplayed + `"`
	case q.Outcome == outcomeDrift:
		filter.Contains = `"drift_detected":true`
	case q.Outcome == "" || slices.Contains(Outcomes, q.Outcome):
		filter.Outcome = q.Outcome
	case refusalCode.MatchString(q.Outcome):
		filter.Contains = `"deny_reasons":["` + q.Outcome + `"`
		if q.Outcome != string(govern.Internal) { // a fault is recorded as a failure
			filter.Outcome = records.OutcomeDenied
		}
	default:
		return filter, fmt.Errorf("an outcome is %s or a refusal's code such as FORBIDDEN, not %.40q", strings.Join(Outcomes, ", "), q.Outcome)
	}
	return filter, nil
}

// Path returns the query as a path on the bridge.
func (q Query) Path() string {
	values := url.Values{"seat": {q.Seat}, "who": {q.Who}, "tool": {q.Tool}, "outcome": {q.Outcome}, "cursor": {q.Cursor},
		"last": {strconv.Itoa(q.Last)}, "wait": {strconv.FormatBool(q.Wait)}}
	for name, at := range map[string]time.Time{"since": q.Since, "until": q.Until} {
		if !at.IsZero() {
			values.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	return "/log?" + values.Encode()
}

// ParseQuery reads the query of a Path.
func ParseQuery(values url.Values) (q Query, err error) {
	q = Query{
		Seat: values.Get("seat"), Who: values.Get("who"), Tool: values.Get("tool"), Outcome: values.Get("outcome"),
		Cursor: values.Get("cursor"), Wait: values.Get("wait") == "true",
	}
	if last := values.Get("last"); last != "" {
		if q.Last, err = strconv.Atoi(last); err != nil {
			return q, govern.Refuse(govern.Invalid, "last is not a number")
		}
	}
	for name, into := range map[string]*time.Time{"since": &q.Since, "until": &q.Until} {
		if text := values.Get(name); text != "" && into.UnmarshalText([]byte(text)) != nil {
			return q, govern.Refuse(govern.Invalid, "%s is not a time such as 2030-01-02T15:04:05Z", name)
		}
	}
	return q, nil
}
