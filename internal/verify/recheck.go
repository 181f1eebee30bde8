package verify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"reflect"
	"strings"
	"sync"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// Recheck is a quick verification of a ledger that grows. Each run reads all of
// it, but only hashes the part that the last run found valid. Runs take turns.
type Recheck struct {
	mu sync.Mutex
	// valid, if set, has accepted the bytes of read.
	valid *ledger
	read  *fingerprint
}

type fingerprint struct {
	hash.Hash
	length int64
}

func (f *fingerprint) Write(text []byte) (int, error) {
	f.length += int64(len(text))
	return f.Hash.Write(text)
}

// begins reads that many bytes of the export, and reports whether they are the same.
func (f *fingerprint) begins(export io.Reader) bool {
	again := sha256.New()
	_, err := io.CopyBuffer(again, io.LimitReader(export, f.length), make([]byte, 256<<10))
	return err == nil && bytes.Equal(again.Sum(nil), f.Sum(nil))
}

// Run gives the verdict that Ledger would with Options.Quick, but for a fault's
// Line. It may call write twice.
func (r *Recheck) Run(ctx context.Context, write func(io.Writer) error, pins *records.Pins) (report *Report, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	open := func() *io.PipeReader {
		export, writer := io.Pipe()
		go func() { writer.CloseWithError(write(writer)) }()
		return export
	}
	l, export := r.valid, open()
	defer func() { _ = export.Close() }()
	if l != nil && (!reflect.DeepEqual(pins, l.pins) || !r.read.begins(export)) {
		if ctx.Err() != nil {
			return nil, ctx.Err() // a caller who hangs up has learned nothing against the last run
		}
		_ = export.Close()
		l, export = nil, open()
	}
	r.valid = nil
	if l == nil {
		if l, err = newLedger(ctx, pins, Options{Quick: true}); err != nil {
			return nil, err
		}
		r.read = &fingerprint{Hash: sha256.New()}
	}
	// The blank line keeps a byte order mark from passing as the start of a file.
	rest := io.MultiReader(strings.NewReader("\n"), io.TeeReader(export, r.read))
	report, err = l.checkRecords(ctx, rest)
	if err == nil && report.Valid {
		r.valid = l
	}
	return report, err
}
