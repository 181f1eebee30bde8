package store

import "context"

func (t *Table[T]) topic(owner string) string { return t.Kind + ":" + owner }

// AwaitOwner calls done at once and after each write to an item of the owner's, until it
// is true or fails, or ctx ends. The table must have NotifiesOwner.
func (t *Table[T]) AwaitOwner(ctx context.Context, tx *Tx, owner string, done func() (bool, error)) error {
	tx.writer.Listen()
	written, stop := tx.writer.Watch(t.topic(owner))
	defer stop()
	for {
		if over, err := done(); over || err != nil {
			return err
		}
		select {
		case <-written:
		case <-ctx.Done():
			return nil
		}
	}
}

// Delete stages the removal of the owner's items with these ids. It is for a table whose items are never read with a guard.
func (t *Table[T]) Delete(tx *Tx, owner string, ids ...string) {
	tx.exec(`delete from items where id = any($3) and kind = $1 and owner = $2`, t.Kind, owner, ids)
}

// DeleteUnder is Delete for the owner's items that have one of these parents and states.
// It spares those that got their NewID later, as this very change's may.
func (t *Table[T]) DeleteUnder(tx *Tx, owner string, states []string, parents ...string) {
	// The owner is compared as an expression, so that the far smaller range of the parent's index is read.
	tx.exec(`delete from items where kind = $1 and parent = any($3) and state = any($4) and owner || '' = $2 and id || '' < $5 collate "C"`,
		t.Kind, owner, parents, t.orAllStates(states), NewID())
}
