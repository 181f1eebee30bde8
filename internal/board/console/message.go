package console

import (
	"cmp"
	"encoding/json/v2"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox"
)

func init() {
	register(kind[outbox.Message]{
		Table: &outbox.Posts, Name: "post", Plural: "posts", Icon: "post", Section: "company", Owner: bySeat("Written by"),
		Entry: (*visit).postEntry, Page: (*visit).showMessage, Waiting: undelivered(&outbox.Posts, (*visit).postEntry),
	})
	register(kind[outbox.Message]{
		Table: &outbox.NoticeBatches, Name: "notice", Plural: "notices", Icon: "post", Section: "inbox",
		Entry: (*visit).noticesEntry, Page: (*visit).showMessage, Waiting: undelivered(&outbox.NoticeBatches, (*visit).noticesEntry),
	})
}

func (v *visit) postEntry(m *outbox.Message) (e entry, err error) {
	e = entry{
		Headline: sentence("Forum post %s", govern.Quoted(m.Title)), By: v.nameOf(m.Author), At: cmp.Or(m.ClosedAt, m.CreatedAt), Status: stateOf(m.State),
	}
	if m.State == lifecycle.MessagePending {
		e.Status, err = v.unlessHeld(e.Status, m.Answerable)
	}
	return e, err
}

func (*visit) noticesEntry(m *outbox.Message) (entry, error) {
	return entry{Headline: "Notices for the board", By: "bylaw", At: cmp.Or(m.ClosedAt, m.CreatedAt), Status: stateOf(m.State)}, nil
}

func undelivered(table *store.Table[outbox.Message], describe func(*visit, *outbox.Message) (entry, error)) func(*visit, *inbox) error {
	return func(v *visit, in *inbox) error {
		messages, err := oldest(v, in, table, lifecycle.MessageUnknown, lifecycle.MessageFailed)
		for _, m := range messages {
			e, err := describe(v, m)
			if err != nil {
				return err
			}
			e.ID, e.Icon, e.Need = m.ID, "post", "Send or drop"
			if m.State == lifecycle.MessageUnknown {
				e.Need = "Find out"
			}
			in.Mine = append(in.Mine, e)
		}
		return err
	}
}

func (v *visit) showMessage(stored *outbox.Message, it *item) error {
	m, err := outbox.Show(v.Call, stored.ID)
	if err != nil {
		return err
	}
	it.workflow, it.Note = outbox.Workflow, line(plainly(m.Waiting))
	if m.DeliveryError != "" {
		it.Alerts = append(it.Alerts, "<b>The last attempt failed.</b> "+line(plainly(m.DeliveryError)))
	}
	it.fact("Written by", v.nameOf(m.Author)+", "+when(m.CreatedAt))
	it.fact("Attempts", line(count(m.Attempts)))
	it.fact("The receiver calls it", line(m.ExternalRef))
	it.text("Title", m.Title)
	it.text("Text", readable(stored))
	if m.State == lifecycle.MessageFailed || m.State == lifecycle.MessageUnknown {
		it.Section, it.Actions = "inbox", []action{{
			Name: "requeue", Label: "Send again", Style: "primary", Question: "Send it again?", Done: "It is queued again.",
			Detail:  "It gets a fresh set of attempts. The receiver can tell that it is the same message, so it is not published twice.",
			Command: "requeue " + m.ID, Path: outbox.RequeueOrder.Path(m.ID), Body: govern.NoInput{},
		}}
	}
	if m.State == lifecycle.MessageFailed {
		it.Actions = append(it.Actions, action{
			Name: "drop", Label: "Drop it", Style: "danger", Question: "Drop it?", Done: "It is dropped.", Detail: "It leaves the inbox, and can never be sent.",
			Command: "drop " + m.ID, Path: outbox.DropOrder.Path(m.ID), Body: govern.NoInput{},
		})
	}
	if m.State == lifecycle.MessageUnknown {
		it.Actions = append(it.Actions, resolveActions(m.ID)...)
	}
	return v.addLink(it, "Its issue", m.IssueID)
}

// readable gives a batch's notices one to a paragraph, and a post as it is.
func readable(m *outbox.Message) string {
	var batch outbox.NoticeBatch
	if m.Seat != "" || json.Unmarshal([]byte(m.Body), &batch) != nil {
		return m.Body
	}
	var paragraphs []string
	for _, n := range batch.Data.Notices {
		paragraphs = append(paragraphs, strings.TrimSpace(n.Headline+"\n"+n.Text))
	}
	return strings.Join(paragraphs, "\n\n")
}
