package runs

import (
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Seat is what is kept between one seat's runs. It exists once the seat has had a runner.
// Every start writes it, which is what lets only one run be open.
type Seat struct {
	Name string `json:"seat"`
	// Open is the id of the run that has not ended, if there is one.
	Open string `json:"open_run,omitzero"`
	// Due lists the routines that wait for a run, each once, and LastDue has when each last came due.
	Due     []string             `json:"due,omitempty"`
	LastDue map[string]time.Time `json:"last_due,omitempty"`
	// Told holds the ids of the news that the last run was started with. What the
	// agent left of that waits for a routine or other news, or it would run for ever.
	Told []string         `json:"told,omitempty"`
	Used authority.RunDay `json:"used"`
	// LimitToldOn is the last day on which the board was told of a limit.
	LimitToldOn string `json:"limit_told_on,omitzero"`
	// Failing is set from a run that failed until one completes.
	Failing bool `json:"failing,omitzero"`
}

var seats = store.Table[Seat]{Kind: "seat_runs", Unlisted: true}

func init() {
	seats.Index = func(s *Seat) store.Meta { return store.Meta{ID: seats.NamedID(s.Name)} }
}

func findSeat(tx *store.Tx, name string) (*Seat, error) { return seats.Find(tx, seats.NamedID(name)) }

// useToday brings Used to the present day, in which the call's record must then fall.
func (s *Seat) useToday(c *govern.Call) *authority.RunDay {
	year, month, day := c.Now.In(c.Policy.Location()).Date()
	c.Before(time.Date(year, month, day+1, 0, 0, 0, 0, c.Policy.Location()))
	s.Used = s.Used.At(c.Now, c.Policy)
	return &s.Used
}

func (s *Seat) makeDue(routine string) {
	if routine != "" && !slices.Contains(s.Due, routine) {
		s.Due = append(s.Due, routine)
	}
}

// takeRoutine returns the due routine to run next, or "", and takes it off the list
// with any that no longer apply. One that only keeps work moving comes last.
func (s *Seat) takeRoutine(c *govern.Call) (string, error) {
	s.Due = slices.DeleteFunc(s.Due, func(name string) bool { return !slices.Contains(c.Policy.SeatsOf(name), s.Name) })
	if len(s.Due) == 0 {
		return "", nil
	}
	next := slices.IndexFunc(s.Due, func(name string) bool { return !c.Policy.Routines[name].OnlyWithWork })
	if next < 0 {
		if busy, err := hasWork(c.Tx, s.Name); !busy {
			s.Due = nil
			return "", err
		}
		next = 0
	}
	routine := s.Due[next]
	s.Due = slices.Delete(s.Due, next, next+1)
	return routine, nil
}

// newsPerRun bounds a prompt, however much has happened.
const newsPerRun = 20

// pendingNews returns the seat's first news and its latest, and whether any of that is new to it.
func (s *Seat) pendingNews(tx *store.Tx) (pending []news.News, fresh bool, err error) {
	pending, more, err := news.Pending(tx, authority.Seat(s.Name), news.Filter{Limit: newsPerRun})
	if err != nil {
		return nil, false, err
	}
	if more {
		latest, err := news.Latest(tx, authority.Seat(s.Name))
		if err != nil {
			return nil, false, err
		}
		if latest != nil && !slices.ContainsFunc(pending, func(n news.News) bool { return n.ID == latest.ID }) {
			pending = append(pending, *latest)
		}
	}
	return pending, slices.ContainsFunc(pending, func(n news.News) bool { return !slices.Contains(s.Told, n.ID) }), nil
}

// hasWork reports whether a seat has news, or anything open that is its to move on.
func hasWork(tx *store.Tx, seat string) (bool, error) {
	for _, look := range []func(*store.Tx, string) (bool, error){
		func(tx *store.Tx, seat string) (bool, error) {
			latest, err := news.Latest(tx, authority.Seat(seat))
			return latest != nil, err
		},
		owns(&work.Handoffs, store.In(lifecycle.HandoffOpen, lifecycle.HandoffAccepted, lifecycle.HandoffOverdue)...),
		owns(&work.Todos, "open"),
		owns(&work.Issues, work.IssueOpen),
		owns(&work.Rocks, "on_track", "off_track"),
	} {
		if found, err := look(tx, seat); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func owns[T any](table *store.Table[T], states ...string) func(*store.Tx, string) (bool, error) {
	return func(tx *store.Tx, seat string) (bool, error) {
		page, err := table.List(tx, store.Query{Owner: seat, States: states, Limit: 1})
		return len(page.Items) > 0, err
	}
}
