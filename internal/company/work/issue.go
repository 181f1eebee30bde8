package work

import (
	"cmp"
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

func init() { register(issueCreate, issueUpdate, issueList) }

// The states of an issue.
const (
	IssueOpen    = "open"
	IssueSolved  = "solved"
	IssueDropped = "dropped"
)

// Issue is a problem or an opportunity that the team should discuss and solve.
type Issue struct {
	ID          string    `json:"id"`
	State       string    `json:"state"`
	Title       string    `json:"title"`
	Description string    `json:"description,omitzero"`
	SourceRef   string    `json:"source_ref,omitzero"`
	Owner       string    `json:"owner,omitzero"`
	Resolution  string    `json:"resolution,omitzero"`
	RaisedBy    string    `json:"raised_by"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
	// AddressedTo is the owner that its author last named, whoever has been given it since.
	AddressedTo string `json:"addressed_to,omitzero"`
	ClosedBy    string `json:"closed_by,omitzero"`
	Revised
	Thread
}

// Issues is every issue.
var Issues = store.Table[Issue]{
	Kind: "issue", States: []string{IssueOpen, IssueSolved, IssueDropped},
	Counter: (*Issue).counter,
	Index:   func(i *Issue) store.Meta { return store.Meta{ID: i.ID, State: i.State, Owner: i.Owner} },
}

// NewIssue is what it takes to open an issue.
type NewIssue struct {
	Title       string `json:"title" max:"300" doc:"The problem, in one line."`
	Description string `json:"description,omitzero" max:"100000" doc:"What you saw, and why it matters."`
	SourceRef   string `json:"source_ref,omitzero" max:"2000" doc:"Where it came from."`
	Owner       string `json:"owner,omitzero" max:"64" doc:"The seat that should solve it."`
}

var issueCreate = govern.Define(govern.Spec{
	Name: "issue_create", MembersMayPropose: true, WhilePaused: true,
	Description: "Raise a problem, risk or idea for the team. It works in a pause.",
}, func(c *govern.Call, in NewIssue) (*Issue, error) {
	if err := checkSeat(c, "owner", in.Owner); err != nil {
		return nil, err
	}
	issue, err := OpenIssue(c, in)
	c.About(issue.ID)
	return issue, err
})

// OpenIssue stages an issue raised by the call's caller.
func OpenIssue(c *govern.Call, in NewIssue) (*Issue, error) { return openIssue(c, c.Caller(), in) }

func openIssue(c *govern.Call, by authority.Agent, in NewIssue) (*Issue, error) {
	issue := &Issue{
		ID: store.NewID(), State: IssueOpen, Title: in.Title, Description: in.Description, SourceRef: in.SourceRef,
		Owner: in.Owner, AddressedTo: in.Owner, RaisedBy: by.String(), CreatedAt: c.Now,
	}
	opened := issue.news(IssueOpen, "")
	opened.By = issue.RaisedBy
	return issue, errors.Join(Issues.Insert(c.Tx, issue), tell(c, news.Add, opened, issue.Owner))
}

func (i *Issue) news(state, reason string) news.News {
	return news.News{Kind: news.Issue, ItemID: i.ID, State: state, Title: i.Title, Reason: reason}
}

var issueKeeper = authority.System("issue")

// SolveIssue closes an issue that bylaw opened, if there is one and it is open, since its cause is gone.
func SolveIssue(c *govern.Call, id, resolution string) error {
	issue, err := Issues.Find(c.Tx, id)
	if issue == nil || issue.State != IssueOpen {
		return err
	}
	was := edit{}
	was.set("resolution", &issue.Resolution, resolution)
	issue.State, issue.ClosedBy, issue.UpdatedAt = IssueSolved, issueKeeper.String(), c.Now
	news.Settle(c, authority.Seat(issue.Owner), issue.ID)
	err = errors.Join(issue.keep(c, issue.ID, was), issue.add(c, issue.ID, Event{Event: IssueSolved, By: issue.ClosedBy, Text: resolution}))
	return errors.Join(err, Issues.Put(c.Tx, issue))
}

// announce stages the history of an update, and news of it for the issue's author and owners.
func (i *Issue) announce(c *govern.Call, before *Issue, author, comment string) (err error) {
	news.Settle(c, c.Caller(), i.ID)
	var happened []Event
	if i.Owner != before.Owner {
		happened = append(happened, Event{Event: EventAssigned, Text: "to " + i.Owner})
	}
	switch {
	case i.State != before.State && i.State == IssueOpen:
		happened = append(happened, Event{Event: "reopened"})
	case i.State != before.State:
		happened = append(happened, Event{Event: i.State, Text: i.Resolution})
	case i.Resolution != before.Resolution:
		happened = append(happened, Event{Event: "resolution", Text: i.Resolution})
	}
	for _, event := range happened {
		err = errors.Join(err, i.add(c, i.ID, event))
	}
	if len(happened) > 0 {
		last := happened[len(happened)-1]
		err = errors.Join(err, tell(c, news.Replace, i.news(last.Event, last.Text), i.Owner, before.Owner, author))
	}
	if comment != "" {
		err = errors.Join(err, i.comment(c, i.ID, i.Title, comment, i.Owner, author))
	}
	return err
}

type issueUpdateInput struct {
	govern.ByID
	State       string `json:"state,omitzero" enum:"open,solved,dropped"`
	Title       string `json:"title,omitzero" max:"300"`
	Description string `json:"description,omitzero" max:"100000"`
	Owner       string `json:"owner,omitzero" max:"64" doc:"The seat that should solve it."`
	Resolution  string `json:"resolution,omitzero" doc:"What was decided."`
	Comment     string `json:"comment,omitzero" max:"4000"`
}

var issueUpdate = govern.Define(govern.Spec{
	Name: "issue_update", MembersMayPropose: true, Overwrites: true, Replaces: true, DerivedFields: []string{"revisions", "history"},
	Description: "Comment on, solve, drop, reopen, assign or reword an issue. " +
		"Only its author rewords it. The seat that a critic's finding is about cannot close it.",
}, func(c *govern.Call, in issueUpdateInput) (*Issue, error) {
	if err := checkSeat(c, "owner", in.Owner); err != nil {
		return nil, err
	}
	issue, err := Issues.Get(c.Tx, in.ID)
	if err != nil {
		return nil, err
	}
	c.About(issue.ID)
	author, err := issue.author(c)
	if err != nil {
		return nil, err
	}
	if err := issue.permit(c, in, author); err != nil {
		return nil, err
	}
	before := *issue
	if in.State == IssueOpen {
		issue.ClosedBy = ""
	} else if in.State != "" && in.State != issue.State {
		issue.ClosedBy = c.Caller().String()
	}
	if c.Caller().Kind == authority.KindSeat && c.Caller().Name == author {
		issue.AddressedTo = cmp.Or(in.Owner, issue.AddressedTo)
	}
	issue.State, issue.Owner, issue.UpdatedAt = cmp.Or(in.State, issue.State), cmp.Or(in.Owner, issue.Owner), c.Now
	was := edit{}
	was.set("title", &issue.Title, cmp.Or(in.Title, issue.Title))
	was.set("description", &issue.Description, cmp.Or(in.Description, issue.Description))
	was.set("resolution", &issue.Resolution, cmp.Or(in.Resolution, issue.Resolution))
	if err := errors.Join(issue.keep(c, issue.ID, was), issue.announce(c, &before, author, in.Comment)); err != nil {
		return nil, err
	}
	return issue, Issues.Put(c.Tx, issue)
})

type issueListInput struct {
	ID    string `json:"id,omitzero" max:"64" doc:"Only this issue, with its history. The pages are then of all its revisions."`
	State string `json:"state,omitzero" enum:"open,solved,dropped"`
	Owner string `json:"owner,omitzero" max:"64"`
	govern.Dates
	store.Paging
}

var issueList = govern.Define(govern.Spec{
	Name: "issue_list", Read: true, Description: "List issues.",
}, func(c *govern.Call, in issueListInput) (store.Page[Issue], error) {
	page, err := listRevised(c, &Issues, in.ID, in.Narrow(c, store.Query{Paging: in.Paging, States: store.In(in.State), Owner: in.Owner}))
	if err == nil && in.ID != "" {
		issue := page.Items[0]
		issue.History, _, err = HistoryOf(c, issue.ID, store.Paging{Limit: in.Limit})
	}
	return page, err
})
