package outbox

import (
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Tools are the forum's tools.
var Tools = []*govern.Tool{forumPost, forumList}

type postInput struct {
	Title string `json:"title" max:"300"`
	Body  string `json:"body" max:"100000"`
}

var forumPost = govern.Define(govern.Spec{
	Name:         "forum_post",
	LeadsOutside: true,
	Explain:      govern.Means("post", "Publish %s on the forum", "title", "The post becomes public, signed by the company."),
	Description: "Publish a post on the public forum, signed by the company. It is queued at once and delivered in the background, " +
		"with retries, so never post it again. Follow it with forum_list.",
}, func(c *govern.Call, in postInput) (*View, error) {
	m := &Message{
		View: View{ID: store.NewID(), State: lifecycle.MessagePending, Title: in.Title, Body: in.Body, Author: c.Caller().String(), CreatedAt: c.Now},
		Seat: c.Caller().Name, Answerable: c.Caller(),
	}
	forumChannel.prove(c, m)
	if err := Posts.Insert(c.Tx, m); err != nil {
		return nil, err
	}
	return forumChannel.view(c, m)
})

type listInput struct {
	ID          string `json:"id,omitzero" max:"64" doc:"Only this post."`
	State       string `json:"state,omitzero" enum:"pending,delivered,failed,unknown,dropped"`
	WaitSeconds int    `json:"wait_seconds,omitzero" min:"0" max:"50" doc:"With id: wait this long for the post to be delivered or to fail."`
	govern.Dates
	store.Paging
}

var forumList = govern.Define(govern.Spec{
	Name: "forum_list", Read: true,
	Description: "List the company's forum posts, with how their delivery stands.",
}, listPosts)

func listPosts(c *govern.Call, in listInput) (page store.Page[View], err error) {
	var posts store.Page[Message]
	if in.ID == "" {
		posts, err = Posts.List(c.Tx, in.Narrow(c, store.Query{Paging: in.Paging, States: store.In(in.State)}))
	} else {
		posts.Items = make([]*Message, 1)
		posts.Items[0], err = govern.Await(c, &Posts, in.ID, in.WaitSeconds, func(m *Message) bool { return m.State != lifecycle.MessagePending })
	}
	page = store.Page[View]{Items: make([]*View, len(posts.Items)), NextCursor: posts.NextCursor}
	for i := 0; err == nil && i < len(posts.Items); i++ {
		page.Items[i], err = forumChannel.view(c, posts.Items[i])
	}
	return page, err
}

// Show returns a post or a batch.
func Show(c *govern.Call, id string) (*View, error) {
	m, ch, err := load(c.Tx, id)
	if err != nil {
		return nil, err
	}
	return ch.view(c, m)
}

func (ch *channel) view(c *govern.Call, m *Message) (_ *View, err error) {
	view := m.View
	if m.State == lifecycle.MessagePending {
		view.Waiting, _, err = ch.waits(c, m)
	}
	return &view, err
}

// RequeueOrder gives a failed post or batch a fresh set of attempts. A post
// keeps its nonce, so the forum cannot store it twice.
var RequeueOrder = board.DefineOrder(authority.ActionRequeue, "/posts/{id}/requeue", func(c *govern.Call, id string, _ govern.NoInput) (*View, error) {
	m, ch, err := load(c.Tx, id)
	if err != nil {
		return nil, err
	}
	if m.State != lifecycle.MessageFailed && m.State != lifecycle.MessageUnknown {
		return nil, govern.Refuse(govern.Conflict, "%s %s is %s, and only a failed or unknown one can be requeued", ch.table.Kind, m.ID, m.State)
	}
	m.State, m.Attempts, m.ClosedAt, m.Answerable = lifecycle.MessagePending, 0, time.Time{}, c.Caller()
	if err := ch.save(c, m); err != nil {
		return nil, err
	}
	return ch.view(c, m)
})
