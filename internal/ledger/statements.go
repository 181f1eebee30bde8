package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

const (
	insertRecords = `
		insert into ledger (at, seq, record, salt, facts, agent, tool, outcome, class, kind, item, proposal, who)
		select at, seq, record, salt, nullif(facts, ''), agent, tool, outcome, nullif(class, -1),
			nullif(kind, ''), nullif(item, ''), nullif(proposal, ''), nullif(who, '')
		from unnest($1::timestamptz[], $2::bigint[], $3::text[], $4::bytea[], $5::text[], $6::text[], $7::text[],
			$8::text[], $9::smallint[], $10::text[], $11::text[], $12::text[], $13::text[])
			as new (at, seq, record, salt, facts, agent, tool, outcome, class, kind, item, proposal, who)`

	insertItems = `
		insert into items (id, kind, version, state, owner, parent, workflow, summary, class, purge_at, data, due_at, counter, size)
		select id, kind, version, state, nullif(owner, ''), nullif(parent, ''), nullif(workflow, ''),
			nullif(summary, ''), nullif(class, -1), purge_at, data::json, due_at, nullif(counter, ''), octet_length(data)
		from unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[],
			$8::text[], $9::smallint[], $10::timestamptz[], $11::text[], $12::timestamptz[], $13::text[])
			as new (id, kind, version, state, owner, parent, workflow, summary, class, purge_at, data, due_at, counter)`

	upsertItems = insertItems + `
		on conflict (id) do update set version = excluded.version, state = excluded.state, owner = excluded.owner,
			parent = excluded.parent, workflow = excluded.workflow, summary = excluded.summary,
			class = excluded.class, purge_at = excluded.purge_at, data = excluded.data, due_at = excluded.due_at,
			counter = excluded.counter, size = excluded.size`

	moveCounters = `
		insert into counters select key, amount::numeric from unnest($1::text[], $2::text[]) as new (key, amount)
		on conflict (key) do update set value = counters.value + excluded.value`

	insertCounterEntries = `
		insert into counter_entries select key, id, amount::numeric, lapses_at
		from unnest($1::text[], $2::text[], $3::text[], $4::timestamptz[]) as new (key, id, amount, lapses_at)`

	insertWakes = `
		insert into outbox (workflow, item, signal, payload, due_at, trace, lane)
		select workflow, item, signal, payload, case when held then 'infinity' else now() end, nullif(trace, ''), lane
		from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::boolean[], $6::text[], $7::text[])
			as new (workflow, item, signal, payload, held, trace, lane)
		on conflict do nothing`
)

// statements returns the round trip that writes and commits the plan. Each table
// gets one statement, however many changes there are.
func (p *plan) statements(databaseNow *time.Time) *pgx.Batch {
	batch := &pgx.Batch{}
	p.queueHead(batch, databaseNow)
	p.queueRecords(batch)
	p.queueKept(batch)
	var fresh, existing []*versionedRow
	for _, row := range p.rowOrder {
		if row.New {
			fresh = append(fresh, row)
		} else {
			existing = append(existing, row)
		}
	}
	queueItems(batch, insertItems, fresh)
	queueItems(batch, upsertItems, existing)
	p.queueCounters(batch)
	p.queueWakes(batch)
	p.queueNotifications(batch)
	for _, statement := range p.extra {
		batch.Queue(statement.SQL, statement.Args...)
	}
	if p.from.locked {
		batch.Queue(`commit`)
	}
	return batch
}

func (p *plan) queueHead(batch *pgx.Batch, databaseNow *time.Time) {
	var ids []string
	var versions []int64
	for id, version := range p.claimed {
		// The primary key already checks that a new row was absent.
		if row := p.rows[id]; row == nil || !row.New {
			ids, versions = append(ids, id), append(versions, version)
		}
	}
	from, to := p.from.head, p.head
	batch.Queue(`select advance_head($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		from.Size, from.Epoch, to.Size, to.RecordID, to.Hash, to.At, to.Epoch, !p.from.locked, ids, versions,
	).QueryRow(func(row pgx.Row) error { return row.Scan(databaseNow) })
}

func (p *plan) queueRecords(batch *pgx.Batch) {
	if len(p.sealed) == 0 {
		return
	}
	all := p.sealed
	batch.Queue(insertRecords,
		column(all, func(e sealedEntry) time.Time { return e.at }),
		column(all, func(e sealedEntry) int64 { return e.Record.SequenceNumber }),
		column(all, func(e sealedEntry) []byte { return e.bytes }),
		column(all, func(e sealedEntry) []byte { return e.Salt }),
		column(all, func(e sealedEntry) []byte { return e.Facts }),
		column(all, func(e sealedEntry) string { return e.Record.AgentID }),
		column(all, func(e sealedEntry) string { return e.Record.ActionDetail.ToolName }),
		column(all, func(e sealedEntry) string { return e.Record.Outcome }),
		column(all, func(e sealedEntry) int16 { return classColumn(e.Record.ActionDetail.Class) }),
		column(all, func(e sealedEntry) string {
			if evidence := e.Record.ActionDetail.Evidence; len(evidence) > 0 {
				return evidence[0].Kind
			}
			return ""
		}),
		column(all, func(e sealedEntry) string { return e.Record.ActionDetail.ItemID }),
		column(all, func(e sealedEntry) string { return e.Record.ActionDetail.ProposalID }),
		column(all, func(e sealedEntry) string { return e.Record.ActionDetail.Person.Who }),
	)
}

func queueItems(batch *pgx.Batch, sql string, rows []*versionedRow) {
	if len(rows) == 0 {
		return
	}
	batch.Queue(sql,
		column(rows, func(r *versionedRow) string { return r.ID }),
		column(rows, func(r *versionedRow) string { return r.Kind }),
		column(rows, func(r *versionedRow) int64 { return r.version }),
		column(rows, func(r *versionedRow) *string { return r.State }),
		column(rows, func(r *versionedRow) string { return r.Owner }),
		column(rows, func(r *versionedRow) string { return r.Parent }),
		column(rows, func(r *versionedRow) string { return r.Workflow }),
		column(rows, func(r *versionedRow) string { return r.Summary }),
		column(rows, func(r *versionedRow) int16 { return classColumn(r.Class) }),
		column(rows, func(r *versionedRow) pgtype.Timestamptz { return timeColumn(r.PurgeAt) }),
		column(rows, func(r *versionedRow) []byte { return r.Data }),
		column(rows, func(r *versionedRow) pgtype.Timestamptz { return timeColumn(r.DueAt) }),
		column(rows, func(r *versionedRow) string { return r.Counter }),
	)
}

func (p *plan) queueCounters(batch *pgx.Batch) {
	if len(p.moves) == 0 {
		return
	}
	keys := slices.Collect(maps.Keys(p.moves))
	if p.from.assumed {
		if slices.ContainsFunc(keys, func(key string) bool { return !p.moves[key].neverLapses }) {
			batch.Queue(takeOffLapsedEntries, keys)
		}
		batch.Queue(`select require_room($1, $2)`, keys, column(keys, func(key string) *string {
			if most := p.moves[key].most; most != nil {
				return new(most.String())
			}
			return nil
		}))
	}
	batch.Queue(moveCounters, keys, column(keys, func(key string) string { return p.moves[key].by.String() }))
	if len(p.lapsing) > 0 {
		batch.Queue(insertCounterEntries,
			column(p.lapsing, func(a Add) string { return a.Key }),
			column(p.lapsing, func(a Add) string { return a.EntryID }),
			column(p.lapsing, func(a Add) string { return a.Delta.String() }),
			column(p.lapsing, func(a Add) time.Time { return a.LapsesAt }),
		)
	}
}

func (p *plan) queueWakes(batch *pgx.Batch) {
	if len(p.wakes) > 0 {
		batch.Queue(insertWakes,
			column(p.wakes, func(w Wake) string { return w.Workflow }),
			column(p.wakes, func(w Wake) string { return w.Item }),
			column(p.wakes, func(w Wake) string { return w.Signal }),
			column(p.wakes, func(w Wake) []byte { return w.Payload }),
			column(p.wakes, func(w Wake) bool { return w.Held }),
			column(p.wakes, func(w Wake) string { return w.Trace }),
			column(p.wakes, func(w Wake) string { return w.lane }),
		)
	}
}

func column[Row, Value any](rows []Row, pick func(Row) Value) pgtype.FlatArray[Value] {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = pick(row)
	}
	return values
}

func timeColumn(at time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: at, Valid: !at.IsZero()}
}

func classColumn(class *int) int16 {
	if class == nil {
		return -1
	}
	return int16(*class)
}
