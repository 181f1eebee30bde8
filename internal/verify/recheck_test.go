package verify_test

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/audit/audittest"
	"github.com/bylaw/bylaw/internal/verify"
)

func TestARecheckAgreesWithAFreshVerification(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		trail := audittest.NewTrail()
		records := [][]byte{trail.Seal(audittest.Genesis())}
		pins := trail.Pins()
		var recheck verify.Recheck
		for range 6 {
			for range rapid.IntRange(0, 3).Draw(t, "new records") {
				records = append(records, trail.Seal(audittest.Call("urn:bylaw:seat:growth", "issue_create", 0)))
			}
			stored, given := slices.Clone(records), *pins
			switch at := rapid.IntRange(0, len(records)-1).Draw(t, "place"); rapid.IntRange(0, 9).Draw(t, "harm") {
			case 1:
				stored[at] = bytes.Replace(stored[at], []byte(`"L2"`), []byte(`"L3"`), 1)
			case 2:
				stored = slices.Delete(stored, at, at+1)
			case 3:
				stored = stored[:at]
			case 4:
				stored = append(stored, []byte("\ufeff"))
			case 5:
				given.Keys = []audit.PinnedKey{{Purpose: audit.PurposeLedger, Key: audittest.NewSigner().Public()}}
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
