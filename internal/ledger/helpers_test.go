package ledger_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"log/slog"
	"strconv"
	"testing"
	"uuid"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type database struct {
	t      *testing.T
	url    string
	pool   *pgxpool.Pool
	signer *records.Signer
}

func newDatabase(t *testing.T) *database {
	t.Parallel()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	d := &database{t: t, url: testenv.Database(t)}
	d.signer, err = records.NewSigner(key)
	require.NoError(t, err)
	d.pool = d.connect(d.url)
	require.NoError(t, ledger.Migrate(t.Context(), d.pool))
	return d
}

func (d *database) connect(url string) *pgxpool.Pool {
	pool, err := ledger.Connect(d.t.Context(), url)
	require.NoError(d.t, err)
	d.t.Cleanup(pool.Close)
	return pool
}

// process is a writer with connections of its own, as a replica has.
type process struct {
	*ledger.Writer
	store *store.Store
}

func (d *database) process(url string) process {
	writer, err := ledger.NewWriter(d.t.Context(), d.connect(url), d.signer, slog.New(slog.DiscardHandler))
	require.NoError(d.t, err)
	d.t.Cleanup(writer.Close)
	return process{writer, store.New(writer)}
}

// commit commits what decide stages, with a record of that name.
func (p process) commit(name string, decide func(*store.Tx) error) error {
	_, err := p.Commit(context.Background(), func(ctx context.Context, _ int) (*ledger.Change, error) {
		tx := p.store.Begin(ctx)
		if decide != nil {
			if err := decide(tx); err != nil {
				return nil, err
			}
		}
		entry := &ledger.Entry{Record: records.Record{RecordID: uuid.NewV4().String(), ActionDetail: records.Detail{ToolName: name}}}
		return tx.Change([]*ledger.Entry{entry}), nil
	})
	return err
}

// chain returns how often each name was recorded.
func (d *database) chain() map[string]int {
	names := map[string]int{}
	for _, record := range d.records() {
		names[record.ActionDetail.ToolName]++
	}
	return names
}

// records checks every link and signature.
func (d *database) records() (all []*records.Record) {
	previous, size, at := "", int64(0), ""
	require.NoError(d.t, ledger.Scan(d.t.Context(), d.pool, 0, 1<<62, func(stored ledger.Stored) error {
		record, err := records.VerifyRecord(d.signer.Public(), stored.Record)
		require.NoError(d.t, err)
		require.Equal(d.t, size, record.SequenceNumber)
		require.GreaterOrEqual(d.t, record.Timestamp, at)
		if size > 0 {
			require.Equal(d.t, previous, *record.PrevHash, "record "+strconv.FormatInt(size, 10))
		}
		all = append(all, record)
		previous, size, at = canon.Hash(stored.Record), size+1, record.Timestamp
		return nil
	}))
	head, err := ledger.ReadHead(d.t.Context(), d.pool)
	require.NoError(d.t, err)
	require.Equal(d.t, size, head.Size)
	require.Equal(d.t, previous, head.Hash)
	return all
}

type tally struct {
	Count int `json:"count"`
}

const tallyID = "00000000-0000-8000-8000-0000000000aa"

var tallies = store.Table[tally]{Kind: "tally", Index: func(*tally) store.Meta { return store.Meta{ID: tallyID} }}

func increment(tx *store.Tx) error {
	item, err := tallies.Find(tx, tallyID)
	if item == nil {
		item = &tally{}
	}
	item.Count++
	if err != nil {
		return err
	}
	return tallies.Put(tx, item)
}

func (p process) count(t *testing.T) int {
	item, err := tallies.Get(p.store.Begin(t.Context()), tallyID)
	require.NoError(t, err)
	return item.Count
}

func (p process) requireCounter(t *testing.T, key string, want int) {
	values, err := p.store.Begin(t.Context()).Counters(key)
	require.NoError(t, err)
	require.Equal(t, money.FromInt(int64(want)).String(), values[0].String())
}
