package console

import (
	"archive/zip"
	"compress/flate"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

const auditorsNote = `This is the whole ledger of a company that runs on bylaw.

  ledger.jsonl  Every record, with its salt and the facts that policy read, such as amounts and paths.
  keys.json     The company's public keys, its founding records and where it anchors.

To check that no record was altered or removed, and that every recorded action was allowed:

  bylaw-verify ledger.jsonl --keys keys.json

It needs no server. Build it from bylaw's source with "go install ./cmd/bylaw-verify";
"bylaw verify" takes the same arguments. Exit code 0 means valid.

Keys that come with an export prove only that the two belong together. Compare keys.json with a
copy that you got earlier or by another way, and keep this one for the next audit.

To catch a ledger that was rewritten or cut short by whoever holds those keys, also ask a witness:
add "--rpc URL" for a node of the chain that it is anchored on, or "--checkpoint FILE" for a
checkpoint that you kept. docs/verifying.md in bylaw's source has the rest.
`

// export sends one download at a time, as each holds a database connection for as long as it takes.
func (c *Console) export(w http.ResponseWriter, v *visit) error {
	select {
	case c.exporting <- struct{}{}:
		defer func() { <-c.exporting }()
	default:
		http.Error(w, "Another export is being downloaded. Try again when it is done.", http.StatusServiceUnavailable)
		return nil
	}
	pins, err := c.Pins(v.Context())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("Content-Disposition", `attachment; filename="ledger-`+v.Now.UTC().Format(time.DateOnly)+`.zip"`)
	if err := writeExport(v.Context(), w, v.DB(), pins, v.Now); err != nil {
		c.Log.Warn("an export was cut short", "error", err)
		panic(http.ErrAbortHandler) // so that the browser does not keep a part as the whole
	}
	return nil
}

func writeExport(ctx context.Context, w io.Writer, db *ledger.DB, pins *records.Pins, now time.Time) error {
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for _, file := range []struct {
		name  string
		write func(io.Writer) error
	}{
		{"README.txt", func(w io.Writer) error { _, err := io.WriteString(w, auditorsNote); return err }},
		{"keys.json", func(w io.Writer) error { return json.MarshalWrite(w, pins, jsontext.WithIndent("  ")) }},
		{"ledger.jsonl", func(w io.Writer) error { return ledger.Export(ctx, db, w, true) }},
	} {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: file.name, Method: zip.Deflate, Modified: now})
		if err != nil {
			return err
		}
		if err := file.write(entry); err != nil {
			return err
		}
	}
	return archive.Close()
}
