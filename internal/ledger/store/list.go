package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/ledger"
)

const (
	defaultPageSize = 50
	// maxPageBytes ends a page early, so that large items cannot make a huge answer.
	maxPageBytes = 1 << 20
)

// ErrBadCursor means that a cursor did not come from an earlier page.
var ErrBadCursor = errors.New("cursor: pass the next_cursor of the page before, or leave it out")

// Paging is the part of a list tool's input that picks a page.
type Paging struct {
	Limit  int    `json:"limit,omitzero" min:"1" max:"200" doc:"Items per page, with their texts whole. If left out, up to 50 that fit a short answer."`
	Cursor string `json:"cursor,omitzero" max:"64" doc:"The next_cursor of the page before."`
}

// Query picks items, newest first. Every combination of a state list with an
// owner or a parent is served by an index.
type Query struct {
	Paging
	// States, if empty, means all.
	States        []string
	Owner, Parent string
	OldestFirst   bool
	// Since and Until, if set, leave only the items that were last written at or after one and before the other.
	Since, Until time.Time
}

// Page is one page of a list.
type Page[T any] struct {
	Items      []*T   `json:"items"`
	NextCursor string `json:"next_cursor,omitzero"`
}

// In returns the States of a Query. An empty state, such as an optional filter that was left out, is no filter.
func In[S ~string](states ...S) (names []string) {
	for _, state := range states {
		if state != "" {
			names = append(names, string(state))
		}
	}
	return names
}

// List returns one page of committed items. It leaves no guard.
func (t *Table[T]) List(tx *Tx, query Query) (Page[T], error) {
	limit := cmp.Or(query.Limit, defaultPageSize)
	sql, args, err := t.listSQL(tx, query, limit+1)
	if err != nil {
		return Page[T]{}, err
	}
	rows, err := tx.DB().Query(tx.ctx, sql, args...)
	if err != nil {
		return Page[T]{}, err
	}
	defer rows.Close()
	page := Page[T]{Items: []*T{}}
	var position int64
	for size := 0; rows.Next(); {
		if len(page.Items) == limit || size > maxPageBytes {
			page.NextCursor = strconv.FormatInt(position, 36)
			break
		}
		if err := rows.Scan(&position, nil); err != nil {
			return Page[T]{}, err
		}
		data := rows.RawValues()[1]
		item, err := t.decode(data)
		if err != nil {
			return Page[T]{}, err
		}
		page.Items, size = append(page.Items, item), size+len(data)
	}
	return page, rows.Err()
}

// All returns every item that the query picks, ignoring its paging.
func (t *Table[T]) All(tx *Tx, query Query) ([]*T, error) {
	var items []*T
	for query.Paging = (Paging{Limit: 1000}); ; {
		page, err := t.List(tx, query)
		items = append(items, page.Items...)
		query.Cursor = page.NextCursor
		if err != nil || page.NextCursor == "" {
			return items, err
		}
	}
}

// Count returns how many items are in these states. It reads an index entry for each.
func (t *Table[T]) Count(tx *Tx, states ...string) (int, error) {
	rows, _ := tx.DB().Query(tx.ctx, `select count(*) from items where kind = $1 and state = any($2)`, t.Kind, t.orAllStates(states))
	return pgx.CollectExactlyOneRow(rows, pgx.RowTo[int])
}

func (t *Table[T]) orAllStates(states []string) []string {
	switch {
	case len(states) > 0:
		return states
	case len(t.AllStates()) > 0:
		return t.AllStates()
	}
	return []string{""}
}

// listSQL merges one index scan per state, so that a page costs the same at any table size.
func (t *Table[T]) listSQL(tx *Tx, query Query, limit int) (string, []any, error) {
	position, comparison, order := int64(math.MaxInt64), "<", " order by position desc limit $3"
	if query.OldestFirst {
		position, comparison, order = 0, ">", " order by position limit $3"
	}
	if query.Cursor != "" {
		var err error
		if position, err = t.positionOf(tx, query.Cursor); err != nil {
			return "", nil, err
		}
	}
	args := []any{t.Kind, position, limit}
	where := "kind = $1 and position " + comparison + " $2"
	for _, filter := range [][2]string{{"owner", query.Owner}, {"parent", query.Parent}} {
		if filter[1] != "" {
			args = append(args, filter[1])
			where += fmt.Sprintf(" and %s = $%d", filter[0], len(args))
		}
	}
	if !query.Since.IsZero() || !query.Until.IsZero() {
		first, end, err := ledger.Span(tx.ctx, tx.DB(), query.Since, query.Until)
		if err != nil {
			return "", nil, err
		}
		args = append(args, first, end)
		where += fmt.Sprintf(" and version > $%d and version <= $%d", len(args)-1, len(args))
	}
	var scans []string
	for _, state := range t.orAllStates(query.States) {
		args = append(args, state)
		scans = append(scans, fmt.Sprintf("(select position, data from items where %s and state = $%d%s)", where, len(args), order))
	}
	return "select position, data from (" + strings.Join(scans, " union all ") + ") found" + order, args, nil
}

// positionOf reads a cursor: a position, or the id of the last item of a page that Shorten cut.
func (t *Table[T]) positionOf(tx *Tx, cursor string) (position int64, err error) {
	id, isID := ParseID(cursor)
	if !isID {
		if position, err = strconv.ParseInt(cursor, 36, 64); err != nil {
			return 0, ErrBadCursor
		}
		return position, nil
	}
	err = tx.DB().QueryRow(tx.ctx, `select position from items where id = $1 and kind = $2`, id, t.Kind).Scan(&position)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, ErrBadCursor
	}
	return position, err
}

// MapPage shows each item of a page in another form.
func MapPage[T, V any](page Page[T], view func(*T) *V) Page[V] {
	views := Page[V]{Items: make([]*V, len(page.Items)), NextCursor: page.NextCursor}
	for i, item := range page.Items {
		views.Items[i] = view(item)
	}
	return views
}
