package aat_test

import (
	"bytes"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/internal/verify/aat"
)

func codes(findings []aat.Finding) (codes []string) {
	for _, finding := range findings {
		codes = append(codes, finding.Code)
	}
	return codes
}

func TestConformanceVectors(t *testing.T) {
	root := testenv.Vectors(t, "aat-09")
	read := func(path ...string) *bytes.Reader {
		text, err := os.ReadFile(filepath.Join(path...))
		require.NoError(t, err)
		return bytes.NewReader(text)
	}
	keys, err := aat.ReadKeys(read(root, "keys", "public.json"))
	require.NoError(t, err)
	vectors, err := filepath.Glob(filepath.Join(root, "vectors", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, vectors)
	for _, dir := range vectors {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			var vector struct {
				Expected struct {
					Verdict      string   `json:"verdict"`
					Completeness string   `json:"completeness"`
					Merkle       string   `json:"merkle"`
					Errors       []string `json:"errors_include"`
					Warnings     []string `json:"warnings_include"`
				} `json:"expected"`
			}
			require.NoError(t, json.UnmarshalRead(read(dir, "vector.json"), &vector))
			context, err := aat.ReadContext(read(dir, "context.json"))
			require.NoError(t, err)
			context.AllowUnsigned = true
			got, err := aat.Check(read(dir, "trail.jsonl"), keys, context)
			require.NoError(t, err)
			want := vector.Expected
			require.Equal(t, []string{want.Verdict, want.Completeness, want.Merkle}, []string{got.Verdict, got.Completeness, got.Merkle}, "%+v", got)
			require.Subset(t, codes(got.Errors), want.Errors)
			require.Subset(t, codes(got.Warnings), want.Warnings)
		})
	}
}

func ownExport(t testing.TB) (export, lastHash string, keys aat.Keys) {
	trail := recordstest.NewTrail()
	first := trail.Seal(recordstest.Genesis())
	pins, err := json.Marshal(trail.Pins())
	require.NoError(t, err)
	keys, err = aat.ReadKeys(bytes.NewReader(pins))
	require.NoError(t, err)
	last := trail.Seal(recordstest.Call("urn:bylaw:seat:growth", "issue_create", 0))
	return string(records.AppendLine(records.AppendLine(nil, first), last)), canon.Hash(last), keys
}

func TestRules(t *testing.T) {
	export, lastHash, keys := ownExport(t)
	first, last, _ := strings.Cut(export, "\n")
	// An unsigned last record can be edited freely, so one rule breaks at a time.
	edit := func(pattern, with string) string {
		unsigned := regexp.MustCompile(`"signature":"[^"]*",`).ReplaceAllString(last, "")
		return first + "\n" + regexp.MustCompile(pattern).ReplaceAllString(unsigned, with)
	}
	lax := aat.Context{AllowUnsigned: true}
	anchored := func(count int) aat.Context {
		return aat.Context{Options: aat.Options{AnchoredHead: &aat.AnchoredHead{RecordCount: count, RecordHash: lastHash}}}
	}
	for name, test := range map[string]struct {
		trail        string
		context      aat.Context
		completeness string
		finding      string
	}{
		"our own export":       {export, aat.Context{}, "inconclusive", ""},
		"CRLF":                 {strings.ReplaceAll(export, "\n", "\r\n"), aat.Context{}, "inconclusive", ""},
		"blank lines at end":   {export + "\n\n", aat.Context{}, "inconclusive", ""},
		"BOM":                  {"\ufeff" + export, aat.Context{}, "inconclusive", "W_BOM"},
		"empty":                {"", lax, "n/a", "E_EMPTY"},
		"signature removed":    {edit("growth", "critic"), aat.Context{}, "n/a", "E_SIGNATURE_MISSING"},
		"unsigned allowed":     {edit("growth", "critic"), lax, "inconclusive", ""},
		"integer beyond 2^53":  {edit(`"class":0`, `"class":9007199254740993`), lax, "n/a", "E_NOT_IJSON"},
		"number out of range":  {edit(`"class":0`, `"class":1e400`), lax, "n/a", "E_NOT_IJSON"},
		"reserved name":        {edit(`"class"`, `"aat_class"`), lax, "n/a", "E_DETAIL_RESERVED"},
		"line over 256 KiB":    {edit("issue_create", strings.Repeat("x", 256<<10)), lax, "n/a", "E_SIZE"},
		"leap second":          {edit(`T10:00:00.001Z`, `t23:59:60z`), lax, "inconclusive", ""},
		"no such day":          {edit(`2020-01-02`, `2020-02-30`), lax, "n/a", "E_TIMESTAMP"},
		"response to no call":  {edit(`\},"action_type":"tool_call"`, `,"parent_call_id":"x"},"action_type":"tool_response"`), lax, "n/a", "E_PARENT_CALL_ID"},
		"wrong session hash":   {edit(`\},"action_type":"tool_call"`, `,"event":"session_end","session_hash":"`+lastHash+`"},"action_type":"lifecycle"`), lax, "n/a", "E_SESSION_HASH_MISMATCH"},
		"malformed batch":      {edit(`"outcome"`, `"batch":7,"outcome"`), lax, "inconclusive", "W_MERKLE"},
		"older revision":       {edit(`"principal":\{[^}]*\},`, ""), aat.Context{AllowUnsigned: true, Options: aat.Options{MixedRevision: true}}, "inconclusive", "W_MISSING_PRINCIPAL"},
		"as anchored":          {export, anchored(2), "inconclusive", ""},
		"shorter than anchor":  {export, anchored(3), "gaps", "W_TRUNCATED"},
		"another at the place": {export, anchored(1), "n/a", "E_ANCHOR_MISMATCH"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := aat.Check(strings.NewReader(test.trail), keys, test.context)
			require.NoError(t, err)
			require.Equal(t, test.completeness, got.Completeness, "%+v", got)
			require.Equal(t, test.finding, strings.Join(codes(append(got.Errors, got.Warnings...)), " "))
		})
	}
}

func TestALongTrailIsJudgedInOrder(t *testing.T) {
	trail := recordstest.NewTrail()
	export := records.AppendLine(nil, trail.Seal(recordstest.Genesis()))
	pins, err := json.Marshal(trail.Pins())
	require.NoError(t, err)
	keys, err := aat.ReadKeys(bytes.NewReader(pins))
	require.NoError(t, err)
	for line := 2; line <= 600; line++ {
		sealed := trail.Seal(recordstest.Call("urn:bylaw:seat:growth", "issue_create", 0))
		if line%250 == 0 {
			sealed = bytes.Replace(sealed, []byte("growth"), []byte("critic"), 1)
		}
		export = records.AppendLine(export, sealed)
	}
	got, err := aat.Check(bytes.NewReader(export), keys, aat.Context{})
	require.NoError(t, err)
	var lines []int
	for _, finding := range got.Errors {
		lines = append(lines, finding.Line)
	}
	require.Equal(t, []int{250, 251, 500, 501}, lines, "each edit breaks its signature, and the next record's link")
	require.Equal(t, 600, got.Records)
}

func FuzzTrail(f *testing.F) {
	export, lastHash, keys := ownExport(f)
	f.Add(export)
	f.Add(strings.Replace(export, `"outcome"`, `"batch":{"epoch_id":"e","leaf_index":1,"merkle_root":"`+lastHash+
		`","inclusion_proof":[{"hash":"`+lastHash+`","side":"left"}]},"trust_assignment":{"downgraded":true},"outcome"`, 1))
	f.Fuzz(func(t *testing.T, trail string) {
		got, err := aat.Check(strings.NewReader(trail), keys, aat.Context{AllowUnsigned: true})
		require.NoError(t, err)
		require.Equal(t, got.Verdict == "reject", got.Completeness == "n/a")
	})
}
