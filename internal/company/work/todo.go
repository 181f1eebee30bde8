package work

import (
	"cmp"
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func init() { register(todoCreate, todoUpdate, todoList) }

// Todo is a small commitment of one seat.
type Todo struct {
	ID          string    `json:"id"`
	State       string    `json:"state"`
	Title       string    `json:"title"`
	Description string    `json:"description,omitzero"`
	Owner       string    `json:"owner"`
	DueAt       time.Time `json:"due_at"`
	SourceRef   string    `json:"source_ref,omitzero"`
	CreatedBy   string    `json:"created_by,omitzero"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	Revised
}

// Todos holds the to-dos, by owner.
var Todos = store.Table[Todo]{
	Kind: "todo", States: []string{"open", "done", "dropped"},
	Counter: (*Todo).counter,
	Index:   func(t *Todo) store.Meta { return store.Meta{ID: t.ID, State: t.State, Owner: t.Owner} },
}

func (t *Todo) news() news.News {
	return news.News{Kind: news.Todo, ItemID: t.ID, State: t.State, Title: t.Title}
}

const todoLife = 7 * 24 * time.Hour

type todoCreateInput struct {
	Title       string      `json:"title" max:"200"`
	Description string      `json:"description,omitzero"`
	Owner       string      `json:"owner,omitzero" max:"32" doc:"A seat; yours if left out. Only the integrator may name another."`
	DueAt       args.Moment `json:"due_at,omitzero" doc:"A time, or a date (its end); a week from now if left out."`
	SourceRef   string      `json:"source_ref,omitzero" max:"2000" doc:"Where this came from, such as an issue's id."`
}

var todoCreate = govern.Define(govern.Spec{
	Name:        "todo_create",
	Description: "Note a small commitment. For work that another seat must accept and prove, use handoff_create.",
}, func(c *govern.Call, in todoCreateInput) (*Todo, error) {
	todo := &Todo{
		ID: store.NewID(), State: "open", Title: in.Title, Description: in.Description, SourceRef: in.SourceRef,
		Owner: cmp.Or(in.Owner, c.Caller().Name), DueAt: cmp.Or(deadline(c, in.DueAt), c.Now.Add(todoLife)), CreatedBy: c.Caller().String(), CreatedAt: c.Now, UpdatedAt: c.Now,
	}
	if err := errors.Join(checkSeat(c, "owner", todo.Owner), requireOwner(c, todo.Owner, "give that seat a to-do")); err != nil {
		return nil, err
	}
	c.About(todo.ID)
	return todo, errors.Join(Todos.Insert(c.Tx, todo), tell(c, news.Add, todo.news(), todo.Owner))
})

type todoUpdateInput struct {
	govern.ByID
	State       string      `json:"state,omitzero" enum:"open,done,dropped"`
	Title       string      `json:"title,omitzero" max:"200"`
	Description *string     `json:"description,omitzero"`
	Owner       string      `json:"owner,omitzero" max:"32" doc:"Only the integrator may change it."`
	DueAt       args.Moment `json:"due_at,omitzero"`
}

var todoUpdate = govern.Define(govern.Spec{
	Name: "todo_update", Overwrites: true, Replaces: true, DerivedFields: []string{"revisions"},
	Description: "Change or close a to-do. For its owner and the integrator.",
}, func(c *govern.Call, in todoUpdateInput) (*Todo, error) {
	todo, err := Todos.Get(c.Tx, in.ID)
	if err != nil {
		return nil, err
	}
	c.About(todo.ID)
	formerOwner := todo.Owner
	if err := errors.Join(requireOwner(c, todo.Owner, "change this to-do"), reassign(c, &todo.Owner, in.Owner)); err != nil {
		return nil, err
	}
	todo.State, todo.DueAt, todo.UpdatedAt = cmp.Or(in.State, todo.State), cmp.Or(deadline(c, in.DueAt), todo.DueAt), c.Now
	was := edit{}
	was.set("title", &todo.Title, cmp.Or(in.Title, todo.Title))
	was.set("description", &todo.Description, *cmp.Or(in.Description, &todo.Description))
	if err := todo.keep(c, todo.ID, was); err != nil {
		return nil, err
	}
	news.Settle(c, c.Caller(), todo.ID)
	return todo, errors.Join(Todos.Put(c.Tx, todo), tellOwners(c, todo.news(), todo.Owner, formerOwner))
})

type todoListInput struct {
	ID    string `json:"id,omitzero" max:"64" doc:"Only this to-do, with pages of its revisions."`
	State string `json:"state,omitzero" enum:"open,done,dropped"`
	Owner string `json:"owner,omitzero" max:"32"`
	govern.Dates
	store.Paging
}

var todoList = govern.Define(govern.Spec{
	Name: "todo_list", Read: true, Description: "List to-dos.",
}, func(c *govern.Call, in todoListInput) (store.Page[Todo], error) {
	return listRevised(c, &Todos, in.ID, in.Narrow(c, store.Query{Paging: in.Paging, States: store.In(in.State), Owner: in.Owner}))
})
