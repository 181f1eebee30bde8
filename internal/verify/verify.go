// Package verify checks an exported ledger against pinned keys: that nothing was
// altered or cut, and that every recorded action was allowed. It trusts no
// database and no server, and shares its rules with the server through packages
// policy and authority.
//
// Each rule is one file that calls register. See rule.
package verify

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// progressEvery is how many records pass between calls of Options.Progress.
const progressEvery = 1 << 12

// Options say how much to check, and against what.
type Options struct {
	// Quick checks only the hashes, the signatures that seal them, and the anchors.
	Quick bool
	// Live says that the export is the whole ledger as it is now, so that it fails
	// where an old file would only be incomplete.
	Live bool
	// Checkpoints come from outside the export.
	Checkpoints []Outside
	// Node, if set, is asked for the anchors of the pinned account.
	Node *witness.Node
	// Progress, if set, is told now and then how many records are done.
	Progress func(records int64)
}

// Outside is a checkpoint that the export must agree with.
type Outside struct {
	records.Checkpoint
	// Source names it in the report.
	Source string
	// Witnessed marks one from a witness, which may be newer than the export.
	Witnessed bool
}

// Ledger reads an export once, in bounded memory, and judges it. An error means
// that it reached no verdict. It reads nothing of the export until it has asked
// the node, so that a live ledger can be exported lazily.
func Ledger(ctx context.Context, export io.Reader, pins *records.Pins, options Options) (*Report, error) {
	l, err := newLedger(ctx, pins, options)
	if err != nil {
		return nil, err
	}
	return l.checkRecords(ctx, export)
}

func newLedger(ctx context.Context, pins *records.Pins, options Options) (*ledger, error) {
	chain, err := records.NewChain(pins, options.Quick)
	if err != nil {
		return nil, err
	}
	l := &ledger{Options: options, pins: pins, chain: chain, unknownEvidence: map[string]bool{}}
	if l.anchors, err = newAnchors(ctx, l); err != nil {
		return nil, err
	}
	l.rules = l.startRules()
	return l, nil
}

// checkRecords reads records that follow those it has accepted, and reports on them all.
func (l *ledger) checkRecords(ctx context.Context, export io.Reader) (*Report, error) {
	report := &Report{Verdict: Valid, LedgerID: l.pins.LedgerID}
	err := l.chain.Walk(ctx, export, l.visit)
	if first := l.anchors.rewritten(); first != nil {
		if later, found := errors.AsType[*records.Fault](err); err == nil || found && later.Record > first.Record {
			err = first
		}
	}
	if err == nil {
		err = l.finish(ctx, report)
	}
	if fault, found := errors.AsType[*records.Fault](err); found {
		return &Report{Verdict: Invalid, LedgerID: l.pins.LedgerID, Records: min(l.chain.Size(), fault.Record), Fault: fault}, nil
	} else if err != nil {
		return nil, err
	}
	report.Newer = l.newer
	if l.unjudged != nil {
		return &Report{Verdict: Unsupported, LedgerID: l.pins.LedgerID, Records: report.Records, Fault: l.unjudged, Newer: l.newer}, nil
	}
	report.Valid = report.Verdict == Valid
	return report, nil
}

func (l *ledger) visit(entry *records.Entry) error {
	if l.Progress != nil && l.chain.Size()%progressEvery == 0 {
		l.Progress(l.chain.Size())
	}
	s := &l.step
	*s = step{Entry: entry, at: l.chain.Time()}
	err := l.checkRecord(s)
	l.noteNewer(s)
	if err == nil || l.newer == nil || l.Quick {
		return err
	}
	l.unjudged = &records.Fault{Record: s.SequenceNumber, Reason: err.Error()}
	l.Quick, l.policy, l.rules = true, nil, l.rules[len(l.rules)-len(integrityRules):]
	return nil
}

func (l *ledger) checkRecord(s *step) (err error) {
	if !l.Quick {
		if s.agent, err = authority.ParseAgent(s.AgentID); err != nil {
			return err
		}
	}
	for _, r := range l.rules {
		if err := r.check(s); err != nil {
			return err
		}
	}
	return nil
}

func (l *ledger) finish(ctx context.Context, report *Report) error {
	report.Records = l.chain.Size()
	report.checked("the hash chain of %s, from the pinned founding records on", count(report.Records, "record"))
	if l.Quick {
		report.checked("the signatures that seal the chain")
		report.notChecked("each record's own signature, and authority: run without --quick")
	} else {
		report.checked("every record's signature")
	}
	for _, r := range l.rules {
		if err := r.finish(report); err != nil {
			return err
		}
	}
	if len(l.unknownEvidence) > 0 {
		report.notChecked("evidence that this verifier has no rule for: %.300q", strings.Join(slices.Sorted(maps.Keys(l.unknownEvidence)), ", "))
	}
	if l.newer != nil {
		report.notChecked("what is newer than this verifier, first in %s; use a bylaw as new as the server", l.newer)
	}
	report.trusted("the time of each record")
	report.trusted("that every effect was recorded")
	return l.anchors.askWitnesses(ctx, report)
}
