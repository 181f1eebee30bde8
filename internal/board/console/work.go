package console

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"html/template"
	"maps"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func init() {
	register(kind[work.Issue]{
		Table: &work.Issues, Name: "issue", Plural: "issues", Icon: "unknown", Section: "company", Owner: bySeat("Owner"),
		Entry: func(v *visit, i *work.Issue) (entry, error) {
			by := "Raised by " + v.nameOf(i.RaisedBy)
			if i.Owner != "" {
				by += " for " + line(i.Owner)
			}
			return entry{Headline: quoted(i.Title), By: by, At: i.CreatedAt, Status: stateOf(i.State)}, nil
		},
		Page: (*visit).showIssue,
	})
	register(kind[work.Todo]{
		Table: &work.Todos, Name: "to-do", Plural: "to-dos", Icon: "check", Section: "company", Owner: bySeat("Owner"),
		Entry: func(_ *visit, t *work.Todo) (entry, error) {
			e := entry{Headline: quoted(t.Title), By: line(t.Owner), At: t.UpdatedAt, Status: stateOf(t.State)}
			if t.State == "open" {
				e.Deadline, e.Ends = t.DueAt, "Due"
			}
			return e, nil
		},
		Page: (*visit).showTodo,
	})
	register(kind[work.Rock]{
		Table: &work.Rocks, Name: "rock", Plural: "rocks", Icon: "plan", Section: "company", Owner: bySeat("Owner"), Parent: &filter{"Quarter", nearQuarters},
		Entry: func(_ *visit, r *work.Rock) (entry, error) {
			return entry{Headline: quoted(r.Title), By: sentence("%s · %s", r.Owner, r.Quarter), At: r.UpdatedAt, Status: stateOf(r.State)}, nil
		},
		Page: (*visit).showRock,
	})
	register(kind[work.Handoff]{
		Table: &work.Handoffs, Name: "handoff", Plural: "handoffs", Icon: "out", Section: "company", Owner: bySeat("To"), Parent: bySeat("From"),
		Entry: handoffEntry, Page: (*visit).showHandoff,
	})
}

func nearQuarters(v *visit) (choices []choice, _ error) {
	for back := -1; back < 8; back++ {
		quarter := string(work.QuarterOf(time.Date(v.Now.Year(), v.Now.Month()-time.Month(3*back), 1, 0, 0, 0, 0, time.UTC)))
		choices = append(choices, choice{quarter, quarter})
	}
	return choices, nil
}

// addSource links to the item that a source_ref names, and shows any other as the text that it is.
func (v *visit) addSource(it *item, reference string) error {
	source, err := v.mention(sourceID(reference))
	it.fact("Source", cmp.Or(source, line(reference)))
	return err
}

// addEdits shows each revision against the text that followed it. now holds the present text of each field.
func (v *visit) addEdits(it *item, revised work.Revised, now map[string]string) {
	text := func(value string) []byte { encoded, _ := json.Marshal(value); return encoded } // stored text is valid UTF-8
	for _, revision := range revised.Revisions {
		made := edit{By: v.nameOf(revision.EditedBy), At: revision.EditedAt}
		for _, name := range slices.Sorted(maps.Keys(revision.Was)) {
			made.Changes = append(made.Changes, govern.Change{Words: govern.Say("Changed the %s", name), Before: text(revision.Was[name]), After: text(now[name])})
			now[name] = revision.Was[name]
		}
		it.Edits = append(it.Edits, made)
	}
}

func (v *visit) showIssue(i *work.Issue, it *item) (err error) {
	it.fact("Raised by", v.nameOf(i.RaisedBy)+", "+when(i.CreatedAt))
	it.fact("Owner", line(cmp.Or(i.Owner, "Nobody yet")))
	it.fact("Closed by", v.nameOf(i.ClosedBy))
	it.moment("Last changed", i.UpdatedAt)
	it.text("Description", i.Description)
	it.text("Resolution", i.Resolution)
	v.addEdits(it, i.Revised, map[string]string{"title": i.Title, "description": i.Description, "resolution": i.Resolution})
	if source := sourceID(i.SourceRef); source != "" {
		// The record that opened it names its source. That record's time is cut to the millisecond.
		it.records, err = ledger.FirstOnItemFrom(v.Context(), v.DB(), source, i.CreatedAt.Add(-time.Millisecond))
		it.records = slices.DeleteFunc(it.records, func(stored ledger.Stored) bool {
			opened, _ := readStep(stored)
			return opened.At.Sub(i.CreatedAt) > time.Minute
		})
	}
	return errors.Join(err, v.addSource(it, i.SourceRef))
}

func (v *visit) showTodo(t *work.Todo, it *item) error {
	it.fact("Owner", line(t.Owner))
	it.moment("Due", t.DueAt)
	it.moment("Noted", t.CreatedAt)
	it.text("Description", t.Description)
	v.addEdits(it, t.Revised, map[string]string{"title": t.Title, "description": t.Description})
	return v.addSource(it, t.SourceRef)
}

func (v *visit) showRock(r *work.Rock, it *item) error {
	it.fact("Owner", line(r.Owner))
	it.fact("Quarter", line(string(r.Quarter)))
	it.moment("Last changed", r.UpdatedAt)
	it.text("Description", r.Description)
	it.text("Where its owner says it stands", r.Note)
	v.addEdits(it, r.Revised, map[string]string{"note": r.Note, "details": r.Details.String()})
	return it.data("Details", r.Details)
}

func handoffEntry(_ *visit, h *work.Handoff) (entry, error) {
	e := entry{Headline: quoted(h.Title), By: sentence("From %s to %s", h.FromSeat, h.ToSeat), At: h.ClosedAt, Status: stateOf(h.State)}
	switch {
	case h.State == lifecycle.HandoffOverdue && !h.EscalatedAt.IsZero():
		e.Status = e.Status.but(string(h.State), "Overdue, and the board was told")
	case h.State == lifecycle.HandoffCompleted && h.Late:
		e.Status = e.Status.but("late", "Completed late")
	}
	if h.ClosedAt.IsZero() {
		e.Deadline, e.Ends = h.DueAt, "Due"
	}
	return e, nil
}

func (v *visit) showHandoff(h *work.Handoff, it *item) error {
	it.workflow = work.HandoffWorkflow
	it.fact("From", line(h.FromSeat)+", "+when(h.CreatedAt))
	it.fact("To", line(h.ToSeat))
	it.moment("Due", h.DueAt)
	it.moment("Accepted", h.AcceptedAt)
	it.moment("Ended", h.ClosedAt)
	var evidence template.HTML
	for _, name := range slices.Sorted(maps.Keys(h.DeliverableRefs)) {
		evidence += "<p>" + line(name) + ": <code>" + line(h.DeliverableRefs[name]) + "</code></p>"
	}
	it.fact("Delivered", evidence)
	it.text("The work", h.Description)
	it.text("It is done when", h.AcceptanceCriteria)
	it.text("The last word on it", h.Note)
	return errors.Join(it.data("Details", h.Details), v.addSource(it, h.SourceRef), v.addLink(it, "Its issue", h.IssueID))
}
