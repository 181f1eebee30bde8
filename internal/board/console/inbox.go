package console

import (
	"html/template"
	"slices"
	"time"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// listed bounds each list of a page.
const listed = 100

// entry is one line of a list, or of the inbox.
type entry struct {
	ID, Icon string
	// Page, if set, stands in for the item's.
	Page string
	// Need says what is asked of a member.
	Need     string
	Headline template.HTML
	// By says whose it is, and At when it began or, if it is over, ended.
	By template.HTML
	At time.Time
	// Claim is what the agent itself says of it.
	Claim string
	// Deadline is zero for what waits for as long as it takes. Ends says what happens then.
	Deadline time.Time
	Ends     string
	Proposal *board.View
	Status   status
}

type inbox struct {
	Mine, Others []entry
	Decided      listing
	// MoreProposals, if some did not fit, is how many pending proposals come before those.
	MoreProposals int
	// Cut is set if anything else did not fit.
	Cut        bool
	Alarm      string
	PastQuota  []quotaView
	FirstSteps []firstStep
}

func (v *visit) readInbox() (*inbox, error) {
	in := &inbox{}
	if err := v.openGap(in); err != nil {
		return nil, err
	}
	for _, k := range sortedKinds() {
		if k.waiting == nil {
			continue
		}
		if err := k.waiting(v, in); err != nil {
			return nil, err
		}
	}
	for _, entries := range [][]entry{in.Mine, in.Others} {
		slices.SortStableFunc(entries, func(a, b entry) int { return sooner(a.Deadline, b.Deadline) })
	}
	return in, nil
}

func (v *visit) inboxPage() (page, error) {
	in, err := v.readInbox()
	if err != nil {
		return page{}, err
	}
	if in.Decided, err = v.preview("Decided", board.Decisions.Kind, store.Query{}); err != nil {
		return page{}, err
	}
	anchors, err := anchoring.ReadStatus(v.Context(), v.DB())
	if err != nil {
		return page{}, err
	}
	in.Alarm = anchors.Alarm
	if in.PastQuota, err = v.seatsPastQuota(); err != nil {
		return page{}, err
	}
	if in.FirstSteps, err = v.firstSteps(); err != nil {
		return page{}, err
	}
	return page{Template: "inbox", Section: "inbox", Title: "Inbox", Body: in}, nil
}

// mostUrgent returns the items in one state that are due first.
func mostUrgent[T any, S ~string](v *visit, in *inbox, table *store.Table[T], state S, deadline func(*T) (time.Time, error)) ([]*T, error) {
	items, next, err := soonest(v, table, state, 0, deadline)
	in.Cut = in.Cut || next > 0
	return items, err
}

// oldest is mostUrgent for items that have no deadline.
func oldest[T any, S ~string](v *visit, in *inbox, table *store.Table[T], states ...S) ([]*T, error) {
	found, err := table.List(v.Tx, store.Query{States: store.In(states...), OldestFirst: true, Limit: listed})
	in.Cut = in.Cut || found.NextCursor != ""
	return found.Items, err
}
