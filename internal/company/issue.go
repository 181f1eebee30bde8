package company

import (
	"cmp"
	"time"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/store"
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
}

// Issues is every issue.
var Issues = store.Table[Issue]{
	Kind: "issue", States: []string{IssueOpen, IssueSolved, IssueDropped},
	Index: func(i *Issue) store.Meta { return store.Meta{ID: i.ID, State: i.State, Owner: i.Owner} },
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
func OpenIssue(c *govern.Call, in NewIssue) (*Issue, error) { return openIssue(c, c.Caller, in) }

func openIssue(c *govern.Call, by authority.Agent, in NewIssue) (*Issue, error) {
	issue := &Issue{
		ID: store.NewID(), State: IssueOpen, Title: in.Title, Description: in.Description, SourceRef: in.SourceRef,
		Owner: in.Owner, RaisedBy: by.String(), CreatedAt: c.Now,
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
	Name: "issue_update", Overwrites: true, Replaces: true,
	Description: "Solve, drop, reopen, assign or reword an issue. What you leave out stays as it is.",
}, func(c *govern.Call, in issueUpdateInput) (*Issue, error) {
	if err := checkSeat(c, "owner", in.Owner); err != nil {
		return nil, err
	}
	issue, err := Issues.Get(c.Tx, in.ID)
	if err != nil {
		return nil, err
	}
	issue.State, issue.Owner = cmp.Or(in.State, issue.State), cmp.Or(in.Owner, issue.Owner)
	issue.Title, issue.Description = cmp.Or(in.Title, issue.Title), cmp.Or(in.Description, issue.Description)
	issue.Resolution, issue.UpdatedAt = cmp.Or(in.Resolution, issue.Resolution), c.Now
	c.About(issue.ID)
	return issue, Issues.Put(c.Tx, issue)
})

type issueListInput struct {
	State string `json:"state,omitzero" enum:"open,solved,dropped"`
	Owner string `json:"owner,omitzero" max:"64" doc:"Only those assigned to this seat."`
	store.Paging
}

var issueList = govern.Define(govern.Spec{
	Name: "issue_list", Read: true, Description: "List issues, newest first.",
}, func(c *govern.Call, in issueListInput) (store.Page[Issue], error) {
	return Issues.List(c.Tx, store.Query{Paging: in.Paging, States: store.Only(in.State), Owner: in.Owner})
})
