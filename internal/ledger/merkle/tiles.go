package merkle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/internal/ledger"
)

// The tree is cut into tiles, each eight levels high. The base of a tile at
// level 0 is the hashes of 256 records; above that, the roots of 256 tiles. Only
// full tiles are stored, so a row never changes and writers need no lock.
const (
	tileHeight = 8
	tileWidth  = 1 << tileHeight

	tilesPerWrite = 64
	tilesCached   = 256
)

type place struct {
	level int
	index int64
}

// tile holds the hashes of all its full subtrees, by height.
type tile [tileHeight + 1][]tlog.Hash

func newTile(base []tlog.Hash) *tile {
	t := &tile{0: base}
	for height := range tileHeight {
		for i := 0; i+1 < len(t[height]); i += 2 {
			t[height+1] = append(t[height+1], tlog.NodeHash(t[height][i], t[height][i+1]))
		}
	}
	return t
}

// tiles reads the tree of the first size records.
type tiles struct {
	pool  *pgxpool.Pool
	size  int64
	cache map[place]*tile
}

// count returns how many hashes the bases of a level's tiles hold in all.
func (t *tiles) count(level int) int64 { return t.size >> (tileHeight * level) }

// grow stores the full tiles that are missing.
func (t *tiles) grow(ctx context.Context) error {
	for level := 0; level == 0 || t.count(level) >= tileWidth; level++ {
		var stored int64
		err := t.pool.QueryRow(ctx, `select coalesce(max(index) + 1, 0) from tree_tiles where level = $1`, level).Scan(&stored)
		if err == nil && level == 0 && stored > 0 {
			err = t.checkLastLeaf(ctx, stored-1)
		}
		for full := t.count(level) / tileWidth; err == nil && stored < full; stored += tilesPerWrite {
			err = t.store(ctx, level, stored, min(stored+tilesPerWrite, full))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkLastLeaf ties the stored tiles to the records: through the hash chain,
// the last record in them stands for all before it.
func (t *tiles) checkLastLeaf(ctx context.Context, index int64) error {
	stored, err := t.stored(ctx, place{0, index})
	if err != nil {
		return err
	}
	last := (index+1)*tileWidth - 1
	leaf, err := t.base(ctx, 0, last, last+1)
	if err == nil && leaf[0] != stored[tileWidth-1] {
		return fmt.Errorf("%w: record %d is not the one in its Merkle tree", ErrRewritten, last)
	}
	return err
}

func (t *tiles) store(ctx context.Context, level int, from, to int64) error {
	hashes, err := t.base(ctx, level, from*tileWidth, to*tileWidth)
	if err != nil {
		return err
	}
	var roots, bases [][]byte
	for base := range slices.Chunk(hashes, tileWidth) {
		joined := make([]byte, 0, tileWidth*tlog.HashSize)
		for _, hash := range base {
			joined = append(joined, hash[:]...)
		}
		roots, bases = append(roots, newTile(base)[tileHeight][0][:]), append(bases, joined)
	}
	_, err = t.pool.Exec(ctx, `
		insert into tree_tiles (level, index, root, base)
		select $1, $2::bigint + n - 1, root, base from unnest($3::bytea[], $4::bytea[]) with ordinality as new (root, base, n)
		on conflict do nothing`, level, from, roots, bases)
	return err
}

// base computes a run of a level's base hashes from the level below.
func (t *tiles) base(ctx context.Context, level int, from, to int64) (hashes []tlog.Hash, err error) {
	if level == 0 {
		err = ledger.Scan(ctx, t.pool, from, to, func(stored ledger.Stored) error {
			hashes = append(hashes, tlog.RecordHash(stored.Record))
			return nil
		})
	} else {
		rows, _ := t.pool.Query(ctx, `select root from tree_tiles where level = $1 and index >= $2 and index < $3 order by index`, level-1, from, to)
		var root []byte
		_, err = pgx.ForEachRow(rows, []any{&root}, func() error {
			hashes = append(hashes, tlog.Hash(root))
			return nil
		})
	}
	if err == nil && int64(len(hashes)) != to-from {
		shift := tileHeight * level
		err = fmt.Errorf("%w: something is missing between records %d and %d", ErrRewritten, from<<shift, to<<shift-1)
	}
	return hashes, err
}

func (t *tiles) stored(ctx context.Context, at place) ([]tlog.Hash, error) {
	var joined []byte
	err := t.pool.QueryRow(ctx, `select base from tree_tiles where level = $1 and index = $2`, at.level, at.index).Scan(&joined)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("%w: tile %d of level %d is missing from its Merkle tree", ErrRewritten, at.index, at.level)
	}
	hashes := make([]tlog.Hash, 0, tileWidth)
	for hash := range slices.Chunk(joined, tlog.HashSize) {
		hashes = append(hashes, tlog.Hash(hash))
	}
	return hashes, err
}

func (t *tiles) load(ctx context.Context, at place) (_ *tile, err error) {
	if cached := t.cache[at]; cached != nil {
		return cached, nil
	}
	var base []tlog.Hash
	if from := at.index * tileWidth; from+tileWidth <= t.count(at.level) {
		base, err = t.stored(ctx, at)
	} else {
		base, err = t.base(ctx, at.level, from, t.count(at.level))
	}
	if err != nil {
		return nil, err
	}
	if len(t.cache) >= tilesCached {
		maps.DeleteFunc(t.cache, func(_ place, cached *tile) bool { return len(cached[0]) == tileWidth })
	}
	t.cache[at] = newTile(base)
	return t.cache[at], nil
}

func (t *tiles) reader(ctx context.Context) tlog.HashReader {
	return tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			height := level % tileHeight
			across := int64(tileWidth >> height)
			found, err := t.load(ctx, place{level / tileHeight, n / across})
			if err != nil {
				return nil, err
			}
			hashes[i] = found[height][n%across]
		}
		return hashes, nil
	})
}
