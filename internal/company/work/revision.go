package work

import (
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

const (
	// recentRevisions, and recentRevisionBytes beyond the newest, bound those that an item carries.
	recentRevisions     = 5
	recentRevisionBytes = 16 << 10
)

// Revision is the text that one edit replaced.
type Revision struct {
	EditedBy string    `json:"edited_by"`
	EditedAt time.Time `json:"edited_at"`
	// Was holds the earlier text of each field that changed.
	Was map[string]string `json:"was"`
}

// Revised is part of each item whose text can be written over.
type Revised struct {
	// Revisions holds the latest, newest first. The revisions table has them all.
	Revisions []Revision `json:"revisions,omitempty"`
}

func (r *Revised) revised() *Revised { return r }

type storedRevision struct {
	ID     string `json:"id"`
	ItemID string `json:"item_id"`
	Revision
}

var revisions = store.Table[storedRevision]{
	Kind:  "revision",
	Index: func(r *storedRevision) store.Meta { return store.Meta{ID: r.ID, Parent: r.ItemID} },
}

// edit collects what an update writes over, by field.
type edit map[string]string

func (e edit) set(name string, field *string, text string) {
	if *field != "" && *field != text {
		e[name] = *field
	}
	*field = text
}

// keep stages what the edit wrote over, if anything, under the caller's name.
func (r *Revised) keep(c *govern.Call, itemID string, was edit) error {
	if len(was) == 0 {
		return nil
	}
	revision := Revision{EditedBy: c.Caller().String(), EditedAt: c.Now, Was: was}
	size := 0
	for i, earlier := range r.Revisions {
		for _, text := range earlier.Was {
			size += len(text)
		}
		if i == recentRevisions-1 || size > recentRevisionBytes {
			r.Revisions = r.Revisions[:i]
			break
		}
	}
	r.Revisions = slices.Insert(r.Revisions, 0, revision)
	return revisions.Insert(c.Tx, &storedRevision{ID: store.NewID(), ItemID: itemID, Revision: revision})
}

// listRevised is Table.List or, given an id, that one item with a page of all its revisions.
func listRevised[T any, P interface {
	*T
	revised() *Revised
}](c *govern.Call, table *store.Table[T], id string, query store.Query,
) (store.Page[T], error) {
	if id == "" {
		return table.List(c.Tx, query)
	}
	item, err := table.Get(c.Tx, id)
	if err != nil {
		return store.Page[T]{}, err
	}
	page, err := revisions.List(c.Tx, store.Query{Paging: query.Paging, Parent: table.Index(item).ID})
	shown := P(item).revised()
	shown.Revisions = nil
	for _, stored := range page.Items {
		shown.Revisions = append(shown.Revisions, stored.Revision)
	}
	return store.Page[T]{Items: []*T{item}, NextCursor: page.NextCursor}, err
}
