package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Kept is what members may read beside a record, for a limited time.
type Kept struct {
	Arguments []byte
	// Reason is why the call was refused.
	Reason string
	// Facts are a hook's. They are exact, and take the place of Entry.Facts.
	Facts []byte
	// Masked and Cut say why Arguments no longer match their digest.
	Masked, Cut bool
}

func (k *Kept) size() int { return len(k.Arguments) + len(k.Reason) + len(k.Facts) }

// anyFacts is a record's facts, wherever they are kept.
const anyFacts = `coalesce(ledger.facts, case when starts_with(tool, 'host__') then (select facts from kept where kept.seq = ledger.seq) end)`

const insertKept = `
	insert into kept select seq, nullif(arguments, ''), nullif(reason, ''), nullif(facts, ''), masked, cut
	from unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::boolean[], $6::boolean[]) as new (seq, arguments, reason, facts, masked, cut)`

func (p *plan) queueKept(batch *pgx.Batch) {
	var all []sealedEntry
	for _, entry := range p.sealed {
		if entry.Kept.size() > 0 {
			all = append(all, entry)
		}
	}
	if len(all) == 0 {
		return
	}
	batch.Queue(insertKept,
		column(all, func(e sealedEntry) int64 { return e.Record.SequenceNumber }),
		column(all, func(e sealedEntry) []byte { return e.Kept.Arguments }),
		column(all, func(e sealedEntry) string { return e.Kept.Reason }),
		column(all, func(e sealedEntry) []byte { return e.Kept.Facts }),
		column(all, func(e sealedEntry) bool { return e.Kept.Masked }),
		column(all, func(e sealedEntry) bool { return e.Kept.Cut }),
	)
}

// KeptBeside returns what is kept beside these records, by their numbers, without facts.
func KeptBeside(ctx context.Context, db *DB, records []Stored) (map[int64]Kept, error) {
	var seq int64
	var kept Kept
	found := map[int64]Kept{}
	rows, _ := db.Query(ctx, `select seq, arguments, coalesce(reason, ''), masked, cut from kept where seq = any($1)`,
		column(records, func(s Stored) int64 { return s.Seq }))
	_, err := pgx.ForEachRow(rows, []any{&seq, &kept.Arguments, &kept.Reason, &kept.Masked, &kept.Cut}, func() error {
		found[seq] = kept
		return nil
	})
	return found, err
}

// purgeStep is how many rows one transaction of a purge deletes.
const purgeStep = 5000

// PurgeKept deletes what is kept beside the records from before a time.
func PurgeKept(ctx context.Context, db *DB, before time.Time) error {
	_, end, err := Filter{Until: before}.bounds(ctx, db)
	if err != nil {
		return err
	}
	for {
		done, err := db.Exec(ctx, `delete from kept where seq = any(array(select seq from kept where seq < $1 order by seq limit $2))`, end, purgeStep)
		if err != nil || done.RowsAffected() < purgeStep {
			return err
		}
	}
}
