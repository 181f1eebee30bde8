package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/board"
)

// Proposals are the steps of the proposal workflow.
type Proposals struct{ Board *board.Board }

// ReviewProposal takes the votes that came as signals, then counts and checks the clock.
func (a *Proposals) ReviewProposal(ctx context.Context, id string, votes [][]byte) (board.Progress, error) {
	for _, vote := range votes {
		if err := a.Board.SignalledVote(ctx, id, vote); err != nil {
			return board.Progress{}, err
		}
	}
	return settled(a.Board.Review(ctx, id))
}

// ExecuteProposal runs an approved action that touches only the database.
func (a *Proposals) ExecuteProposal(ctx context.Context, id string) (board.Progress, error) {
	return settled(a.Board.Execute(ctx, id))
}

// ExecuteOutsideProposal runs an approved action that leaves the machine, at most once.
func (a *Proposals) ExecuteOutsideProposal(ctx context.Context, id string) (board.Progress, error) {
	defer heartbeat(ctx)()
	return a.ExecuteProposal(ctx, id)
}
