package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Head is the end of the chain.
type Head struct {
	LedgerID string
	// Size counts the records, and so is the next sequence number.
	Size     int64
	RecordID string
	Hash     string
	At       time.Time
	Epoch    int64
	// Now is the database's clock when the head was read.
	Now time.Time
}

// maxClockHold is how far the clock may go back with the ledger's time just waiting for it.
const maxClockHold = time.Minute

// ClockBehind reports whether the clock has gone back by more than can be waited out.
func (h Head) ClockBehind() bool { return h.At.Sub(h.Now) > maxClockHold }

const headColumns = `ledger_id, size, record_id, hash, at, epoch, ledger_now()`

func (h *Head) scan(row pgx.Row) error {
	return row.Scan(&h.LedgerID, &h.Size, &h.RecordID, &h.Hash, &h.At, &h.Epoch, &h.Now)
}

// ReadHead returns the head as last committed.
func ReadHead(ctx context.Context, pool *pgxpool.Pool) (Head, error) {
	var head Head
	if err := head.scan(pool.QueryRow(ctx, `select `+headColumns+` from head where singleton`)); err != nil {
		return Head{}, fmt.Errorf("read the ledger's head: %w", err)
	}
	return head, nil
}

// Stored is a record as the database holds it, with what is kept beside it.
type Stored struct {
	Seq    int64
	Record []byte
	Salt   []byte
	Facts  []byte
}

// Scan calls visit for each record with from <= seq < to, in order. The slices
// that visit is given are valid only during that call.
func Scan(ctx context.Context, pool *pgxpool.Pool, from, to int64, visit func(Stored) error) error {
	rows, err := pool.Query(ctx, `select seq, record, salt, facts from ledger where seq >= $1 and seq < $2 order by seq`, from, to)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var stored Stored
		if err := rows.Scan(&stored.Seq, nil, nil, nil); err != nil {
			return err
		}
		raw := rows.RawValues()
		stored.Record, stored.Salt, stored.Facts = raw[1], raw[2], raw[3]
		if err := visit(stored); err != nil {
			return err
		}
	}
	return rows.Err()
}
