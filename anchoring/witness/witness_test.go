package witness_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
)

// memoryLedger is an anchoring.Ledger that can grow, and fail to record.
type memoryLedger struct {
	trail *recordstest.Trail
	notes []string
	sent  []witness.Sent
	fail  error
}

func newLedger() *memoryLedger { return &memoryLedger{trail: recordstest.NewTrail()} }

func (l *memoryLedger) grow() records.Checkpoint {
	l.trail.Seal(recordstest.Genesis())
	l.notes = append(l.notes, l.trail.Checkpoint().Note)
	return l.trail.Checkpoint()
}

func (l *memoryLedger) Extends(_ context.Context, note string) error {
	if !slices.Contains(l.notes, note) {
		return witness.ErrDiverged
	}
	return nil
}

func (l *memoryLedger) LastChain(context.Context, string) (uint64, error) {
	if len(l.sent) == 0 {
		return 0, nil
	}
	return l.sent[len(l.sent)-1].ChainID, nil
}

func (l *memoryLedger) Transactions(_ context.Context, _ witness.Account, nonce uint64) ([]witness.Sent, error) {
	return slices.DeleteFunc(slices.Clone(l.sent), func(sent witness.Sent) bool { return sent.Nonce != nonce }), nil
}

func (l *memoryLedger) Record(_ context.Context, transaction witness.Transaction, _ int) error {
	if l.fail == nil {
		l.sent = append(l.sent, witness.Sent{Transaction: transaction, At: time.Now()})
	}
	return l.fail
}

// settle publishes until the witness gives its receipt.
func settle(t *testing.T, target witness.Witness, ledger *memoryLedger, checkpoint records.Checkpoint) (receipt *witness.Receipt) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); receipt == nil || receipt.Checkpoint != checkpoint.Note; {
		require.True(t, time.Now().Before(deadline), "still pending")
		var err error
		receipt, err = target.Publish(t.Context(), ledger, checkpoint)
		require.NoError(t, err)
		for i := range ledger.sent {
			if receipt != nil && receipt.Mined.Nonce == ledger.sent[i].Nonce {
				ledger.sent[i].Confirmed = true
			}
		}
	}
	return receipt
}

func timestamper(t testing.TB, url string, roots ...string) witness.Witness {
	target, err := witness.NewTimestamper(url, roots...)
	require.NoError(t, err)
	return target
}

func TestEveryWitnessKeepsCheckpoints(t *testing.T) {
	for name, test := range map[string]struct {
		start                  func(*testing.T) witness.Witness
		independent, remembers bool
	}{
		witness.NameEVM: {func(t *testing.T) witness.Witness { return evm(t, witnesstest.StartAnvil(t)) }, true, true},
		witness.NameTimestamp: {func(t *testing.T) witness.Witness {
			return timestamper(t, witnesstest.StartAuthority(t).URL)
		}, true, false},
		witness.NameFolder: {func(t *testing.T) witness.Witness { return witness.Folder(filepath.Join(t.TempDir(), "new")) }, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			target, ledger := test.start(t), newLedger()
			for range 2 {
				require.NoError(t, target.Check(t.Context(), ledger))
				checkpoint := ledger.grow()
				for range 2 { // as after a crash before the receipt was recorded
					receipt := settle(t, target, ledger, checkpoint)
					require.Equal(t, name, receipt.Witness)
					require.Equal(t, checkpoint.Note, receipt.Checkpoint)
					require.Equal(t, test.independent, receipt.Independent())
				}
			}
			if test.remembers {
				ledger.notes, ledger.sent = ledger.notes[:1], ledger.sent[:len(ledger.sent)/2] // an older database
				require.ErrorIs(t, target.Check(t.Context(), ledger), witness.ErrDiverged)
				_, err := target.Publish(t.Context(), ledger, ledger.grow())
				require.ErrorIs(t, err, witness.ErrDiverged)
			}
		})
	}
}

func TestOpenSSLAcceptsTheToken(t *testing.T) {
	authority, ledger, dir := witnesstest.StartAuthority(t), newLedger(), t.TempDir()
	receipt := settle(t, timestamper(t, authority.URL, roots(t, authority)), ledger, ledger.grow())
	note, token := filepath.Join(dir, "checkpoint"), filepath.Join(dir, "token")
	require.NoError(t, errors.Join(os.WriteFile(note, []byte(receipt.Checkpoint), 0o600), os.WriteFile(token, receipt.Token, 0o600)))
	output, err := exec.Command("openssl", "ts", "-verify", "-data", note, "-in", token, "-token_in", "-CAfile", authority.RootFile).CombinedOutput()
	require.NoError(t, err, "%s", output)

	stamp, err := witness.OpenStamp(receipt.Token, receipt.Checkpoint)
	require.NoError(t, err)
	require.Equal(t, "test root", stamp.Root().Subject.CommonName)
	_, err = witness.OpenStamp(receipt.Token, ledger.grow().Note)
	require.ErrorContains(t, err, "something else")
}

func roots(t *testing.T, authority witnesstest.Authority) string {
	text, err := os.ReadFile(authority.RootFile)
	require.NoError(t, err)
	return string(text)
}

func TestBadTimestampsAreRefused(t *testing.T) {
	authority, ledger := witnesstest.StartAuthority(t), newLedger()
	checkpoint := ledger.grow()
	_, err := timestamper(t, authority.URL, roots(t, witnesstest.StartAuthority(t))).Publish(t.Context(), ledger, checkpoint)
	require.ErrorContains(t, err, "unknown authority")

	var first []byte
	replayer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if first == nil {
			if response, err := http.Post(authority.URL, "application/timestamp-query", r.Body); err == nil {
				defer response.Body.Close()
				first, _ = io.ReadAll(response.Body)
			}
		}
		_, _ = w.Write(first)
	}))
	witness := timestamper(t, replayer.URL+"/secret-key")
	settle(t, witness, ledger, checkpoint)
	_, err = witness.Publish(t.Context(), ledger, checkpoint)
	require.ErrorContains(t, err, "another request")

	replayer.Close()
	_, err = witness.Publish(t.Context(), ledger, checkpoint)
	require.ErrorContains(t, err, "cannot reach it")
	require.NotContains(t, err.Error(), "secret-key")
}

func FuzzStamp(f *testing.F) {
	ledger := newLedger()
	checkpoint := ledger.grow()
	receipt, err := timestamper(f, witnesstest.StartAuthority(f).URL).Publish(f.Context(), ledger, checkpoint)
	require.NoError(f, err)
	f.Add(receipt.Token)
	f.Fuzz(func(t *testing.T, token []byte) {
		if stamp, err := witness.OpenStamp(token, checkpoint.Note); err == nil {
			require.NotNil(t, stamp.Root())
		}
	})
}
