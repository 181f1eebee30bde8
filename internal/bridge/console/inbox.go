package console

import (
	"cmp"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/anchor"
	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/notice"
	"github.com/bylaw/bylaw/internal/store"
	"github.com/bylaw/bylaw/outbox"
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
	// MoreProposals is the cursor of the pending proposals that did not fit.
	MoreProposals string
	// Cut is set if anything else did not fit.
	Cut   bool
	Alarm string
}

// inboxSources each add what waits for a person.
var inboxSources = []func(*visit, *inbox) error{
	(*visit).openGap, (*visit).waitingProposals, (*visit).waitingPayments, (*visit).unknownHires,
	(*visit).quarantinedAgents, (*visit).changedTools, (*visit).failedMessages,
}

func (v *visit) readInbox() (*inbox, error) {
	in := &inbox{}
	for _, add := range inboxSources {
		if err := add(v, in); err != nil {
			return nil, err
		}
	}
	never := time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, entries := range [][]entry{in.Mine, in.Others} {
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(a.Deadline, never).Compare(cmp.Or(b.Deadline, never)) })
	}
	return in, nil
}

func (v *visit) inboxPage() (page, error) {
	in, err := v.readInbox()
	if err != nil {
		return page{}, err
	}
	decided, err := board.Proposals.List(v.Tx, store.Query{
		States: []string{board.Executed, board.Failed, board.Rejected, board.Expired, board.Withdrawn}, Paging: store.Paging{Limit: 6},
	})
	if err != nil {
		return page{}, err
	}
	for _, p := range decided.Items {
		in.Decided = append(in.Decided, v.proposalEntry(p))
	}
	anchoring, err := anchor.ReadStatus(v.Context(), v.DB())
	if err != nil {
		return page{}, err
	}
	in.Alarm = anchoring.Alarm
	return page{Template: "inbox", Section: "inbox", Title: "Inbox", Body: in}, nil
}

// oldest returns the items in one state that have waited longest.
func oldest[T any](v *visit, in *inbox, table *store.Table[T], state string) ([]*T, error) {
	found, err := table.List(v.Tx, store.Query{States: store.Only(state), OldestFirst: true, Paging: store.Paging{Limit: listed}})
	in.Cut = in.Cut || found.NextCursor != ""
	return found.Items, err
}

func (v *visit) proposalEntry(p *board.Proposal) entry {
	meaning := meaningOf(p)
	e := entry{ID: p.ID, Icon: meaning.Icon, Headline: meaning.Headline, By: who(p.Requester), Proposal: p.View(v.Call, false)}
	e.State = shownState(e.Proposal)
	switch {
	case p.Watcher != nil: // bylaw itself titles a request for a co-signature
	case strings.HasSuffix(p.Title, " "+p.Tool): // a draft's own title adds nothing to the headline
		e.Claim = notice.Shorten(p.Rationale)
	default:
		e.Claim = p.Title
	}
	if p.Stoppable() {
		e.Deadline, e.Ends = v.lastMoment(p), "Expires"
	}
	return e
}

func (v *visit) waitingProposals(in *inbox) error {
	pending, err := board.Proposals.List(v.Tx, store.Query{
		States: store.Only(board.Pending), OldestFirst: true, Paging: store.Paging{Limit: listed, Cursor: v.request.URL.Query().Get("proposals")},
	})
	if err != nil {
		return err
	}
	in.MoreProposals = pending.NextCursor
	approved, err := oldest(v, in, &board.Proposals, board.Approved)
	if err != nil {
		return err
	}
	unknown, err := oldest(v, in, &board.Proposals, board.Unknown)
	for _, p := range slices.Concat(pending.Items, approved, unknown) {
		switch e := v.proposalEntry(p); {
		case e.Proposal.State == board.Expired:
		case p.State == board.Unknown:
			e.Need, e.Icon = "Find out", "unknown"
			in.Mine = append(in.Mine, e)
		case v.mayVote(e.Proposal):
			e.Need = "Vote"
			in.Mine = append(in.Mine, e)
		default:
			in.Others = append(in.Others, e)
		}
	}
	return err
}

func (v *visit) mayVote(p *board.View) bool {
	return p.State == board.Pending && !slices.Contains(p.Approvals, v.member.Name) && !slices.Contains(p.Rejections, v.member.Name)
}

func (v *visit) waitingPayments(in *inbox) error {
	for _, state := range []string{authority.PaymentObjectionWindow, authority.PaymentUnknown} {
		payments, err := oldest(v, in, &company.Payments, state)
		if err != nil {
			return err
		}
		for _, p := range payments {
			e := entry{ID: p.ID, Icon: "unknown", Need: "Find out", Headline: paymentHeadline(p.PaymentTerms), By: who(p.Payer), Claim: p.Memo}
			if state == authority.PaymentObjectionWindow {
				e.Icon, e.Need, e.Deadline, e.Ends = "money", "May object", p.WindowEndsAt, "Goes ahead"
			}
			in.Mine = append(in.Mine, e)
		}
	}
	return nil
}

func (v *visit) failedMessages(in *inbox) error {
	for _, source := range []struct {
		table       *store.Table[outbox.Message]
		state, need string
	}{{&outbox.Posts, outbox.Unknown, "Find out"}, {&outbox.Posts, outbox.Failed, "Not delivered"}, {&outbox.Bulletins, outbox.Failed, "Not delivered"}} {
		messages, err := oldest(v, in, source.table, source.state)
		if err != nil {
			return err
		}
		for _, m := range messages {
			in.Mine = append(in.Mine, entry{ID: m.ID, Icon: "post", Need: source.need, Headline: messageHeadline(source.table.Kind, &m.View), By: m.Seat})
		}
	}
	return nil
}
