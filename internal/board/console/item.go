package console

import (
	"cmp"
	"errors"
	"html/template"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/workflows/namespace"
)

// item is the page of one thing, of any kind. _item.html shows its parts in this order.
type item struct {
	page
	ID, Kind string
	List     *anyKind
	Status   status
	Headline template.HTML

	Alerts []template.HTML
	Facts  []fact
	Texts  []govern.Passage
	// Detail is for the "detail" of the kind's own template, which page.Template then names.
	Detail   any
	Listings []listing
	Edits    []edit
	History  []work.Event
	// Note says why the item is in its state, beside the Actions.
	Note    template.HTML
	Actions []action

	Story       *story
	WorkflowURL string
	// Provable is set if proofs/ID has a proof of it.
	Provable bool

	// workflow names the item's, even if it has ended, and related the items whose records belong to its story.
	workflow string
	related  []string
	// records are any others that do.
	records []ledger.Stored
}

type fact struct {
	Label string
	Value template.HTML
}

// edit is what one write changed.
type edit struct {
	By      template.HTML
	At      time.Time
	Changes []govern.Change
}

// fact adds a line to the page, unless its value is empty.
func (it *item) fact(label string, value template.HTML) {
	if shows(value) {
		it.Facts = append(it.Facts, fact{label, value})
	}
}

// moment adds a line for a time, unless that is zero.
func (it *item) moment(label string, at time.Time) {
	if !at.IsZero() {
		it.fact(label, clock(at)+` <span class="soft">(`+when(at)+`)</span>`)
	}
}

// text adds words that an agent wrote, unless there are none.
func (it *item) text(label, text string) {
	if text != "" {
		it.Texts = append(it.Texts, govern.Passage{Label: label, Text: text})
	}
}

// data adds a line for JSON that an agent wrote, unless there is none.
func (it *item) data(label string, value []byte) error {
	if len(value) == 0 {
		return nil
	}
	shown, err := tree(value)
	it.fact(label, shown)
	return err
}

// addLink adds a line that leads to another item, unless there is none.
func (v *visit) addLink(it *item, label, id string) error {
	shown, err := v.mention(id)
	it.fact(label, shown)
	return err
}

// addListing adds the first entries of a kind's list.
func (v *visit) addListing(it *item, title, kind string, query store.Query) error {
	shown, err := v.preview(title, kind, query)
	it.Listings = append(it.Listings, shown)
	return err
}

func (v *visit) itemPage() (page, error) {
	id, _ := store.ParseID(v.request.PathValue("id"))
	described, missing := v.Describe(v.request.PathValue("id"))
	if _, gone := errors.AsType[*store.NotFoundError](missing); missing != nil && !gone {
		return page{}, missing
	}
	// An item of a kind that is not registered shows only its state and its story.
	it := &item{ID: id, Kind: cmp.Or(described.Kind, "item"), Status: stateOf(described.State), workflow: described.Workflow}
	it.page, it.Headline = page{Template: "item", Section: "company", Title: label(it.Kind), Body: it}, line(label(it.Kind))
	for name, k := range kinds {
		if name != described.Kind && (missing == nil || k.Path != "") { // Describe knows no unlisted item
			continue
		}
		if found, err := k.show(v, it); err != nil {
			return page{}, err
		} else if found {
			missing = nil
		}
	}
	err := v.addDiscussion(it)
	if err != nil {
		return page{}, err
	}
	if it.Story, err = v.story(id, slices.DeleteFunc(it.related, func(id string) bool { return id == "" }), it.records); err != nil {
		return page{}, err
	}
	// Records outlive an item that was purged, and a link to it should still tell them.
	if missing != nil && len(it.Story.Steps) == 0 {
		return page{}, missing
	}
	if ui := v.console.TemporalUI; ui != nil && it.workflow != "" {
		it.WorkflowURL = ui.JoinPath("namespaces", v.console.Namespace, "workflows", namespace.WorkflowID(v.LedgerID(), it.workflow, id)).String()
	}
	return it.page, nil
}
