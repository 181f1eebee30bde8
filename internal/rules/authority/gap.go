package authority

import (
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// ActionAcknowledge is a member's request to accept a Gap, and anchor again.
const ActionAcknowledge = "acknowledge_gap"

// How a gap came to be known.
const (
	GapRestored      = "restored"
	GapBehindWitness = "behind_witness"
)

// Gap says that the ledger once had records, or may have had, that it now lacks.
// It is recorded when it is found, and again whenever witnesses add to it.
type Gap struct {
	ID      string    `json:"id"`
	Cause   string    `json:"cause"`
	FoundAt time.Time `json:"found_at"`
	// BackupAt is when the backup was made, if one of bylaw's was restored.
	BackupAt time.Time    `json:"backup_at,omitzero"`
	Loss     records.Loss `json:"loss,omitzero"`
}

// Kind implements Evidence.
func (Gap) Kind() string { return "gap" }

// String describes the gap in one line, with only times and numbers of its own.
func (g Gap) String() string {
	found := g.FoundAt.UTC().Format(time.RFC3339)
	text := "the ledger was found behind a witness at " + found
	if g.Cause == GapRestored {
		text = "the database was restored at " + found
	}
	if !g.BackupAt.IsZero() {
		text += " from a backup of " + g.BackupAt.UTC().Format(time.RFC3339)
	}
	if g.Loss.Nonces > 0 {
		text += fmt.Sprintf("; anchors up to nonce %d on chain %d may be of lost records", g.Loss.Nonces-1, g.Loss.ChainID)
	}
	if len(g.Loss.Roots) > 0 {
		text += fmt.Sprintf("; checkpoints of lost records in the witness folder: %d", len(g.Loss.Roots))
	}
	return text
}

// Acknowledgement is what a member signs about a gap.
type Acknowledgement struct {
	Statement string `json:"statement" max:"400"`
}

// Acknowledgement returns the one statement that acknowledges the gap as it stands.
func (g Gap) Acknowledgement() (Acknowledgement, error) {
	text, err := canon.Marshal(g)
	return Acknowledgement{Statement: g.String() + "; sha256:" + canon.Hash(text)}, err
}

// AcknowledgedBy reports whether a request's target is this gap, as it stands.
func (g Gap) AcknowledgedBy(request Request) bool {
	statement, err := g.Acknowledgement()
	if err != nil {
		return false
	}
	text, err := canon.Marshal(statement)
	return err == nil && request.Target == g.ID+" "+string(text)
}
