package console

import (
	"html/template"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// longestText is the most that a member can sign as an instruction, an answer or a comment.
const longestText = 4000

func init() {
	for _, table := range []*store.Table[work.Message]{&work.Questions, &work.BoardReports} {
		k := kind[work.Message]{
			Table: table, Name: table.Kind, Plural: table.Kind + "s", Icon: "post", Section: "inbox", Owner: bySeat("From"),
			Entry: func(v *visit, m *work.Message) (entry, error) {
				return entry{Headline: line(m.Headline()), By: v.name(m.From), Claim: m.Summary(), At: m.CreatedAt, Status: stateOf(m.State)}, nil
			},
			Page: func(v *visit, _ *work.Message, it *item) error { return v.showBoardMessage(it) },
		}
		if table == &work.Questions {
			k.Waiting = (*visit).waitingMessages // the reports too
		}
		register(k)
	}
}

func textField(label string) *field {
	return &field{Name: "text", Label: label, Required: true, MaxLength: longestText}
}

func (v *visit) waitingMessages(in *inbox) error {
	waiting, err := work.ReadInbox(v.Tx)
	in.Cut = in.Cut || waiting.More
	for _, m := range slices.Concat(waiting.Questions, waiting.Reports) {
		e := entry{ID: m.ID, Icon: "post", Need: "Read", Headline: line(m.Headline()), By: v.name(m.From), Claim: m.Summary()}
		if m.Kind == work.Questions.Kind {
			e.Need = "Answer"
		} else if m.InstructionID != "" {
			e.Claim = printable.Clip(m.Text, 200)
		}
		in.Mine = append(in.Mine, e)
	}
	return err
}

// showBoardMessage shows a question or a report.
func (v *visit) showBoardMessage(it *item) error {
	d, err := work.ShowDiscussion(v.Call, it.ID)
	if err != nil {
		return err
	}
	m := d.Message
	it.Template, it.Detail = "question", d
	answer := action{
		Name: "answer", Label: "Answer", Style: "primary", Question: "Answer " + m.From.Name + "?", Done: "The agent has your answer.",
		Detail:  "The agent reads it as the board’s word. It grants no permission.",
		Command: "answer " + m.ID + " TEXT", Field: textField("Your answer"), Path: work.AnswerOrder.Path(m.ID), Body: govern.NoInput{},
	}
	switch {
	case m.Answer != nil:
	case m.Kind == work.BoardReports.Kind:
		answer.Label = "Reply"
		it.Actions = append(it.Actions, answer)
	default:
		for i, option := range m.Options {
			choice, number := answer, strconv.Itoa(i+1)
			choice.Name, choice.Label, choice.Style = "option-"+number, "Choose option "+number, ""
			choice.Detail = "You sign the agent’s words as your answer: “" + printable.Line(option) + "”"
			choice.Field, choice.Body = nil, work.AnswerInput{Text: option}
			it.Actions = append(it.Actions, choice)
		}
		it.Actions = append(it.Actions, answer)
	}
	it.Actions = append(it.Actions, commentAction(m.ID))
	return nil
}

func commentAction(id string) action {
	return action{
		Name: "comment", Label: "Comment", Question: "Add a comment?", Done: "Your comment is added.",
		Detail:  "The seats that it concerns get it as news, with your name.",
		Command: "comment " + id + " TEXT", Field: textField("Your comment"), Path: work.CommentOrder.Path(id), Body: govern.NoInput{},
	}
}

// addDiscussion gives the page of an issue, a handoff or an instruction its history, and what a member can say on it.
func (v *visit) addDiscussion(it *item) error {
	if it.Kind != work.Issues.Kind && it.Kind != work.Handoffs.Kind {
		return nil
	}
	d, err := work.ShowDiscussion(v.Call, it.ID)
	if err != nil {
		return err
	}
	it.History, it.Actions = d.History, append(it.Actions, commentAction(it.ID))
	h := d.Handoff
	if h == nil {
		return nil
	}
	if h.Instruction != nil {
		it.Template, it.Kind, it.Title, it.Headline, it.Detail = "instruction", "instruction", "Instruction", instructionHeadline(h), h
	}
	then := commentAction(it.ID)
	then.Field = textField("Why")
	switch {
	case h.State == lifecycle.HandoffCompleted:
		then.Name, then.Label, then.Question, then.Done = "send-back", "Send back", "Send the work back?", "It is sent back."
		then.Detail, then.Body = "It is open again, and "+h.ToSeat+" gets your reason as news.", afterComment{work.SendBack}
		then.Command += " --send-back"
	case h.ClosedAt.IsZero():
		then.Name, then.Label, then.Style, then.Question, then.Done = "call-off", "Call it off", "danger", "Call the work off?", "It is cancelled."
		then.Detail, then.Body = "It ends as cancelled, and "+h.ToSeat+" gets your reason as news.", afterComment{work.Cancel}
		then.Command += " --cancel"
	default:
		return nil
	}
	it.Actions = append(it.Actions, then)
	return nil
}

// afterComment is a work.CommentInput whose text is yet to be typed.
type afterComment struct {
	Then string `json:"then"`
}

func instructionHeadline(h *work.Handoff) template.HTML {
	return line(h.Instruction.Member + " instructs " + h.ToSeat)
}

// tellPage has a form for each seat, and the latest instructions.
func (v *visit) tellPage() (page, error) {
	type seat struct {
		Name, Description string
		Tell              action
	}
	var seats []seat
	today := v.Now.In(v.Policy.Location()).Format(time.DateOnly)
	for _, name := range slices.Sorted(maps.Keys(v.Policy.Seats)) {
		if v.Policy.IsOrdinarySeat(name) {
			seats = append(seats, seat{name, v.Policy.Seats[name].Description, action{
				Name: "tell-" + name, Label: "Instruct", Question: "Instruct " + name + "?", Done: name + " has the instruction.",
				Detail: "You get a report when it ends. It grants no permission.", DueFrom: today,
				Command: "tell " + name + " TEXT", Field: textField("What to do"), Path: work.TellOrder.Path(name), Body: govern.NoInput{},
			}})
		}
	}
	given, err := work.Handoffs.List(v.Tx, store.Query{Parent: policy.BoardSeat, Limit: listed})
	return page{Template: "tell", Section: "inbox", Title: "Instructions", Body: struct {
		Seats []seat
		Given []*work.Handoff
	}{seats, given.Items}}, err
}
