// Package merkle keeps the ledger's RFC 6962 Merkle tree in Postgres, and makes
// checkpoints and proofs from it. It grows when a checkpoint is asked for, never
// on the path of a call, at a cost in proportion to the records that are new.
package merkle

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

// ErrRewritten means that the ledger lacks records that it once had.
var ErrRewritten = errors.New("the ledger has been cut or rewritten")

// Tree is safe for concurrent use, also by several processes.
type Tree struct {
	pool *pgxpool.Pool
	key  ed25519.PrivateKey
}

// New returns the tree of the ledger in pool, whose checkpoints key signs.
func New(pool *pgxpool.Pool, key ed25519.PrivateKey) *Tree { return &Tree{pool, key} }

// Snapshot is a signed checkpoint that can prove what it holds. It is for one goroutine.
type Snapshot struct {
	records.Checkpoint
	tiles *tiles
}

// Checkpoint signs every record committed so far.
func (t *Tree) Checkpoint(ctx context.Context) (*Snapshot, error) { return t.At(ctx, 0) }

// At signs the first size records, or all of them if size is 0. The same size
// always gives the same checkpoint.
func (t *Tree) At(ctx context.Context, size int64) (*Snapshot, error) {
	head, err := ledger.ReadHead(ctx, t.pool)
	if err != nil {
		return nil, err
	}
	if size == 0 {
		size = head.Size
	}
	if size > head.Size {
		return nil, fmt.Errorf("%w: it has %d records, and once had %d", ErrRewritten, head.Size, size)
	} else if size < 1 {
		return nil, errors.New("the ledger has no records yet")
	}
	tiles := &tiles{pool: t.pool, size: size, cache: map[place]*tile{}}
	if err := tiles.grow(ctx); err != nil {
		return nil, err
	}
	root, err := tlog.TreeHash(size, tiles.reader(ctx))
	if err != nil {
		return nil, err
	}
	checkpoint, err := records.SignCheckpoint(t.key, head.LedgerID, tlog.Tree{N: size, Hash: root})
	return &Snapshot{checkpoint, tiles}, err
}

// Open reads a checkpoint that this tree signed.
func (t *Tree) Open(ctx context.Context, note string) (records.Checkpoint, error) {
	head, err := ledger.ReadHead(ctx, t.pool)
	if err != nil {
		return records.Checkpoint{}, err
	}
	return records.OpenCheckpoint(note, head.LedgerID, t.key.Public().(ed25519.PublicKey))
}

// ProveRecord returns the proof that Checkpoint.CheckInclusion takes. Many
// proofs are cheapest in order of sequence number.
func (s *Snapshot) ProveRecord(ctx context.Context, sequence int64) (tlog.RecordProof, error) {
	return tlog.ProveRecord(s.Size, sequence, s.tiles.reader(ctx))
}

// ProveExtends returns the proof that Checkpoint.CheckExtends takes, having
// checked it. It fails with ErrRewritten if the ledger does not extend older.
func (s *Snapshot) ProveExtends(ctx context.Context, older records.Checkpoint) (tlog.TreeProof, error) {
	if older.Size > s.Size {
		return nil, fmt.Errorf("%w: it has %d records, and a checkpoint has %d", ErrRewritten, s.Size, older.Size)
	}
	proof, err := tlog.ProveTree(s.Size, older.Size, s.tiles.reader(ctx))
	if err != nil {
		return nil, err
	}
	if err := s.CheckExtends(older, proof); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRewritten, err)
	}
	return proof, nil
}
