package records_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

func TestFrontierAndProofsAgreeWithTlog(t *testing.T) {
	_, _, lines := ledger(70)
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	var frontier records.Frontier
	var checkpoints []records.Checkpoint
	for i, line := range lines {
		hashes, err := tlog.StoredHashes(int64(i), line, reader)
		require.NoError(t, err)
		stored = append(stored, hashes...)
		frontier.Append(tlog.RecordHash(line))
		root, err := tlog.TreeHash(int64(i+1), reader)
		require.NoError(t, err)
		require.Equal(t, tlog.Tree{N: int64(i + 1), Hash: root}, frontier.Tree())
		checkpoints = append(checkpoints, records.Checkpoint{Size: int64(i + 1), Root: root})
	}
	last := checkpoints[69]
	inclusion, err := tlog.ProveRecord(70, 41, reader)
	require.NoError(t, err)
	require.NoError(t, last.CheckInclusion(41, lines[41], inclusion))
	require.Error(t, last.CheckInclusion(41, lines[42], inclusion))
	consistency, err := tlog.ProveTree(70, 13, reader)
	require.NoError(t, err)
	require.NoError(t, last.CheckExtends(checkpoints[12], consistency))
	require.Error(t, last.CheckExtends(records.Checkpoint{Size: 13, Root: checkpoints[11].Root}, consistency))
}

func TestOpenCheckpoint(t *testing.T) {
	trail, pins, _ := ledger(3)
	signed := trail.Checkpoint()
	for _, text := range []string{signed.Note, strings.ReplaceAll(signed.Note, "\n", "\r\n"), strings.TrimSpace(signed.Note), signed.Note + "\n\n"} {
		opened, err := pins.OpenCheckpoint(text)
		require.NoError(t, err)
		require.Equal(t, signed, opened)
	}
	_, err := pins.OpenCheckpoint(strings.Replace(signed.Note, "\n3\n", "\n2\n", 1))
	require.ErrorContains(t, err, "invalid signature")
	other, _, _ := ledger(3)
	other.ID = trail.ID
	_, err = pins.OpenCheckpoint(other.Checkpoint().Note)
	require.ErrorContains(t, err, "not signed by the checkpoint key")
}

func FuzzCheckpoint(f *testing.F) {
	trail, pins, _ := ledger(3)
	signed := trail.Checkpoint()
	f.Add(signed.Note)
	f.Fuzz(func(t *testing.T, text string) {
		if opened, err := pins.OpenCheckpoint(text); err == nil {
			require.Equal(t, signed.Root, opened.Root)
		}
	})
}
