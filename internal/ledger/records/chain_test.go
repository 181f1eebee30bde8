package records_test

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

func call() records.Record { return recordstest.Call("urn:bylaw:seat:growth", "issue_create", 0) }

func ledger(size int) (*recordstest.Trail, *records.Pins, [][]byte) {
	trail := recordstest.NewTrail()
	lines := [][]byte{trail.Seal(recordstest.Genesis())}
	pins := trail.Pins()
	for len(lines) < size {
		lines = append(lines, trail.Seal(call()))
	}
	return trail, pins, lines
}

func join(lines [][]byte) []byte { return append(bytes.Join(lines, []byte("\n")), '\n') }

func walk(pins *records.Pins, quick bool, export []byte) (*records.Chain, error) {
	chain, err := records.NewChain(pins, quick)
	if err != nil {
		return nil, err
	}
	return chain, chain.Walk(context.Background(), bytes.NewReader(export), func(*records.Entry) error { return nil })
}

func requireFault(t require.TestingT, err error, record int64, reason string) {
	var fault *records.Fault
	require.ErrorAs(t, err, &fault)
	require.Equal(t, record, fault.Record, fault.Reason)
	require.Contains(t, fault.Reason, reason)
}

func TestTamperingIsNamed(t *testing.T) {
	_, pins, lines := ledger(400)
	replace := func(at int, pattern, with string) [][]byte {
		changed := slices.Clone(lines)
		changed[at] = regexp.MustCompile(pattern).ReplaceAll(lines[at], []byte(with))
		return changed
	}
	_, _, foreign := ledger(3)
	for name, test := range map[string]struct {
		lines  [][]byte
		record int64
		reason string
	}{
		"edit":           {replace(250, "growth", "critic"), 250, "signature does not match"},
		"edit last":      {replace(399, "growth", "critic"), 399, "signature does not match"},
		"edit number":    {replace(250, `"sequence_number":250`, `"sequence_number":9`), 250, "signature does not match"},
		"add a member":   {replace(250, `"outcome"`, `"batch":{},"outcome"`), 250, "signature does not match"},
		"strip":          {replace(250, `"signature":"[^"]*",`, ""), 250, "no signature"},
		"strip last":     {replace(399, `"signature":"[^"]*",`, ""), 399, "no signature"},
		"repeat a key":   {replace(7, `"outcome"`, `"outcome":"denied","outcome"`), 7, "duplicate"},
		"bad UTF-8":      {replace(7, "growth", "\xff"), 7, "invalid UTF-8"},
		"lone surrogate": {replace(7, "growth", `\ud800`), 7, "surrogate"},
		"half a line":    {replace(399, `"sig_alg.*`, ""), 399, "not valid JSON"},
		"drop":           {slices.Delete(slices.Clone(lines), 250, 251), 250, "missing"},
		"drop first two": {lines[2:], 0, "missing"},
		"drop all":       {nil, 0, "empty"},
		"reorder":        {slices.Concat(lines[:5], lines[6:7], lines[5:6], lines[7:]), 5, "out of order"},
		"repeat":         {slices.Concat(lines[:6], lines[5:]), 6, "repeated"},
		"another ledger": {foreign, 0, "not pinned"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, quick := range []bool{false, true} {
				_, err := walk(pins, quick, join(test.lines))
				requireFault(t, err, test.record, test.reason)
			}
		})
	}
}

func TestAnyChangedByteIsFound(t *testing.T) {
	_, pins, lines := ledger(4)
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(lines)-1).Draw(t, "record")
		changed := slices.Clone(lines)
		changed[at] = slices.Clone(lines[at])
		changed[at][rapid.IntRange(0, len(lines[at])-1).Draw(t, "byte")] ^= rapid.ByteRange(1, 255).Draw(t, "bits")
		_, err := walk(pins, rapid.Bool().Draw(t, "quick"), join(changed))
		requireFault(t, err, int64(at), "")
	})
}

func TestForgeriesWithTheServersKey(t *testing.T) {
	trail, pins, lines := ledger(3)

	refounded := recordstest.NewTrail()
	refounded.ID, refounded.Signer = trail.ID, trail.Signer
	_, err := walk(pins, false, refounded.Seal(recordstest.Genesis()))
	requireFault(t, err, 0, "not the pinned ones")

	trail.Now = trail.Now.Add(-time.Hour)
	_, err = walk(pins, false, join(append(lines, trail.Seal(call()))))
	requireFault(t, err, 3, "is before")
}

func TestOnlyTheCurrentKeySigns(t *testing.T) {
	for _, quick := range []bool{false, true} {
		trail, pins, lines := ledger(3)
		retired, fresh := trail.Signer, recordstest.NewSigner()
		trail.Signer = fresh
		lines = append(lines, trail.Seal(call()), trail.Seal(call()))
		trail.Signer = retired
		lines = append(lines, trail.Seal(call()))

		chain, err := records.NewChain(pins, quick)
		require.NoError(t, err)
		err = chain.Walk(t.Context(), bytes.NewReader(join(lines)), func(entry *records.Entry) error {
			if entry.SequenceNumber == 2 {
				return chain.Rotate(fresh.Public())
			}
			return nil
		})
		requireFault(t, err, 5, "the ledger's key at this point")
	}
}

func TestExportAsUsersSaveIt(t *testing.T) {
	trail, pins, lines := ledger(5)
	clean := string(join(lines))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, export := range map[string]string{
		"clean":         clean,
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":           "\ufeff" + clean,
		"UTF-16":        utf16,
		"blank lines":   "\n" + strings.ReplaceAll(clean, "\n", "\n \n"),
		"no last break": strings.TrimSpace(clean),
		"respelled":     strings.NewReplacer(`":`, `": `, "growth", `\u0067rowth`).Replace(clean),
	} {
		chain, err := walk(pins, false, []byte(export))
		require.NoError(t, err, name)
		require.Equal(t, trail.Checkpoint().Root, chain.Tree().Hash, name)
	}
}

func TestFactsAreBoundToTheirRecord(t *testing.T) {
	trail, pins, lines := ledger(1)
	salt, facts := []byte("0123456789abcdef"), []byte(`{"amount":"10.00"}`)
	record := call()
	record.ActionDetail.FactsHash = canon.Hash(salt, facts)
	export := records.AppendLineWithFacts(nil, lines[0], nil, nil)
	export = records.AppendLineWithFacts(export, trail.Seal(record), salt, facts)

	chain, err := records.NewChain(pins, false)
	require.NoError(t, err)
	var seen []string
	require.NoError(t, chain.Walk(t.Context(), bytes.NewReader(export), func(entry *records.Entry) error {
		seen = append(seen, string(entry.Facts))
		return nil
	}))
	require.Equal(t, []string{"", string(facts)}, seen)

	_, err = walk(pins, false, bytes.Replace(export, []byte("10.00"), []byte("1.00"), 1))
	requireFault(t, err, 1, "facts")
}

func TestUnreadableExportIsNoVerdict(t *testing.T) {
	_, pins, lines := ledger(3)
	broken := errors.New("disk failed")
	for _, keep := range []int{len(join(lines)), len(join(lines)) - 40, bytes.LastIndex(join(lines), []byte(`,"action_type"`))} {
		chain, err := records.NewChain(pins, false)
		require.NoError(t, err)
		export := io.MultiReader(bytes.NewReader(join(lines)[:keep]), iotest.ErrReader(broken))
		require.ErrorIs(t, chain.Walk(t.Context(), export, func(*records.Entry) error { return nil }), broken)
	}
	_, err := walk(pins, false, bytes.Repeat([]byte("x"), records.MaxLineSize+1))
	require.ErrorContains(t, err, "line 1 is over the limit")
}

func TestPinsRoundTrip(t *testing.T) {
	trail, pins, _ := ledger(1)
	text, err := json.Marshal(pins)
	require.NoError(t, err)
	require.Contains(t, string(text), `"kid":"`+trail.Signer.KID()+`"`)
	read, err := records.ReadPins(strings.NewReader("\ufeff" + string(text) + "\r\n"))
	require.NoError(t, err)
	require.Equal(t, pins, read)

	_, err = records.ReadPins(strings.NewReader(`{"keys":[]}`))
	require.ErrorContains(t, err, "bylaw keys")
	_, err = json.Marshal(records.PinnedKey{Purpose: records.PurposeCheckpoint, Key: trail.CheckpointKey})
	require.ErrorContains(t, err, "not a public key")
}

func FuzzExport(f *testing.F) {
	_, pins, lines := ledger(2)
	f.Add(join(lines), false)
	f.Add(records.AppendLineWithFacts(nil, lines[0], []byte("salt"), []byte(`{"a":1}`)), true)
	f.Fuzz(func(t *testing.T, export []byte, quick bool) {
		if chain, err := walk(pins, quick, export); err == nil {
			require.Contains(t, []int64{1, 2}, chain.Size())
		}
	})
}

func FuzzPins(f *testing.F) {
	_, pins, _ := ledger(1)
	text, err := json.Marshal(pins)
	require.NoError(f, err)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		if pins, err := records.ReadPins(bytes.NewReader(text)); err == nil {
			_, err = records.NewChain(pins, false)
			require.NoError(t, err)
		}
	})
}

func BenchmarkWalk(b *testing.B) {
	_, pins, lines := ledger(10_000)
	export := join(lines)
	for name, quick := range map[string]bool{"full": false, "quick": true} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := walk(pins, quick, export)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.N*len(lines))/b.Elapsed().Seconds(), "records/s")
		})
	}
}
