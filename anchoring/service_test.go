package anchoring_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/config"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/internal/verify"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type fixture struct {
	*anchoring.Service
	t      *testing.T
	pool   *pgxpool.Pool
	engine *govern.Engine
	keys   *recordstest.Trail
}

func newFixture(t *testing.T, settings map[string]string, wrap func(witness.Witness) witness.Witness) *fixture {
	f := &fixture{t: t, keys: recordstest.NewTrail()}
	var err error
	f.pool, err = ledger.Connect(t.Context(), testenv.Database(t))
	require.NoError(t, err)
	t.Cleanup(f.pool.Close)
	require.NoError(t, ledger.Migrate(t.Context(), f.pool))
	writer, err := ledger.NewWriter(t.Context(), f.pool, f.keys.Signer, slog.Default())
	require.NoError(t, err)
	t.Cleanup(writer.Close)
	f.engine, _ = govern.NewEngine(writer, slog.Default(), govern.Parts{
		Authenticator: new(tokens.Issuer), Approvals: board.Approvals{}, Attestation: new(attest.Service),
		Keys: func(int) (*records.Signer, error) { return f.keys.Signer, nil },
	})
	_, err = f.engine.Found(t.Context(), policy.Default())
	require.NoError(t, err)
	witnesses, err := anchoring.ReadWitnesses(config.Parse(settings))
	require.NoError(t, err)
	if wrap != nil {
		witnesses[0] = wrap(witnesses[0])
	}
	f.Service = anchoring.New(f.engine, merkle.New(f.pool, f.keys.CheckpointKey), witnesses)
	return f
}

func onAnvil(anvil *witnesstest.Anvil) map[string]string {
	return map[string]string{"ANCHOR_RPC_URL": anvil.URL, "ANCHOR_PRIVATE_KEY": hexutil.Encode(crypto.FromECDSA(anvil.Key)), "ANCHOR_CONFIRMATIONS": "1"}
}

func (f *fixture) work() {
	require.NoError(f.t, f.engine.Do(f.t.Context(), authority.Operator, "work", func(c *govern.Call) error { c.MustRecord(); return nil }).Err())
}

// run does what the workflow does.
func (f *fixture) run() (anchoring.Plan, error) {
	plan, err := f.Prepare(f.t.Context())
	for _, witness := range plan.Witnesses {
		for held := false; !held && err == nil; {
			held, err = f.Publish(f.t.Context(), witness, plan.Size)
		}
	}
	return plan, err
}

func (f *fixture) mustRun() anchoring.Plan {
	plan, err := f.run()
	require.NoError(f.t, err)
	return plan
}

func (f *fixture) status() *anchoring.Status {
	status, err := anchoring.ReadStatus(f.t.Context(), f.pool)
	require.NoError(f.t, err)
	return status
}

// verify lets the shipped verifier judge the ledger.
func (f *fixture) verify(rpc string) *verify.Report {
	pins := &records.Pins{LedgerID: f.engine.Writer().ID(), FoundingRecords: 1, Keys: []records.PinnedKey{
		{Purpose: records.PurposeLedger, Key: f.keys.Signer.Public()}, {Purpose: records.PurposeCheckpoint, Key: f.keys.CheckpointKey.Public()},
	}}
	require.NoError(f.t, anchoring.Pin(f.t.Context(), f.pool, pins))
	var export []byte
	require.NoError(f.t, ledger.Scan(f.t.Context(), f.pool, 0, 1<<40, func(stored ledger.Stored) error {
		export = records.AppendLine(export, stored.Record)
		if stored.Seq == 0 {
			pins.FoundingHash = canon.Hash(stored.Record)
		}
		return nil
	}))
	node, err := witness.NewNode(rpc)
	require.NoError(f.t, err)
	report, err := verify.Ledger(f.t.Context(), bytes.NewReader(export), pins, verify.Options{Node: node, Live: true})
	require.NoError(f.t, err)
	return report
}

func TestAnchorsOnlyWhatIsNew(t *testing.T) {
	anvil := witnesstest.StartAnvil(t)
	settings := onAnvil(anvil)
	settings["ANCHOR_TSA_URL"], settings["ANCHOR_DIR"] = witnesstest.StartAuthority(t).URL, t.TempDir()
	f := newFixture(t, settings, nil)
	require.False(t, f.status().Independent)

	first := f.mustRun()
	require.Equal(t, []string{"evm", "timestamp", "folder"}, first.Witnesses)
	before := f.status()
	require.True(t, before.Independent && before.Since.IsZero())
	require.Equal(t, first.Size, before.Anchored)
	require.Empty(t, f.mustRun().Witnesses)
	require.Equal(t, before, f.status(), "a skipped run leaves no record")

	f.work()
	require.False(t, f.status().Since.IsZero())
	require.Greater(t, f.mustRun().Size, first.Size)
	require.Equal(t, 2, anvil.Nonce("latest"))
	report := f.verify(anvil.URL)
	require.True(t, report.Valid, report.String())
	require.Contains(t, report.String(), "2 timestamps under the pinned roots")
	require.Equal(t, f.status().Unanchored, report.Unanchored)

	_, err := f.Publish(t.Context(), "evm", report.Records)
	require.ErrorContains(t, err, "no checkpoint to anchor ends")
}

func TestWithoutWitnessesNothingIsRecorded(t *testing.T) {
	f := newFixture(t, nil, nil)
	before := f.status()
	require.Zero(t, f.mustRun())
	require.Equal(t, before, f.status())
	var lines []string
	before.Tell(func(_ bool, line string) { lines = append(lines, line) })
	require.Contains(t, lines, "the ledger is not independently anchored: set ANCHOR_RPC_URL or ANCHOR_TSA_URL")
}

// forgetful loses every other answer of a witness, as a crash after the step would.
type forgetful struct {
	witness.Witness
	calls *int
}

var errCrash = errors.New("crash")

func (w forgetful) Publish(ctx context.Context, l witness.Ledger, checkpoint records.Checkpoint) (*witness.Receipt, error) {
	receipt, err := w.Witness.Publish(ctx, l, checkpoint)
	if *w.calls++; *w.calls <= 3 {
		return nil, errCrash
	}
	return receipt, err
}

func TestCrashesCauseNoSecondTransaction(t *testing.T) {
	anvil := witnesstest.StartAnvil(t)
	f := newFixture(t, onAnvil(anvil), func(w witness.Witness) witness.Witness { return forgetful{w, new(0)} })
	for range 3 {
		_, err := f.run()
		require.ErrorIs(t, err, errCrash)
	}
	f.mustRun()
	require.Equal(t, 1, anvil.Nonce("pending"))
	require.True(t, f.verify(anvil.URL).Valid)
}

func TestOverlappingRunsShareTransactions(t *testing.T) {
	anvil := witnesstest.StartAnvil(t)
	f := newFixture(t, onAnvil(anvil), nil)
	plan, err := f.Prepare(t.Context())
	require.NoError(t, err)
	var runs errgroup.Group
	for range 4 {
		runs.Go(func() error {
			for held, failures := false, 0; !held; {
				var err error
				if held, err = f.Publish(t.Context(), "evm", plan.Size); err != nil {
					if failures++; failures == 3 {
						return err
					}
				}
			}
			return nil
		})
	}
	require.NoError(t, runs.Wait())
	require.Equal(t, 1, anvil.Nonce("pending"))
	require.True(t, f.verify(anvil.URL).Valid)
}

func TestALostAnchorRaisesTheAlarmOnce(t *testing.T) {
	anvil := witnesstest.StartAnvil(t)
	settings := onAnvil(anvil)
	newFixture(t, settings, nil).mustRun()

	// To the chain, this database is one restored from before that anchor.
	settings["ANCHOR_DIR"] = filepath.Join(t.TempDir(), "witness")
	f := newFixture(t, settings, nil)
	plan := f.mustRun()
	require.Contains(t, plan.Alarm, "has used nonce 0")
	require.Empty(t, plan.Witnesses)
	alarmed := f.status()
	require.Equal(t, plan.Alarm, alarmed.Alarm)
	f.mustRun()
	require.Equal(t, alarmed, f.status())
	_, err := os.Stat(settings["ANCHOR_DIR"])
	require.ErrorIs(t, err, os.ErrNotExist)
	require.Contains(t, f.verify(anvil.URL).Fault.Reason, "an older database was restored")
}

func TestARewrittenLedgerIsNotAnchored(t *testing.T) {
	f := newFixture(t, map[string]string{"ANCHOR_TSA_URL": witnesstest.StartAuthority(t).URL}, nil)
	f.work()
	f.mustRun()
	_, err := f.pool.Exec(t.Context(), `alter table ledger disable trigger append_only; update ledger set record = replace(record, 'work', 'play') where tool = 'work'`)
	require.NoError(t, err)
	require.Contains(t, f.mustRun().Alarm, "does not extend")
}

func TestBadSettingsAreNamedButNotQuoted(t *testing.T) {
	const key = "ac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff81"
	for name, settings := range map[string]map[string]string{
		"ANCHOR_RPC_URL":       {"ANCHOR_RPC_URL": "wss://node.example/secret", "ANCHOR_PRIVATE_KEY": key},
		"ANCHOR_PRIVATE_KEY":   {"ANCHOR_RPC_URL": "https://node.example/secret", "ANCHOR_PRIVATE_KEY": "secret"},
		"needs both":           {"ANCHOR_RPC_URL": "https://node.example/secret"},
		"ANCHOR_CONFIRMATIONS": {"ANCHOR_RPC_URL": "https://node.example", "ANCHOR_PRIVATE_KEY": key, "ANCHOR_CONFIRMATIONS": "-1"},
		"ANCHOR_TSA_URL":       {"ANCHOR_TSA_URL": "tsa.example/secret"},
		"ANCHOR_TSA_ROOTS":     {"ANCHOR_TSA_URL": "https://tsa.example", "ANCHOR_TSA_ROOTS": os.DevNull},
	} {
		_, err := anchoring.ReadWitnesses(config.Parse(settings))
		require.ErrorContains(t, err, name)
		require.NotContains(t, err.Error(), "secret")
	}
}
