package cli

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

func readInbox(sh *shell, client *member.Client) (work.Inbox, error) {
	return member.Get[work.Inbox](sh.ctx, client, "/messages")
}

// listMessages prints the questions and reports that wait, if there are any.
func listMessages(sh *shell, inbox work.Inbox) error {
	messages := slices.Concat(inbox.Questions, inbox.Reports)
	if len(messages) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(sh.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nID\tSENT\tMESSAGE\tTHE AGENT'S WORDS")
	for _, m := range messages {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", printable.Line(m.ID), m.CreatedAt.Format(time.RFC3339), printable.Line(m.Headline()), printable.Line(m.Summary()))
	}
	defer sh.notef("Read one with `bylaw board show ID`, and answer it with `bylaw board answer ID TEXT`.\n")
	if inbox.More {
		defer sh.notef("There are more, which are listed as these are answered.\n")
	}
	return table.Flush()
}

// showDiscussion prints a question, a report, a handoff or an issue.
func showDiscussion(sh *shell, client *member.Client, id string) error {
	d, err := member.Get[work.Discussion](sh.ctx, client, "/items/"+url.PathEscape(id))
	if err != nil {
		return err
	}
	var page sheet
	switch {
	case d.Message != nil:
		page.message(d.Message)
	case d.Handoff != nil:
		page.handoff(d.Handoff)
	case d.Issue != nil:
		page.line("Issue", "%s (%s), raised by %s", d.Issue.ID, d.Issue.State, d.Issue.RaisedBy)
		page.quote("In its author's words", d.Issue.Title+"\n"+d.Issue.Description)
		page.quote("Resolution", d.Issue.Resolution)
	}
	for _, event := range slices.Backward(d.History) {
		page.WriteString(printable.Line(fmt.Sprintf("%s  %s: %s", event.At.Format(time.RFC3339), event.By, strings.ReplaceAll(event.Event, "_", " "))) + "\n")
		page.WriteString(printable.Block("  | ", event.Text))
	}
	return sh.result(d, "%s", page.String())
}

// sheet is text for a terminal, in which nobody's words can pass for bylaw's.
type sheet struct{ strings.Builder }

func (s *sheet) line(label, format string, values ...any) {
	fmt.Fprintf(s, "%-12s %s\n", label, printable.Line(fmt.Sprintf(format, values...)))
}

func (s *sheet) quote(label, text string) {
	if text = strings.TrimSpace(text); text != "" {
		s.WriteString(printable.Line(label) + "\n" + printable.Block("  | ", text))
	}
}

func (s *sheet) message(m *work.Message) {
	s.line("Message", "%s (%s): %s", m.ID, m.State, m.Headline())
	s.line("Sent", "%s, by %s", m.CreatedAt.Format(time.RFC3339), m.From)
	if m.InstructionID != "" {
		s.line("Instruction", "%s: %s", m.InstructionID, m.Title)
		s.quote("The agent says (its own words, which nobody has checked)", m.Text)
	} else {
		s.quote("The agent says (its own words, which nobody has checked)", m.Title+"\n"+m.Text)
	}
	for i, option := range m.Options {
		s.line("Option "+strconv.Itoa(i+1), "%s", option)
	}
	if m.Answer != nil {
		s.quote(m.Answer.Member+" answered", m.Answer.Text)
	}
}

func (s *sheet) handoff(h *work.Handoff) {
	if h.Instruction != nil {
		s.line("Instruction", "%s (%s), to %s", h.ID, h.State, h.ToSeat)
		s.quote(h.Instruction.Member+" signed", h.Instruction.Text)
	} else {
		s.line("Handoff", "%s (%s), from %s to %s", h.ID, h.State, h.FromSeat, h.ToSeat)
		s.quote("In its sender's words", h.Title+"\n"+h.Description)
		s.quote("It is done when", h.AcceptanceCriteria)
	}
	s.line("Due", "%s", h.DueAt.Format(time.RFC3339))
	for _, label := range slices.Sorted(maps.Keys(h.DeliverableRefs)) {
		s.line("Evidence", "%s: %s", label, h.DeliverableRefs[label])
	}
}

// showMessages shows each question and report once and, at a terminal, takes the answer to a question.
func (w *watcher) showMessages() error {
	inbox, err := readInbox(w.sh, w.client)
	if err != nil {
		return nil // the next look at the proposals finds the same trouble, and says so
	}
	slices.Reverse(inbox.Reports)
	earlier := w.shownMessages
	w.shownMessages = map[string]bool{}
	for _, m := range slices.Concat(inbox.Reports, inbox.Questions) {
		w.shownMessages[m.ID] = true
		if !earlier[m.ID] {
			if err := w.showMessage(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watcher) showMessage(m *work.Message) error {
	switch {
	case w.sh.json:
		line, err := json.Marshal(m)
		w.sh.printf("%s\n", line)
		return err
	case w.typed == nil:
		w.sh.printf("%s  %s: “%s”\n", printable.Line(m.ID), printable.Line(m.Headline()), printable.Line(m.Summary()))
		return nil
	}
	var page sheet
	page.message(m)
	w.sh.printf("\a\n%s", page.String())
	if m.Kind != work.Questions.Kind {
		return nil
	}
	answer, err := w.ask("Your answer or an option's number, to sign; nothing to skip: ")
	if err != nil || answer == "" {
		return err
	}
	if number, _ := strconv.Atoi(answer); number >= 1 && number <= len(m.Options) {
		answer = m.Options[number-1]
	}
	if _, err := member.Order[work.Message](w.sh.ctx, w.client, work.AnswerOrder, m.ID, work.AnswerInput{Text: answer}); err != nil {
		w.sh.notef("%s\n", printable.Line(err.Error()))
		return nil
	}
	w.sh.printf("The agent has your answer.\n")
	return nil
}
