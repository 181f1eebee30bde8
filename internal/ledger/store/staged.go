package store

// Staged returns the JSON that the change would store for an item, or nil.
func (tx *Tx) Staged(id string) []byte {
	if row := tx.staged(id); row != nil {
		return row.data
	}
	return nil
}

// Stored returns an item's committed JSON, or nil. Like Get, it leaves a guard.
func (tx *Tx) Stored(id string) ([]byte, error) {
	row, err := tx.load(id)
	if row == nil {
		return nil, err
	}
	return row.data, err
}

// WakeUnder wakes the open items of a kind that have one of these parents.
func (t *Table[T]) WakeUnder(tx *Tx, states []string, parents ...string) {
	tx.exec(`insert into outbox (workflow, item, signal, due_at) select workflow, id, $1, now() from items
		where kind = $2 and parent = any($3) and state = any($4) and workflow is not null`, SignalWake, t.Kind, parents, states)
}
