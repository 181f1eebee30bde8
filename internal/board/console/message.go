package console

import (
	"html/template"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox"
)

func (v *visit) failedMessages(in *inbox) error {
	for _, source := range []struct {
		table *store.Table[outbox.Message]
		state lifecycle.MessageState
		need  string
	}{{&outbox.Posts, lifecycle.MessageUnknown, "Find out"}, {&outbox.Posts, lifecycle.MessageFailed, "Not delivered"}, {&outbox.NoticeBatches, lifecycle.MessageFailed, "Not delivered"}} {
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

func messageHeadline(kind string, m *outbox.View) template.HTML {
	if kind == outbox.NoticeBatches.Kind {
		return "Notices for the board"
	}
	return sentence("Forum post %s", govern.Quoted(m.Title))
}

func (v *visit) showMessage(it *item) error {
	m, err := outbox.Show(v.Call, it.ID)
	if err != nil {
		return err
	}
	it.Template, it.Headline, it.Detail, it.workflow = "message", messageHeadline(it.Kind, m), m, outbox.Workflow
	if m.State == lifecycle.MessageFailed || m.State == lifecycle.MessageUnknown {
		it.Section, it.Actions = "inbox", []action{{
			Name: "requeue", Label: "Send again", Style: "primary", Question: "Send it again?", Done: "It is queued again.",
			Detail:  "It gets a fresh set of attempts. The receiver can tell that it is the same message, so it is not published twice.",
			Command: "requeue " + m.ID, Path: outbox.RequeueOrder.Path(m.ID), Body: govern.NoInput{},
		}}
	}
	if m.State == lifecycle.MessageUnknown {
		it.Actions = append(it.Actions, resolveActions(m.ID)...)
	}
	return nil
}
