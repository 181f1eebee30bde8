package work

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func init() { register(noteCreate) }

type Note struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

var notes = store.Table[Note]{Kind: "note", Index: func(n *Note) store.Meta { return store.Meta{ID: n.ID} }}

type noteInput struct {
	Text string `json:"text" max:"500" doc:"What to remember."`
}

var noteCreate = govern.Define(govern.Spec{Name: "note_create", Description: "Leave a note for the team."},
	func(c *govern.Call, in noteInput) (*Note, error) {
		note := &Note{ID: store.NewID(), Text: in.Text}
		return note, notes.Insert(c.Tx, note)
	})
