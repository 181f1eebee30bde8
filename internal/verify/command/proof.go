package command

import (
	"context"
	"fmt"
	"io"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/verify"
)

// proofMembers are those that a proof starts with, also once a tool has sorted them.
var proofMembers = []string{"bylaw_proof", "action"}

func (v *Verify) proof(ctx context.Context, file io.Reader, pins *records.Pins) (Result, error) {
	text, err := io.ReadAll(io.LimitReader(records.Text(file), verify.MaxProofSize+1))
	if err != nil {
		return nil, err
	} else if len(text) > verify.MaxProofSize {
		return nil, fmt.Errorf("it is over %d MiB, too large for a proof", verify.MaxProofSize>>20)
	}
	options, err := v.witnesses(pins)
	if err != nil {
		return nil, err
	}
	return proofResult{verify.CheckProof(ctx, text, verify.Witnesses{Pins: pins, Node: options.Node, Kept: options.Checkpoints})}, nil
}

type proofResult struct{ *verify.ProofReport }

func (r proofResult) ExitCode() int { return exitCode(r.Verdict) }
