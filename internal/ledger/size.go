package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	diskFull = "53100"
	day      = 24 * time.Hour
	// growthWindow evens out the days of a week.
	growthWindow = 7 * day
)

// ErrDiskFull means that nothing was written, for lack of room.
var ErrDiskFull = errors.New("the database's disk is full")

// IsDiskFull reports whether an error is ErrDiskFull, or Postgres's word for it.
func IsDiskFull(err error) bool {
	answered, ok := errors.AsType[*pgconn.PgError](err)
	return ok && answered.Code == diskFull || errors.Is(err, ErrDiskFull)
}

// Size is the room that the database takes.
type Size struct {
	Bytes uint64 `json:"bytes"`
	// BytesPerDay takes the last week's records to be of average size. It is 0 in the ledger's first day.
	BytesPerDay uint64 `json:"bytes_per_day"`
}

// ReadSize measures the database.
func ReadSize(ctx context.Context, db *DB) (size Size, err error) {
	head, err := ReadHead(ctx, db)
	if err != nil {
		return size, err
	}
	var founded time.Time
	err = db.QueryRow(ctx, `select pg_database_size(current_database()), coalesce((select at from ledger where seq = 0), ledger_now())`).
		Scan(&size.Bytes, &founded)
	window := min(head.Now.Sub(founded), growthWindow)
	if err != nil || window < day {
		return size, err
	}
	first, err := firstAt(ctx, db, head.Now.Add(-window), head.Size)
	recent := float64(head.Size-first) / float64(head.Size)
	size.BytesPerDay = uint64(float64(size.Bytes) * recent * day.Hours() / window.Hours())
	return size, err
}
