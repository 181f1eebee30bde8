package console

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

const (
	entriesPerPage = 50
	// previewed is how many entries of a list another page shows.
	previewed = 8
)

// filter is a drop-down list that picks an owner or a parent.
type filter struct {
	Label   string
	Choices func(*visit) ([]choice, error)
}

type choice struct{ Value, Label string }

// bySeat picks a seat by its name.
func bySeat(label string) *filter { return &filter{label, seatChoices} }

// byAgent picks a seat or a member by its short name.
func byAgent(label string) *filter {
	return &filter{label, func(v *visit) ([]choice, error) {
		choices, err := seatChoices(v)
		for _, name := range v.Policy.MemberNames() {
			choices = append(choices, choice{authority.Member(name).String(), who(authority.Member(name))})
		}
		return choices, err
	}}
}

func seatChoices(v *visit) (choices []choice, _ error) {
	for _, seat := range slices.Sorted(maps.Keys(v.Policy.Seats)) {
		choices = append(choices, choice{seat, seat})
	}
	return choices, nil
}

// byItem picks one of a table's newest items by its id.
func byItem[T any](label string, table *store.Table[T], name func(*T) string) *filter {
	return &filter{label, func(v *visit) (choices []choice, err error) {
		found, err := table.List(v.Tx, store.Query{Limit: listed})
		for _, item := range found.Items {
			choices = append(choices, choice{table.Index(item).ID, name(item)})
		}
		return choices, err
	}}
}

// listing is some of a list's entries.
type listing struct {
	// ID is that of its element.
	ID, Title string
	Entries   []entry
	// More leads to the rest.
	More string
}

type listView struct {
	listing
	Filters []selector
	Path    string
	// Filtered is set if a filter is in use, and Newest leads back from a later page.
	Filtered bool
	Newest   string
	Siblings []*anyKind
}

// selector is a filter as the form shows it.
type selector struct {
	Name, Label, Picked string
	Choices             []choice
}

// listURL returns the address of the page of a kind's list that a query picks.
func listURL(kind string, query store.Query) string {
	values := url.Values{}
	for name, value := range map[string]string{
		"state": strings.Join(query.States, ","), "owner": query.Owner, "parent": query.Parent, "cursor": query.Cursor,
	} {
		if value != "" {
			values.Set(name, value)
		}
	}
	return strings.TrimSuffix(Path+"list/"+kinds[kind].Path+"?"+values.Encode(), "?")
}

// preview returns the first entries of a kind's list, with a link to it.
func (v *visit) preview(title, kind string, query store.Query) (listing, error) {
	query.Limit = cmp.Or(query.Limit, previewed)
	entries, _, err := kinds[kind].pick(v, query)
	return listing{ID: kinds[kind].Path, Title: title, Entries: entries, More: listURL(kind, query)}, err
}

// pick goes by the states that the entries show, which can be ahead of the index.
func (k *anyKind) pick(v *visit, query store.Query) ([]entry, string, error) {
	asked := query.States
	if slices.ContainsFunc(asked, func(state string) bool { return !slices.Contains(k.indexed, state) }) {
		query.States = nil
	}
	entries, next, err := k.list(v, query)
	return slices.DeleteFunc(entries, func(e entry) bool { return len(asked) > 0 && !slices.Contains(asked, e.Status.State) }), next, err
}

func (v *visit) listPage() (page, error) {
	for name, k := range kinds {
		if k.Path == v.request.PathValue("kind") {
			return v.showList(name, k)
		}
	}
	return page{}, govern.Refuse(govern.NotFound, "the console has no such list")
}

func (v *visit) showList(name string, k *anyKind) (page, error) {
	query, err := k.readQuery(v.request.URL.Query())
	if err != nil {
		return page{}, err
	}
	shown := &listView{Path: k.Path, Siblings: listsOf(k.Section), Filtered: len(query.States) > 0 || query.Owner+query.Parent != ""}
	shown.Title = label(k.Plural)
	var next string
	if shown.Entries, next, err = k.pick(v, query); errors.Is(err, store.ErrBadCursor) {
		return page{}, govern.Refuse(govern.Invalid, "this link to a later page is broken")
	} else if err != nil {
		return page{}, err
	}
	at := func(cursor string) string { moved := query; moved.Cursor = cursor; return listURL(name, moved) }
	if next != "" {
		shown.More = at(next)
	}
	if query.Cursor != "" {
		shown.Newest = at("")
	}
	shown.Filters, err = k.selectors(v, query)
	return page{Template: "list", Section: k.Section, Title: shown.Title, Body: shown, Still: true}, err
}

func (k *anyKind) readQuery(values url.Values) (store.Query, error) {
	query := store.Query{Owner: values.Get("owner"), Parent: values.Get("parent"), Limit: entriesPerPage, Cursor: values.Get("cursor")}
	if all := query.Owner + query.Parent; !utf8.ValidString(all) || strings.Contains(all, "\x00") {
		return query, govern.Refuse(govern.Invalid, "the filter holds a character that no name has")
	}
	for state := range strings.SplitSeq(values.Get("state"), ",") {
		switch {
		case state == "" || slices.Contains(query.States, state):
		case !slices.Contains(k.States, state):
			return query, govern.Refuse(govern.Invalid, "no %s has the state %.40q", k.Name, state)
		default:
			query.States = append(query.States, state)
		}
	}
	return query, nil
}

func (k *anyKind) selectors(v *visit, query store.Query) (all []selector, err error) {
	// A link may have picked what the form does not offer, such as several states.
	add := func(s selector, pickedLabel string) {
		if s.Picked != "" && !slices.ContainsFunc(s.Choices, func(c choice) bool { return c.Value == s.Picked }) {
			s.Choices = append(s.Choices, choice{s.Picked, pickedLabel})
		}
		all = append(all, s)
	}
	if len(k.States) > 0 {
		states := selector{Name: "state", Label: "State", Picked: strings.Join(query.States, ",")}
		for _, state := range k.States {
			states.Choices = append(states.Choices, choice{state, stateWords(state)})
		}
		add(states, label(strings.Join(query.States, ", ")))
	}
	for i, f := range []*filter{k.Owner, k.Parent} {
		if f == nil {
			continue
		}
		s := []selector{{Name: "owner", Picked: query.Owner}, {Name: "parent", Picked: query.Parent}}[i]
		if s.Choices, err = f.Choices(v); err != nil {
			return nil, err
		}
		s.Label = f.Label
		add(s, s.Picked)
	}
	return all, nil
}
