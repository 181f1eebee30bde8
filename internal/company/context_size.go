package company

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// contextSize is above store.ShortAnswer, since much of a context is prose.
const contextSize = store.ShortAnswer + 2_000

// fit cuts the context until it is short, what matters least first. It never cuts a member's text
// in the news, nor the first piece of news, and More says where the rest is.
func (s *seatContext) fit() error {
	cuts := []func(){
		func() { s.cutPlan(4_000) },
		func() { s.cutWork(5) },
		func() { s.cutPlan(1_500) },
		func() { s.cutWork(2) },
		func() { s.cutNews(5) },
		s.cutInstructions,
		func() { s.cutWork(1) },
		func() { s.cutNews(2) },
		func() { s.cutNews(1) },
		func() { s.cutPlan(0) },
		s.cutCharter,
	}
	for _, cut := range cuts {
		if text, err := json.Marshal(s); err != nil || len(text) <= contextSize {
			return err
		}
		cut()
	}
	return nil
}

func (s *seatContext) pointTo(tool string) {
	if tool != "" && !slices.Contains(s.More, tool) {
		s.More = append(s.More, tool)
	}
}

func (s *seatContext) cutPlan(size int) {
	if len(s.VTO) <= size {
		return
	}
	short, _ := printable.ShortenJSON(jsontext.Value(s.VTO), size)
	if len(short) > size {
		short = nil
	}
	s.VTO = args.Free(short)
	s.pointTo("vto_get")
}

func (s *seatContext) cutWork(each int) {
	w := &s.OpenWork
	for _, kind := range []struct {
		briefs *[]brief
		tool   string
	}{
		{&w.Handoffs, "handoff_list"}, {&w.HandoffsSent, "handoff_list"}, {&w.Todos, "todo_list"}, {&w.Rocks, "rock_list"}, {&w.Metrics, "scorecard_get"},
		{&w.Issues, "issue_list"}, {&w.Proposals, "proposal_list"}, {&w.Payments, "payment_list"}, {&w.Questions, ""}, {&s.Skills, "skill_list"},
	} {
		if len(*kind.briefs) > each {
			*kind.briefs = (*kind.briefs)[:each]
			s.pointTo(kind.tool)
		}
		for i := range *kind.briefs {
			b := &(*kind.briefs)[i]
			b.Title = printable.Clip(b.Title, 200)
		}
	}
}

func (s *seatContext) cutInstructions() {
	s.OpenWork.Instructions = s.OpenWork.Instructions[:min(len(s.OpenWork.Instructions), 5)]
	for i := range s.OpenWork.Instructions {
		s.OpenWork.Instructions[i].Text = ""
		s.pointTo("handoff_list")
	}
}

func (s *seatContext) cutNews(most int) {
	if len(s.News) > most {
		s.News, s.MoreNews = s.News[:most], true
	}
}

func (s *seatContext) cutCharter() {
	if short := printable.Clip(s.Charter, 4_000); short != s.Charter {
		s.Charter = short
		s.pointTo("policy_get")
	}
}
