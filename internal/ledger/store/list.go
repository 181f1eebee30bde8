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
	"github.com/bylaw/bylaw/internal/server/memory"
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
	// Seat, if set, leaves the items whose owner is that seat or one of its sub-agents. It reads an index entry for each.
	Seat string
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
	rows, err := t.listRows(tx, query, limit)
	if err != nil {
		return Page[T]{}, err
	}
	page, size := Page[T]{Items: []*T{}}, 0
	for i, row := range rows {
		if i == limit || size > maxPageBytes || row.Data == nil {
			page.NextCursor = strconv.FormatInt(rows[i-1].Position, 36)
			break
		}
		item, err := t.decode(row.Data)
		if err != nil {
			return Page[T]{}, err
		}
		page.Items, size = append(page.Items, item), size+len(row.Data)
	}
	return page, nil
}

type listedRow struct {
	Position int64
	Size     int
	// Data is nil beyond the page.
	Data []byte
}

// listRows returns a page's rows and at least one more, if there are more. A
// page that turns out large is read a second time, once there is room for it.
func (t *Table[T]) listRows(tx *Tx, query Query, limit int) ([]listedRow, error) {
	sql, args, err := t.listSQL(tx, query, limit+1)
	if err != nil {
		return nil, err
	}
	for room := maxSharedRow; ; {
		found, _ := tx.DB().Query(tx.ctx, sql, append(args, room)...)
		rows, err := pgx.CollectRows(found, pgx.RowToStructByPos[listedRow])
		if err != nil {
			return nil, err
		}
		size := 0
		for i := 0; i < min(len(rows), limit) && size <= maxPageBytes; i++ {
			size += rows[i].Size
		}
		if err := memory.Reserve(tx.ctx, size); err != nil || size <= room {
			return rows, err
		}
		room = size + maxSharedRow // for items that come meanwhile
	}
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
// It takes one more argument: the bytes beyond which items come without their data.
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
	if query.Seat != "" {
		args = append(args, query.Seat)
		where += fmt.Sprintf(" and owner >= $%[1]d and owner < $%[1]d || ';' and split_part(owner, ':sub:', 1) = $%[1]d", len(args))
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
		scans = append(scans, fmt.Sprintf("(select position, coalesce(size, pg_column_size(data)) as size, data from items where %s and state = $%d%s)", where, len(args), order))
	}
	byPosition := strings.TrimSuffix(order, " limit $3")
	return fmt.Sprintf("select position, size, case when sum(size) over (%s) <= $%d then data::text end from (select * from (%s) found%s) page%s",
		byPosition, len(args)+1, strings.Join(scans, " union all "), order, byPosition), args, nil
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
