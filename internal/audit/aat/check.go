// Package aat checks anyone's Agent Audit Trail (draft-sharif-agent-audit-trail,
// revision 09). It knows nothing of bylaw's own records.
package aat

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
)

// The sizes of a line above which it draws a warning, and is rejected.
const (
	warnLineSize = 64 << 10
	maxLineSize  = 256 << 10
)

// maxFindings is how many errors, and how many warnings, a result lists.
const maxFindings = 100

// Result is the judgement of a trail.
type Result struct {
	Verdict      string    `json:"verdict"`      // accept or reject
	Completeness string    `json:"completeness"` // complete, inconclusive, gaps or n/a
	Merkle       string    `json:"merkle"`       // pass, fail or absent
	Records      int       `json:"records"`
	Errors       []Finding `json:"errors"`
	Warnings     []Finding `json:"warnings"`
}

// Accepted reports whether the trail breaks no rule.
func (r Result) Accepted() bool { return len(r.Errors) == 0 }

// Finding is one error or warning.
type Finding struct {
	Code    string `json:"code"`
	Line    int    `json:"line,omitzero"`
	Message string `json:"message"`
}

// Context is what a checker is told besides the trail and the keys.
type Context struct {
	// AgentKIDs gives each agent's own key id, by its agent_id.
	AgentKIDs map[string]string `json:"agent_kids"`
	Options   Options           `json:"options"`
	// AllowUnsigned accepts records without a signature. The last of those can
	// be edited unnoticed.
	AllowUnsigned bool `json:"-"`
}

// Options vary the rules.
type Options struct {
	// MixedRevision admits records from before principal and signer_kid were required.
	MixedRevision bool          `json:"mixed_revision"`
	AnchoredHead  *AnchoredHead `json:"anchored_head"`
	// HeartbeatTolerance is how many heartbeats of silence are no gap; 2 if zero.
	HeartbeatTolerance float64 `json:"heartbeat_tolerance"`
	// EpochsComplete, true if nil, says that the trail holds every leaf of its batches.
	EpochsComplete *bool `json:"epochs_complete"`
}

// AnchoredHead is the trail's length and last hash as a witness once saw them.
type AnchoredHead struct {
	RecordCount int    `json:"record_count"`
	RecordHash  string `json:"record_hash"`
}

// ReadContext reads a context.json.
func ReadContext(r io.Reader) (Context, error) {
	var context Context
	if err := json.UnmarshalRead(settingsText(r), &context); err != nil {
		return context, fmt.Errorf("not a JSON context: %w", err)
	}
	if head := context.Options.AnchoredHead; head != nil && (head.RecordCount < 1 || !isHash(head.RecordHash)) {
		return context, errors.New("anchored_head needs a record_count of 1 or more and a record_hash of 64 hex digits")
	}
	return context, nil
}

type checker struct {
	Context
	keys    Keys
	result  Result
	line    int // the line being checked, or 0 after the last
	session session
	epochs  map[string]*epoch
}

// Check judges a trail. An error means that it could not be read.
func Check(trail io.Reader, keys Keys, context Context) (Result, error) {
	c := &checker{Context: context, keys: keys, session: newSession(), epochs: map[string]*epoch{}}
	if err := c.read(trail); err != nil {
		return Result{}, err
	}
	c.line = 0
	if c.result.Records == 0 && c.result.Accepted() {
		c.fail("EMPTY", "the trail has no records")
	}
	c.result.Verdict, c.result.Completeness, c.result.Merkle = "accept", c.finishSession(), c.finishEpochs()
	if !c.result.Accepted() {
		c.result.Verdict, c.result.Completeness = "reject", "n/a"
	}
	return c.result, nil
}

func (c *checker) read(trail io.Reader) error {
	lines := bufio.NewScanner(trail)
	lines.Buffer(nil, maxLineSize+len("\ufeff\r\n"))
	blank := 0 // the first blank line since the last record
	for len(c.result.Errors) < maxFindings && lines.Scan() {
		c.line++
		text := lines.Bytes()
		if rest, marked := bytes.CutPrefix(text, []byte("\ufeff")); marked && c.line == 1 {
			c.warn("BOM", "the file starts with a byte order mark")
			text = rest
		}
		if len(bytes.TrimSpace(text)) == 0 {
			if blank == 0 {
				blank = c.line
			}
			continue
		}
		if blank != 0 {
			c.fail("JSONL", "line %d, before this one, is blank", blank)
			blank = 0
		}
		if !c.checkLine(text) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		c.line++
		c.failSize()
		return nil
	}
	return lines.Err()
}

// checkLine reports whether the line was a record, so that checking can go on.
func (c *checker) checkLine(text []byte) bool {
	if len(text) > maxLineSize {
		c.failSize()
		return false
	} else if len(text) > warnLineSize {
		c.warn("SIZE", "the record is over %d KiB", warnLineSize>>10)
	}
	r := c.parse(text)
	if r == nil {
		return false
	}
	c.checkFields(r)
	c.checkDetail(r)
	c.checkSignatures(r)
	c.checkPlace(r)
	c.noteBatch(r)
	c.result.Records++
	return true
}

func (c *checker) failSize() { c.fail("SIZE", "the line is over %d KiB", maxLineSize>>10) }

func (c *checker) fail(code, format string, args ...any) {
	c.add(&c.result.Errors, "E_"+code, format, args)
}

func (c *checker) warn(code, format string, args ...any) {
	c.add(&c.result.Warnings, "W_"+code, format, args)
}

func (c *checker) add(findings *[]Finding, code, format string, args []any) {
	if len(*findings) < maxFindings || !slices.ContainsFunc(*findings, func(f Finding) bool { return f.Code == code }) {
		*findings = append(*findings, Finding{Code: code, Line: c.line, Message: fmt.Sprintf(format, args...)})
	}
}
