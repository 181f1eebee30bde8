package trail

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
)

const (
	pageSize = 500
	// MaxLast bounds Query.Last.
	MaxLast = 10_000
	// longestWait is below the time that proxies give a silent request.
	longestWait = 25 * time.Second
	// gather lets a busy ledger's commits add up, so that a follower does not search after each.
	gather = 50 * time.Millisecond
)

// Page is some entries, oldest first. It may be empty though there are more.
type Page struct {
	Entries []Entry `json:"entries"`
	// Cursor is where the search stopped, which may be past the last entry.
	Cursor string `json:"cursor"`
	More   bool   `json:"more"`
}

// Read returns the next page. It needs no key, and does not wait.
func Read(ctx context.Context, db *ledger.DB, q Query) (page Page, err error) {
	filter, err := q.Filter()
	if err != nil {
		return page, govern.Refuse(govern.Invalid, "%v", err)
	}
	filter.CallsOnly = true
	switch {
	case q.Last < 0 || q.Last > MaxLast:
		err = govern.Refuse(govern.Invalid, "last must be from 1 to %d", MaxLast)
	case q.Cursor != "":
		filter.First, err = resume(ctx, db, q.Cursor)
	case q.Last > 0:
		filter.First, err = startOfLast(ctx, db, filter, q.Last)
	}
	if err != nil {
		return page, err
	}
	filter.OldestFirst, filter.Limit = true, pageSize
	found, err := ledger.Search(ctx, db, filter)
	if err != nil {
		return page, err
	}
	page.More = found.More
	if page.Entries, err = Entries(ctx, db, found.Records); err != nil || found.Next == 0 {
		return page, err
	}
	reached, err := readCursor(ctx, db, found.Next-1)
	page.Cursor = reached.String()
	return page, err
}

// Await is Read for a query that may Wait.
func Await(ctx context.Context, writer *ledger.Writer, q Query) (Page, error) {
	head, err := ledger.ReadHead(ctx, writer.Pool())
	if err != nil {
		return Page{}, err
	}
	page, err := Read(ctx, writer.Pool(), q)
	if err != nil || !q.Wait || page.More || len(page.Entries) > 0 {
		return page, err
	}
	if err := writer.AwaitGrowth(ctx, head.Size, longestWait); err != nil {
		return page, err
	}
	select {
	case <-ctx.Done():
		return page, nil
	case <-time.After(gather):
	}
	q.Cursor = page.Cursor
	return Read(ctx, writer.Pool(), q)
}

// startOfLast returns the number of the record that has count matches from it on, or 0 if there are fewer.
func startOfLast(ctx context.Context, db *ledger.DB, filter ledger.Filter, count int) (int64, error) {
	for count > 0 {
		filter.Limit = min(count, pageSize)
		found, err := ledger.Search(ctx, db, filter)
		if err != nil || !found.More {
			return 0, err
		}
		filter.Before, count = found.Next, count-len(found.Records)
	}
	return filter.Before, nil
}

// cursor names a record by its place and by the start of its id, as a restore can give that place to another.
type cursor struct {
	seq int64
	id  string
}

func cursorAt(seq int64, recordID string) cursor {
	start, _, _ := strings.Cut(recordID, "-")
	return cursor{seq, start}
}

func (c cursor) String() string {
	return strings.TrimSuffix(strconv.FormatInt(c.seq, 10)+"-"+c.id, "-")
}

func readCursor(ctx context.Context, db *ledger.DB, seq int64) (cursor, error) {
	stored, err := ledger.Read(ctx, db, seq)
	return cursorAt(seq, entryOf(stored, ledger.Kept{}).RecordID), err
}

// resume returns the number of the record after a cursor, or after a record's plain number.
func resume(ctx context.Context, db *ledger.DB, text string) (int64, error) {
	number, id, _ := strings.Cut(strings.TrimSpace(text), "-")
	seq, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return 0, govern.Refuse(govern.Invalid, "%.40q is not a cursor", text)
	}
	present, err := readCursor(ctx, db, seq)
	if errors.Is(err, ledger.ErrNotFound) || err == nil && id != "" && id != present.id {
		return 0, govern.Refuse(govern.Conflict, "the ledger does not have the record of cursor %.40s: it is another company's, or was lost in a restore", text).
			WithHint("After a restore, go on with --since and the time of the backup.")
	}
	return seq + 1, err
}
