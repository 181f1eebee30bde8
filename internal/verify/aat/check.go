// Package aat checks anyone's Agent Audit Trail (draft-sharif-agent-audit-trail,
// revision 09). It knows nothing of bylaw's own records.
package aat

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bylaw/bylaw/internal/ledger/records/parallel"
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
	var told Context
	if err := json.UnmarshalRead(settingsText(r), &told); err != nil {
		return told, fmt.Errorf("not a JSON context: %w", err)
	}
	if head := told.Options.AnchoredHead; head != nil && (head.RecordCount < 1 || !isHash(head.RecordHash)) {
		return told, errors.New("anchored_head needs a record_count of 1 or more and a record_hash of 64 hex digits")
	}
	return told, nil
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
func Check(trail io.Reader, keys Keys, told Context) (Result, error) {
	c := &checker{Context: told, keys: keys, session: newSession(), epochs: map[string]*epoch{}}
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

// read stops at the first line that is no record, or once it has enough errors.
func (c *checker) read(trail io.Reader) error {
	lines := chunks(trail, checker{Context: c.Context, keys: c.keys})
	for next := range parallel.InOrder(context.Background(), lines, (*chunk).examine) {
		for _, l := range next.lines {
			c.line = l.checker.line
			c.result.Errors = addFindings(c.result.Errors, l.checker.result.Errors...)
			c.result.Warnings = addFindings(c.result.Warnings, l.checker.result.Warnings...)
			if l.record == nil {
				return nil
			}
			c.checkSigner(l.record)
			c.checkPlace(l.record)
			c.noteBatch(l.record)
			c.result.Records++
			if len(c.result.Errors) >= maxFindings {
				return nil
			}
		}
		if next.err != nil {
			return next.err
		}
	}
	return nil
}

func (c *checker) fail(code, format string, args ...any) {
	c.result.Errors = addFindings(c.result.Errors, Finding{"E_" + code, c.line, fmt.Sprintf(format, args...)})
}

func (c *checker) warn(code, format string, args ...any) {
	c.result.Warnings = addFindings(c.result.Warnings, Finding{"W_" + code, c.line, fmt.Sprintf(format, args...)})
}

// addFindings adds to a full list only the first of each code.
func addFindings(list []Finding, found ...Finding) []Finding {
	for _, finding := range found {
		if len(list) < maxFindings || !slices.ContainsFunc(list, func(f Finding) bool { return f.Code == finding.Code }) {
			list = append(list, finding)
		}
	}
	return list
}
