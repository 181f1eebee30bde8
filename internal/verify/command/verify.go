// Package command holds the auditor's commands, which bylaw and bylaw-verify share.
package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/verify"
)

// The exit codes of a verdict other than success.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitIncomplete  = 3
	ExitUnsupported = 4
)

// Result is a command's verdict: printed as text or as JSON, with an exit code.
type Result interface {
	fmt.Stringer
	ExitCode() int
}

// Verify is the flags of the verify command.
type Verify struct {
	Keys       string   `placeholder:"JWKS" help:"The keys that you pinned, from 'bylaw keys'. A file never vouches for itself."`
	Checkpoint []string `placeholder:"F" sep:"none" help:"A checkpoint that the ledger must hold, or a witness's folder of them. May be repeated."`
	RPC        string   `placeholder:"URL" help:"A node of the chain that the ledger is anchored on."`
	Quick      bool     `help:"Check only the hashes and the signatures that seal them."`
}

// ErrNeedsKeys is the usage error of verifying a file without --keys.
var ErrNeedsKeys = errors.New("a file never vouches for itself: pass --keys with what `bylaw keys` printed")

// File verifies a file, or standard input if path is "-".
func (v *Verify) File(ctx context.Context, path string) (Result, error) {
	pins, err := v.Pins()
	if err != nil {
		return nil, err
	}
	return withFile(path, func(file io.Reader) (Result, error) {
		buffered := bufio.NewReaderSize(file, 64<<10)
		if hasMember(buffered, proofMembers) {
			return v.proof(ctx, buffered, pins)
		}
		if hasMember(buffered, bundleMembers) {
			return v.bundle(ctx, buffered, pins)
		}
		return v.Export(ctx, buffered, pins, false)
	})
}

// Pins reads the file that --keys names.
func (v *Verify) Pins() (*records.Pins, error) {
	if v.Keys == "" {
		return nil, ErrNeedsKeys
	}
	return withFile(v.Keys, records.ReadPins)
}

// Export verifies an export, which is live if it is the ledger as it is now.
func (v *Verify) Export(ctx context.Context, export io.Reader, pins *records.Pins, live bool) (Result, error) {
	options, err := v.witnesses(pins)
	if err != nil {
		return nil, err
	}
	progress := newProgress()
	defer progress.clear()
	options.Quick, options.Live, options.Progress = v.Quick, live, progress.show
	report, err := verify.Ledger(ctx, export, pins, options)
	return ledgerResult{report}, err
}

// witnesses returns the options that --checkpoint and --rpc give.
func (v *Verify) witnesses(pins *records.Pins) (options verify.Options, err error) {
	for _, path := range v.Checkpoint {
		checkpoints, err := readCheckpoints(path, pins)
		if err != nil {
			return options, err
		}
		options.Checkpoints = append(options.Checkpoints, checkpoints...)
	}
	if v.RPC != "" {
		options.Node, err = witness.NewNode(v.RPC)
	}
	return options, err
}

// FaultAsResult makes a verdict of a fault that was found before verifying began.
func FaultAsResult(result Result, err error) (Result, error) {
	if fault, found := errors.AsType[*records.Fault](err); found {
		return ledgerResult{&verify.Report{Verdict: verify.Invalid, Fault: fault}}, nil
	}
	return result, err
}

type ledgerResult struct{ *verify.Report }

func (r ledgerResult) ExitCode() int { return exitCode(r.Verdict) }

func exitCode(verdict string) int {
	switch verdict {
	case verify.Valid:
		return 0
	case verify.Incomplete:
		return ExitIncomplete
	case verify.Unsupported:
		return ExitUnsupported
	}
	return ExitFailed
}

func readCheckpoints(path string, pins *records.Pins) (checkpoints []verify.Outside, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	paths := []string{path}
	if info.IsDir() {
		if paths, err = witness.Folder(path).Files(); err != nil {
			return nil, err
		} else if len(paths) == 0 {
			return nil, fmt.Errorf("%s holds no .checkpoint files", path)
		}
	}
	for _, path := range paths {
		note, err := witness.ReadNote(path)
		if err != nil {
			return nil, err
		}
		checkpoint, err := pins.OpenCheckpoint(note)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		checkpoints = append(checkpoints, verify.Outside{Checkpoint: checkpoint, Source: path, Witnessed: info.IsDir()})
	}
	return checkpoints, nil
}

func withFile[T any](path string, read func(io.Reader) (T, error)) (value T, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return value, err
		}
		defer file.Close()
	}
	if value, err = read(file); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return value, err
}

// progress shows a long run's count on standard error: in place on a terminal,
// and as occasional lines elsewhere.
type progress struct {
	start, last time.Time
	terminal    bool
}

func newProgress() *progress {
	now := time.Now()
	return &progress{start: now, last: now, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
}

func (p *progress) show(records int64) {
	every, end := 5*time.Second, "\n"
	if p.terminal {
		every, end = time.Second/2, "\x1b[K\r"
	}
	if time.Since(p.last) >= every {
		p.last = time.Now()
		fmt.Fprintf(os.Stderr, "verified %d records, %.0f a second%s", records, float64(records)/time.Since(p.start).Seconds(), end)
	}
}

func (p *progress) clear() {
	if p.terminal && p.last != p.start {
		fmt.Fprint(os.Stderr, "\x1b[K")
	}
}
