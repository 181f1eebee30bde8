package merkle_test

import (
	"crypto/ed25519"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is a ledger table that is written as its owner could, past the
// triggers. The tree reads records only as bytes.
type fixture struct {
	*merkle.Tree
	t    *testing.T
	pool *pgxpool.Pool
}

func newFixture(t *testing.T) fixture {
	pool, err := ledger.Connect(t.Context(), testenv.Database(t))
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, ledger.Migrate(t.Context(), pool))
	f := fixture{merkle.New(pool, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))), t, pool}
	f.exec(`alter table ledger disable trigger all`)
	return f
}

func (f fixture) exec(sql string, args ...any) {
	_, err := f.pool.Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

// resize cuts the ledger, or extends it with records that read "text 7".
func (f fixture) resize(size int64, text string) {
	f.exec(`delete from ledger where seq >= $1`, size)
	f.exec(`insert into ledger (seq, record, at, agent, tool, outcome)
		select n, $2 || ' ' || n, now(), '', '', 'success' from head, generate_series(size, $1::bigint - 1) n`, size, text)
	f.exec(`update head set size = $1`, size)
}

func (f fixture) checkpoint() *merkle.Snapshot {
	snapshot, err := f.Checkpoint(f.t.Context())
	require.NoError(f.t, err)
	return snapshot
}

func record(seq int64) []byte { return fmt.Appendf(nil, "record %d", seq) }

func TestRootsAndProofsAcrossTileEdges(t *testing.T) {
	f := newFixture(t)
	var want records.Frontier
	var older []records.Checkpoint
	for _, size := range []int64{1, 2, 255, 256, 257, 700, 65_535, 65_536, 65_536 + 300} {
		f.resize(size, "record")
		for seq := want.Tree().N; seq < size; seq++ {
			want.Append(tlog.RecordHash(record(seq)))
		}
		var racers errgroup.Group
		for range 3 {
			racers.Go(func() error { _, err := f.Checkpoint(t.Context()); return err })
		}
		require.NoError(t, racers.Wait())

		snapshot := f.checkpoint()
		require.Equal(t, want.Tree(), tlog.Tree{N: snapshot.Size, Hash: snapshot.Root})
		for _, seq := range []int64{0, size / 3, size - 1} {
			proof, err := snapshot.ProveRecord(t.Context(), seq)
			require.NoError(t, err)
			require.NoError(t, snapshot.CheckInclusion(seq, record(seq), proof))
		}
		for _, checkpoint := range older {
			_, err := snapshot.ProveExtends(t.Context(), checkpoint)
			require.NoError(t, err)
			again, err := f.At(t.Context(), checkpoint.Size)
			require.NoError(t, err)
			require.Equal(t, checkpoint, again.Checkpoint)
		}
		opened, err := f.Open(t.Context(), snapshot.Note)
		require.NoError(t, err)
		older = append(older, opened)
	}
}

func TestACheckpointReadsOnlyWhatIsNew(t *testing.T) {
	f := newFixture(t)
	f.resize(1000, "record")
	before := f.checkpoint()
	f.exec(`delete from ledger where seq < 767`)
	require.Equal(t, before.Checkpoint, f.checkpoint().Checkpoint)
}

func TestRewritingIsFound(t *testing.T) {
	f := newFixture(t)
	f.resize(600, "record")
	anchored := f.checkpoint().Checkpoint

	f.resize(598, "")
	_, err := f.checkpoint().ProveExtends(t.Context(), anchored)
	require.ErrorIs(t, err, merkle.ErrRewritten)
	f.resize(610, "forged")
	_, err = f.checkpoint().ProveExtends(t.Context(), anchored)
	require.ErrorIs(t, err, merkle.ErrRewritten)

	// Now below the stored tiles, which must not vouch for records that are gone.
	for _, size := range []int64{400, 610} {
		f.resize(size, "forged")
		_, err = f.Checkpoint(t.Context())
		require.ErrorIs(t, err, merkle.ErrRewritten)
	}
}
