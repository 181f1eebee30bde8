package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/ledger/store"
)

// kind is what the console must know to give the items of one table a list and a page each.
type kind[T any] struct {
	Table *store.Table[T]
	// Name and Plural are in lower case. The list is at list/PLURAL, with dashes for spaces.
	Name, Plural string
	// Icon is one of _icons.html. Section is the part of the navigation whose page links to the list.
	Icon, Section string
	// Owner and Parent let the list filter by those fields of the table's index.
	Owner, Parent *filter
	// DerivedStates are those that Entry can give, and the index does not hold.
	DerivedStates []string

	// Entry words an item for a list, and for the head of its page. Its Status holds the state that the kind's tool gives.
	Entry func(*visit, *T) (entry, error)
	// Prepare, if set, reads in one go what Entry will need for several items.
	Prepare func(*visit, []*T) error
	// Page fills in the rest of an item's page.
	Page func(*visit, *T, *item) error
	// Waiting, if set, adds to the inbox what waits for a person.
	Waiting func(*visit, *inbox) error
}

// anyKind is a kind without its type.
type anyKind struct {
	Name, Plural, Section string
	// Path is the list's, or empty if the table is unlisted.
	Path          string
	Owner, Parent *filter
	// States are all that the list can filter by, and indexed those of the table.
	States, indexed []string

	list    func(*visit, store.Query) (entries []entry, nextCursor string, err error)
	entry   func(v *visit, id string) (entry, error)
	show    func(*visit, *item) (found bool, err error)
	waiting func(*visit, *inbox) error
}

// kinds holds what was registered, by its table's Kind.
var kinds = map[string]*anyKind{}

// register is called by the init of each kind's file.
func register[T any](k kind[T]) {
	erased := &anyKind{
		Name: k.Name, Plural: k.Plural, Section: k.Section, Owner: k.Owner, Parent: k.Parent,
		States: slices.Concat(k.Table.AllStates(), k.DerivedStates), indexed: k.Table.AllStates(),
		list: k.list, entry: k.entryByID, show: k.show, waiting: k.Waiting,
	}
	if !k.Table.Unlisted {
		erased.Path = strings.ReplaceAll(k.Plural, " ", "-")
	}
	kinds[k.Table.Kind] = erased
}

func (k kind[T]) entry(v *visit, found *T) (entry, error) {
	e, err := k.Entry(v, found)
	e.ID, e.Icon = cmp.Or(e.ID, k.Table.Index(found).ID), cmp.Or(e.Icon, k.Icon)
	return e, err
}

func (k kind[T]) entryByID(v *visit, id string) (entry, error) {
	found, err := k.Table.Get(v.Tx, id)
	if err != nil {
		return entry{}, err
	}
	entries, err := k.entries(v, found)
	return entries[0], err
}

func (k kind[T]) entries(v *visit, items ...*T) (entries []entry, err error) {
	if k.Prepare != nil {
		err = k.Prepare(v, items)
	}
	entries = make([]entry, len(items))
	for i := 0; err == nil && i < len(items); i++ {
		entries[i], err = k.entry(v, items[i])
	}
	if err == nil {
		err = v.addOutcomes(entries)
	}
	return entries, err
}

func (k kind[T]) list(v *visit, query store.Query) ([]entry, string, error) {
	found, err := k.Table.List(v.Tx, query)
	if err != nil {
		return nil, "", err
	}
	entries, err := k.entries(v, found.Items...)
	return entries, found.NextCursor, err
}

func (k kind[T]) show(v *visit, it *item) (bool, error) {
	found, err := k.Table.Find(v.Tx, it.ID)
	if found == nil {
		return false, err
	}
	e, err := k.entryByID(v, it.ID)
	if err != nil {
		return true, err
	}
	it.Kind, it.Title, it.Section, it.Headline, it.Status = k.Name, label(k.Name), k.Section, e.Headline, e.Status
	it.List = kinds[k.Table.Kind]
	if k.Page == nil {
		return true, nil
	}
	return true, k.Page(v, found, it)
}

// sortedKinds returns all in the order of their lists' names.
func sortedKinds() []*anyKind {
	return slices.SortedFunc(maps.Values(kinds), func(a, b *anyKind) int { return strings.Compare(a.Plural, b.Plural) })
}

// listsOf returns the kinds whose lists a section's page links to.
func listsOf(section string) []*anyKind {
	return slices.DeleteFunc(sortedKinds(), func(k *anyKind) bool { return k.Section != section || k.Path == "" })
}
