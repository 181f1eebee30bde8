package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/board"
)

// LoadProposal returns where a proposal stands.
func (a *Activities) LoadProposal(ctx context.Context, id string) (board.Snapshot, error) {
	return unlessMissing(a.Board.Load(ctx, id))
}

// RemindBoard tells the board that a proposal will soon expire.
func (a *Activities) RemindBoard(ctx context.Context, id string) (board.Snapshot, error) {
	return unlessMissing(a.Board.Remind(ctx, id))
}

// RecountProposal decides a proposal under a board or quorum that has changed.
func (a *Activities) RecountProposal(ctx context.Context, id string) (board.Snapshot, error) {
	return unlessMissing(a.Board.Recount(ctx, id))
}

// ExpireProposal closes a proposal whose time is up.
func (a *Activities) ExpireProposal(ctx context.Context, id string) (board.Snapshot, error) {
	return unlessMissing(a.Board.Expire(ctx, id))
}

// FailProposal closes a proposal whose action can no longer succeed.
func (a *Activities) FailProposal(ctx context.Context, id string) (board.Snapshot, error) {
	return unlessMissing(a.Board.Fail(ctx, id))
}

// ExecuteProposal runs an approved action that touches only the database.
func (a *Activities) ExecuteProposal(ctx context.Context, id string) (board.Snapshot, error) {
	return unlessMissing(a.Board.Execute(ctx, id))
}

// ExecuteOutsideProposal runs an approved action that leaves the machine, at most once.
func (a *Activities) ExecuteOutsideProposal(ctx context.Context, id string) (board.Snapshot, error) {
	defer heartbeat(ctx)()
	return unlessMissing(a.Board.Execute(ctx, id))
}

// MarkProposalUnknown gives up on an outside action that will never report.
func (a *Activities) MarkProposalUnknown(ctx context.Context, id string) (board.Snapshot, error) {
	return unlessMissing(a.Board.MarkUnknown(ctx, id))
}

// CastVotes takes the votes that came as signals.
func (a *Activities) CastVotes(ctx context.Context, id string, votes [][]byte) (board.Snapshot, error) {
	for _, vote := range votes {
		if err := a.Board.SignalledVote(ctx, id, vote); err != nil {
			return board.Snapshot{}, err
		}
	}
	return a.LoadProposal(ctx, id)
}
