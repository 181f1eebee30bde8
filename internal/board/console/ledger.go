package console

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a member's time zone must be known on a server that has no zone files

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/board/trail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

const recordsPerPage = 50

type ledgerView struct {
	Query                   url.Values
	Agents, Tools, Outcomes []string
	Problem                 string
	Rows                    []row
	// Older is the link to the next page. SearchedTo is set if this one ended early, at that record.
	Older      string
	SearchedTo int64
	Anchoring  *anchoring.Status
	Total      int64
	Anchored   float64
}

// row is a record, with who was behind it and what is kept beside it.
type row struct {
	step
	Call trail.Entry
}

// Excerpt is the start of the call's arguments.
func (r row) Excerpt() string { return printable.Clip(string(r.Call.Brief()), 160) }

func (v *visit) rows(stored ...ledger.Stored) ([]row, error) {
	entries, err := trail.Entries(v.Context(), v.DB(), stored)
	rows := make([]row, len(entries))
	for i, entry := range entries {
		rows[i].step, _ = readStep(stored[i])
		rows[i].Call = entry
	}
	return rows, err
}

func (v *visit) ledgerPage() (page, error) {
	shown := &ledgerView{
		Query: v.request.URL.Query(), Agents: append(slices.Sorted(maps.Keys(v.Policy.Seats)), policy.BoardSeat),
		Outcomes: trail.Outcomes,
	}
	for _, member := range v.Policy.Board.Members {
		shown.Agents = append(shown.Agents, authority.Member(member.Name).String())
	}
	if asked := shown.Query.Get("seat"); asked != "" && !slices.Contains(shown.Agents, asked) {
		shown.Agents = append(shown.Agents, asked)
	}
	for _, tool := range v.Catalogue().Tools() {
		shown.Tools = append(shown.Tools, tool.Name)
	}
	var err error
	if shown.Anchoring, err = anchoring.ReadStatus(v.Context(), v.DB()); err != nil {
		return page{}, err
	}
	shown.Total = shown.Anchoring.Anchored + shown.Anchoring.Unanchored
	shown.Anchored = 100 * float64(shown.Anchoring.Anchored) / float64(shown.Total)
	result := page{Template: "ledger", Section: "ledger", Title: "Ledger", Body: shown, Still: true}

	filter, err := readFilter(shown.Query)
	if err != nil {
		shown.Problem = err.Error()
		return result, nil
	}
	found, err := ledger.Search(v.Context(), v.DB(), filter)
	if err != nil {
		return result, err
	}
	shown.Rows, err = v.rows(found.Records...)
	if found.More {
		next := maps.Clone(shown.Query)
		next.Set("before", strconv.FormatInt(found.Next, 10))
		shown.Older = "?" + next.Encode()
		if len(found.Records) < recordsPerPage {
			shown.SearchedTo = found.Next
		}
	}
	return result, err
}

// readFilter takes a seat by its name, and any other agent in its short form. Times are in the zone tz, or UTC.
func readFilter(query url.Values) (filter ledger.Filter, err error) {
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	if filter, err = (trail.Query{Seat: get("seat"), Who: get("who"), Tool: get("tool"), Outcome: get("outcome")}).Filter(); err != nil {
		return filter, err
	}
	filter.Limit = recordsPerPage
	if filter.Before, err = strconv.ParseInt(get("before"), 10, 64); err != nil && get("before") != "" {
		return filter, errors.New("before is not a record’s number")
	}
	zone, err := time.LoadLocation(get("tz"))
	if err != nil {
		return filter, errors.New("tz is not a time zone that this server knows")
	}
	for name, into := range map[string]*time.Time{"from": &filter.From, "until": &filter.Until} {
		if get(name) == "" {
			continue
		}
		if *into, err = time.ParseInLocation("2006-01-02T15:04", get(name), zone); err != nil {
			return filter, fmt.Errorf("%s is not a time such as 2030-01-02T15:04", name)
		}
	}
	return filter, nil
}

type recordView struct {
	row
	ledger ledger.Stored
	// Genuine is set if the server's key of the time signed the record for this place.
	Genuine bool
	Anchor  *witnessed
}

func (r recordView) Record() []byte { return r.ledger.Record }
func (r recordView) Facts() []byte  { return r.ledger.Facts }

func (v *visit) recordPage() (page, error) {
	missing := govern.Refuse(govern.NotFound, "the ledger has no record with that number")
	seq, err := strconv.ParseInt(v.request.PathValue("seq"), 10, 64)
	if err != nil {
		return page{}, missing
	}
	var shown recordView
	shown.ledger, err = ledger.Read(v.Context(), v.DB(), seq)
	if errors.Is(err, ledger.ErrNotFound) {
		return page{}, missing
	} else if err != nil {
		return page{}, err
	}
	rows, err := v.rows(shown.ledger)
	if err != nil {
		return page{}, err
	}
	shown.row = rows[0]
	if shown.Genuine, err = v.genuine(shown.ledger); err != nil {
		return page{}, err
	}
	shown.Anchor, err = v.anchorOf(seq)
	return page{Template: "record", Section: "ledger", Title: "Record " + count(seq), Body: shown}, err
}

func (v *visit) genuine(stored ledger.Stored) (bool, error) {
	key, err := v.console.LedgerKey(v.Context(), stored.Seq)
	if _, tampered := errors.AsType[*records.Fault](err); tampered {
		return false, nil
	} else if err != nil {
		return false, err
	}
	record, err := records.VerifyRecord(key, stored.Record)
	return err == nil && record.SequenceNumber == stored.Seq && record.SessionID == v.LedgerID(), nil
}
