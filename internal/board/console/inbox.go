package console

import (
	"html/template"
	"slices"
	"strconv"
	"time"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

// listed bounds each list of a page.
const listed = 100

// entry is one line of the inbox.
type entry struct {
	ID, Icon string
	// Page, if set, stands in for the item's.
	Page string
	// Need says what is asked of a member.
	Need     string
	Headline template.HTML
	By       string
	// Claim is what the agent itself says of it.
	Claim string
	// Deadline is zero for what waits for as long as it takes. Ends says what happens then.
	Deadline time.Time
	Ends     string
	Proposal *board.View
	State    string
}

type inbox struct {
	Mine, Others, Decided []entry
	// MoreProposals, if some did not fit, is how many pending proposals come before those.
	MoreProposals int
	// Cut is set if anything else did not fit.
	Cut   bool
	Alarm string
}

// inboxSources each add what waits for a person.
var inboxSources = []func(*visit, *inbox) error{
	(*visit).openGap, (*visit).waitingProposals, (*visit).waitingPayments, (*visit).unknownHires,
	(*visit).quarantinedAgents, (*visit).changedTools, (*visit).failedMessages, (*visit).waitingMessages,
}

func (v *visit) readInbox() (*inbox, error) {
	in := &inbox{}
	for _, add := range inboxSources {
		if err := add(v, in); err != nil {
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
	decided, err := board.Proposals.List(v.Tx, store.Query{
		States: store.In(lifecycle.ProposalExecuted, lifecycle.ProposalFailed, lifecycle.ProposalRejected, lifecycle.ProposalExpired, lifecycle.ProposalWithdrawn), Paging: store.Paging{Limit: 6},
	})
	if err != nil {
		return page{}, err
	}
	for _, p := range decided.Items {
		in.Decided = append(in.Decided, v.proposalEntry(p))
	}
	anchors, err := anchoring.ReadStatus(v.Context(), v.DB())
	if err != nil {
		return page{}, err
	}
	in.Alarm = anchors.Alarm
	return page{Template: "inbox", Section: "inbox", Title: "Inbox", Body: in}, nil
}

// mostUrgent returns the items in one state that are due first.
func mostUrgent[T any, S ~string](v *visit, in *inbox, table *store.Table[T], state S, deadline func(*T) (time.Time, error)) ([]*T, error) {
	items, next, err := soonest(v, table, state, 0, deadline)
	in.Cut = in.Cut || next > 0
	return items, err
}

// oldest is mostUrgent for items that have no deadline.
func oldest[T any, S ~string](v *visit, in *inbox, table *store.Table[T], state S) ([]*T, error) {
	found, err := table.List(v.Tx, store.Query{States: store.In(state), OldestFirst: true, Limit: listed})
	in.Cut = in.Cut || found.NextCursor != ""
	return found.Items, err
}

func (v *visit) proposalEntry(p *board.Proposal) entry {
	meaning := p.Meaning(v.Call)
	e := entry{ID: p.ID, Icon: meaning.Topic, Headline: headline(meaning.Headline), By: board.WithWho(who(p.Requester), p.Who()), Proposal: p.View(v.Call, false)}
	e.State = shownState(e.Proposal)
	switch {
	case p.Watcher != nil: // bylaw itself titles a request for a co-signature
	case board.OwnTitle(p.Title, p.Tool) == "":
		e.Claim = notice.Shorten(p.Rationale)
	default:
		e.Claim = p.Title
	}
	return e
}

func (v *visit) waitingProposals(in *inbox) error {
	skip, err := strconv.ParseUint(v.request.URL.Query().Get("proposals"), 10, 31)
	if err != nil {
		skip = 0
	}
	var pending []*board.Proposal
	if pending, in.MoreProposals, err = soonest(v, &board.Proposals, lifecycle.ProposalPending, int(skip), v.lastMoment); err != nil {
		return err
	}
	approved, err := mostUrgent(v, in, &board.Proposals, lifecycle.ProposalApproved, v.lastMoment)
	if err != nil {
		return err
	}
	unknown, err := oldest(v, in, &board.Proposals, lifecycle.ProposalUnknown)
	if err != nil {
		return err
	}
	for _, p := range slices.Concat(pending, approved, unknown) {
		e := v.proposalEntry(p)
		if p.Stoppable() {
			e.Ends = "Expires"
			if e.Deadline, err = v.lastMoment(p); err != nil {
				return err
			}
		}
		switch {
		case e.Proposal.State == lifecycle.ProposalExpired:
		case p.State == lifecycle.ProposalUnknown:
			e.Need, e.Icon = "Find out", "unknown"
			in.Mine = append(in.Mine, e)
		case v.mayVote(e.Proposal):
			e.Need = "Vote"
			in.Mine = append(in.Mine, e)
		default:
			in.Others = append(in.Others, e)
		}
	}
	return nil
}

func (v *visit) mayVote(p *board.View) bool {
	return p.State == lifecycle.ProposalPending && !slices.Contains(p.Approvals, v.member.Name) && !slices.Contains(p.Rejections, v.member.Name)
}
