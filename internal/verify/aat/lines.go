package aat

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
)

// The sizes of a line above which it draws a warning, and is rejected.
const (
	warnLineSize = 64 << 10
	maxLineSize  = 256 << 10
)

// chunkBytes is how much of a trail one core takes at a time.
const chunkBytes = 64 << 10

// line is a line of a trail that is not blank, and what could be learned from it alone.
type line struct {
	// checker has none of the trail's state, and collects this line's findings.
	checker checker
	text    []byte
	tooLong bool
	// record is nil if the line holds none.
	record *record
}

type chunk struct {
	lines []line
	err   error // why reading stopped after these lines
}

// chunks splits a trail into lines, each with a copy of fresh.
func chunks(trail io.Reader, fresh checker) iter.Seq[*chunk] {
	return func(yield func(*chunk) bool) {
		scanner := bufio.NewScanner(trail)
		scanner.Buffer(nil, maxLineSize+len("\ufeff\r\n"))
		next, size := &chunk{}, 0
		blank := 0 // the first blank line since the last record
		for scanner.Scan() {
			fresh.line++
			text := scanner.Bytes()
			if rest, marked := bytes.CutPrefix(text, []byte("\ufeff")); marked && fresh.line == 1 {
				fresh.warn("BOM", "the file starts with a byte order mark")
				text = rest
			}
			if len(bytes.TrimSpace(text)) == 0 {
				if blank == 0 {
					blank = fresh.line
				}
				continue
			}
			if blank != 0 {
				fresh.fail("JSONL", "line %d, before this one, is blank", blank)
			}
			next.lines = append(next.lines, line{checker: fresh, text: slices.Clone(text), tooLong: len(text) > maxLineSize})
			blank, fresh.result = 0, Result{}
			// A short line still costs a whole entry.
			size += max(len(text), 512)
			if size >= chunkBytes {
				if !yield(next) {
					return
				}
				next, size = &chunk{}, 0
			}
		}
		next.err = scanner.Err()
		if errors.Is(next.err, bufio.ErrTooLong) {
			fresh.line++
			next.lines, next.err = append(next.lines, line{checker: fresh, tooLong: true}), nil
		}
		yield(next)
	}
}

// examine does the checks that need no other line.
func (ch *chunk) examine() {
	for i := range ch.lines {
		l, c := &ch.lines[i], &ch.lines[i].checker
		if l.tooLong {
			c.fail("SIZE", "the line is over %d KiB", maxLineSize>>10)
			return
		} else if len(l.text) > warnLineSize {
			c.warn("SIZE", "the record is over %d KiB", warnLineSize>>10)
		}
		l.record = c.parse(l.text)
		if l.record == nil {
			return
		}
		c.checkFields(l.record)
		c.checkDetail(l.record)
		c.checkSignatures(l.record)
	}
}
