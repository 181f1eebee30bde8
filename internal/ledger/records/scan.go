package records

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/internal/ledger/records/parallel"
)

// batchBytes is how much of an export one worker takes at a time. Memory in use
// is a few times this for each core, however long the export.
const batchBytes = 128 << 10

// scanned is a line of an export and what could be learned from it alone.
type scanned struct {
	Entry
	line     int64
	leaf     tlog.Hash
	verified bool  // its signature is good
	err      error // what is wrong with it
}

type batch struct {
	lines []scanned
	err   error // why reading stopped after these lines
}

// scan yields an export's lines in order, having run examine on them on every
// core. Until then, a line's text is in its Sealed field.
func scan(ctx context.Context, export io.Reader, examine func(*scanned)) iter.Seq2[*scanned, error] {
	return func(yield func(*scanned, error) bool) {
		examineAll := func(b *batch) {
			for i := range b.lines {
				examine(&b.lines[i])
			}
		}
		for next := range parallel.InOrder(ctx, batches(export), examineAll) {
			for i := range next.lines {
				if !yield(&next.lines[i], nil) {
					return
				}
			}
			if next.err != nil {
				yield(nil, next.err)
				return
			}
		}
		if err := ctx.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// batches splits an export into lines, leaving out blank ones.
func batches(export io.Reader) iter.Seq[*batch] {
	return func(yield func(*batch) bool) {
		lines := bufio.NewScanner(Text(export))
		lines.Buffer(make([]byte, batchBytes), MaxLineSize)
		next, size, number := &batch{}, 0, int64(0)
		for lines.Scan() {
			number++
			line := bytes.TrimSpace(lines.Bytes())
			if len(line) == 0 {
				continue
			}
			// When reading fails the scanner hands over what it has, which may be half a line.
			if lines.Err() != nil {
				break
			}
			next.lines = append(next.lines, scanned{line: number, Sealed: slices.Clone(line)})
			// A short line still costs a whole entry.
			size += max(len(line), 512)
			if size >= batchBytes {
				if !yield(next) {
					return
				}
				next, size = &batch{lines: make([]scanned, 0, len(next.lines)+8)}, 0
			}
		}
		next.err = lines.Err()
		if errors.Is(next.err, bufio.ErrTooLong) {
			next.err = fmt.Errorf("line %d is over the limit of %d MiB: an export has one record on each line", number+1, MaxLineSize>>20)
		}
		yield(next)
	}
}
