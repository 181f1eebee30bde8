package work

import (
	"cmp"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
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
	SourceRef   string `json:"source_ref,omitzero" max:"2000" doc:"Where it came from in another system. Never interpreted."`
	Owner       string `json:"owner,omitzero" max:"64" doc:"The seat that should solve it."`
}

var issueCreate = govern.Define(govern.Spec{
	Name: "issue_create", WhilePaused: true,
	Description: "Raise a problem, risk or idea for the team. This is the one change that works while the company is paused.",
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
	return issue, Issues.Insert(c.Tx, issue)
}

type issueUpdateInput struct {
	govern.ByID
	State       string `json:"state,omitzero" enum:"open,solved,dropped"`
	Title       string `json:"title,omitzero" max:"300"`
	Description string `json:"description,omitzero" max:"100000"`
	Owner       string `json:"owner,omitzero" max:"64" doc:"The seat that should solve it."`
	Resolution  string `json:"resolution,omitzero" doc:"What was decided."`
}

var issueUpdate = govern.Define(govern.Spec{
	Name: "issue_update", Overwrites: true, Replaces: true, DerivedFields: []string{"revisions"},
	Description: "Solve, drop, reopen, assign or reword an issue. What you leave out stays as it is, and text that you replace is kept. " +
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
	if in.State == IssueOpen {
		issue.ClosedBy = ""
	} else if in.State != "" && in.State != issue.State {
		issue.ClosedBy = c.Caller().String()
	}
	if c.Caller().Name == author {
		issue.AddressedTo = cmp.Or(in.Owner, issue.AddressedTo)
	}
	issue.State, issue.Owner, issue.UpdatedAt = cmp.Or(in.State, issue.State), cmp.Or(in.Owner, issue.Owner), c.Now
	was := edit{}
	was.set("title", &issue.Title, cmp.Or(in.Title, issue.Title))
	was.set("description", &issue.Description, cmp.Or(in.Description, issue.Description))
	was.set("resolution", &issue.Resolution, cmp.Or(in.Resolution, issue.Resolution))
	if err := issue.keep(c, issue.ID, was); err != nil {
		return nil, err
	}
	return issue, Issues.Put(c.Tx, issue)
})

type issueListInput struct {
	ID    string `json:"id,omitzero" max:"64" doc:"Only this issue. The pages are then of all its revisions."`
	State string `json:"state,omitzero" enum:"open,solved,dropped"`
	Owner string `json:"owner,omitzero" max:"64" doc:"Only those assigned to this seat."`
	govern.Dates
	store.Paging
}

var issueList = govern.Define(govern.Spec{
	Name: "issue_list", Read: true, Description: "List issues, newest first.",
}, func(c *govern.Call, in issueListInput) (store.Page[Issue], error) {
	return listRevised(c, &Issues, in.ID, in.Narrow(c, store.Query{Paging: in.Paging, States: store.In(in.State), Owner: in.Owner}))
})
