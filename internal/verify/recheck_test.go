package verify_test

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
	"github.com/bylaw/bylaw/internal/verify"
)

func TestARecheckAgreesWithAFreshVerification(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		trail := recordstest.NewTrail()
		lines := [][]byte{trail.Seal(recordstest.Genesis())}
		pins := trail.Pins()
		var recheck verify.Recheck
		for range 6 {
			for range rapid.IntRange(0, 3).Draw(t, "new records") {
				lines = append(lines, trail.Seal(recordstest.Call("urn:bylaw:seat:growth", "issue_create", 0)))
			}
			stored, given := slices.Clone(lines), *pins
			switch at := rapid.IntRange(0, len(lines)-1).Draw(t, "place"); rapid.IntRange(0, 9).Draw(t, "harm") {
			case 1:
				stored[at] = bytes.Replace(stored[at], []byte(`"L2"`), []byte(`"L3"`), 1)
			case 2:
				stored = slices.Delete(stored, at, at+1)
			case 3:
				stored = stored[:at]
			case 4:
				stored = append(stored, []byte("\ufeff"))
			case 5:
				given.Keys = []records.PinnedKey{{Purpose: records.PurposeLedger, Key: recordstest.NewSigner().Public()}}
			}
			export := append(bytes.Join(stored, []byte("\n")), '\n')
			want, err := verify.Ledger(ctx, bytes.NewReader(export), &given, verify.Options{Quick: true})
			require.NoError(t, err)
			got, err := recheck.Run(ctx, func(to io.Writer) error { _, err := to.Write(export); return err }, &given)
			require.NoError(t, err)
			if want.Fault != nil && got.Fault != nil {
				got.Fault.Line = want.Fault.Line
			}
			require.Equal(t, want, got)
		}
	})
}
