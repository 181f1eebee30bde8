// Package recordstest builds signed ledgers in memory, for tests and benchmarks.
// It holds the server's keys, so it can also forge what the server never would write.
package recordstest

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"slices"
	"time"
	"uuid"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// Trail links and signs records as the ledger's writer does. Its methods panic
// on errors, which only a fault in the caller can cause.
type Trail struct {
	ID            string
	Signer        *records.Signer
	CheckpointKey ed25519.PrivateKey
	// Now is the next record's time.
	Now time.Time

	leaves   []tlog.Hash
	lastID   *string
	lastHash *string
}

// NewTrail returns an empty ledger with fresh keys.
func NewTrail() *Trail {
	seed := make([]byte, ed25519.SeedSize)
	must(rand.Read(seed))
	return &Trail{
		ID:            uuid.NewV4().String(),
		Signer:        NewSigner(),
		CheckpointKey: ed25519.NewKeyFromSeed(seed),
		Now:           time.Date(2020, 1, 2, 10, 0, 0, 0, time.UTC),
	}
}

// NewSigner returns a signer with a fresh key.
func NewSigner() *records.Signer {
	return must(records.NewSigner(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
}

// Genesis returns a first record.
func Genesis(evidence ...records.Evidence) records.Record {
	return records.Record{
		AgentID: "urn:bylaw:system:operator", ActionType: records.TypeLifecycle, EventType: "GENESIS",
		Outcome: records.OutcomeSuccess, RecordPhase: records.PhaseConcurrent,
		ActionDetail: records.Detail{Event: "session_start", RecordingMode: "independent", Evidence: evidence},
	}
}

// Call returns the record of a call that ran at once.
func Call(agent, tool string, class int) records.Record {
	return records.Record{
		AgentID: agent, ActionType: records.TypeToolCall,
		Outcome: records.OutcomeSuccess, RecordPhase: records.PhasePost,
		ActionDetail: records.Detail{
			ToolName: tool, Class: &class, Decision: records.DecisionAllowed, ItemID: uuid.NewV4().String(),
			ParametersHash: canon.Hash([]byte(uuid.NewV4().String())), ResponseHash: canon.Hash([]byte(uuid.NewV4().String())),
		},
	}
}

// Seal makes record the ledger's next, and returns its bytes.
func (t *Trail) Seal(record records.Record) []byte {
	record.RecordID, record.SessionID, record.SequenceNumber = uuid.NewV4().String(), t.ID, int64(len(t.leaves))
	record.ParentRecordID, record.PrevHash = t.lastID, t.lastHash
	record.Timestamp = t.Now.Format(records.TimeFormat)
	record.AgentVersion, record.TrustLevel, record.RecordingComponent = "0.0.0", "L2", records.Recorder
	record.Principal.PrincipalType, record.Principal.PrincipalID = "organization", "urn:uuid:"+t.ID
	sealed := must(t.Signer.Seal(&record))
	t.lastID, t.lastHash = new(record.RecordID), new(canon.Hash(sealed))
	t.leaves = append(t.leaves, tlog.RecordHash(sealed))
	t.Now = t.Now.Add(time.Millisecond)
	return sealed
}

// Fork returns a copy that can go on differently.
func (t *Trail) Fork() *Trail {
	fork := *t
	fork.leaves = slices.Clone(t.leaves)
	return &fork
}

// Pins returns pins that take the records so far as the founding ones.
func (t *Trail) Pins() *records.Pins {
	return &records.Pins{
		LedgerID: t.ID, FoundingRecords: int64(len(t.leaves)), FoundingHash: *t.lastHash,
		Keys: []records.PinnedKey{
			{Purpose: records.PurposeLedger, Key: t.Signer.Public()},
			{Purpose: records.PurposeCheckpoint, Key: t.CheckpointKey.Public()},
		},
	}
}

// Checkpoint signs the records so far.
func (t *Trail) Checkpoint() records.Checkpoint {
	var tree records.Frontier
	for _, leaf := range t.leaves {
		tree.Append(leaf)
	}
	return must(records.SignCheckpoint(t.CheckpointKey, t.ID, tree.Tree()))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
