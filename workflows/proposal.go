package workflows

import (
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/board"
)

// A real vote is far smaller. What is longer is cut, and so refused on the record.
const maxVoteSize = 16 << 10

var proposals *activities.Proposals

// Proposal waits for the board's votes, runs the action once if they approve, and
// returns the proposal's last state.
func Proposal(ctx workflow.Context, id string) (string, error) {
	l, err := begin(ctx, id)
	if err != nil {
		return "", err
	}
	votes := workflow.GetSignalChannel(ctx, board.SignalVote)

	for {
		proposal, err := step[board.Progress](l, "Count the votes", proposals.ReviewProposal, receiveVotes(votes))
		if err == nil && proposal.Runnable {
			proposal, err = execute(l, proposal)
		}
		switch {
		case err != nil:
			return "", err
		case votes.Len() > 0:
			continue // even a vote that is too late gets its record
		case proposal.Done:
			return l.end(proposal.State)
		}
		if err := l.wait(proposal.Progress, proposalStage(proposal), votes); err != nil {
			return "", err
		}
	}
}

func execute(l *lifecycle, proposal board.Progress) (board.Progress, error) {
	const summary = "Check everything again and run the action"
	if proposal.Outside {
		return outsideStep[board.Progress](l, summary, proposals.ExecuteOutsideProposal)
	}
	return step[board.Progress](l, summary, proposals.ExecuteProposal)
}

func proposalStage(proposal board.Progress) string {
	switch {
	case proposal.State == board.Pending:
		return "Waiting for the board's votes"
	case proposal.State == board.Unknown:
		return "Waiting for a member to say whether the action took effect"
	case proposal.Held:
		return "Approved, and held until the pause or quarantine ends"
	}
	return "Approved, and waiting for the requester or a member to run it"
}

// receiveVotes returns the raw payloads, so that even one that is no vote is recorded.
func receiveVotes(signals workflow.ReceiveChannel) (votes [][]byte) {
	var signal converter.RawValue
	for signals.ReceiveAsync(&signal) {
		payload := signal.Payload().GetData()
		votes = append(votes, payload[:min(len(payload), maxVoteSize)])
	}
	return votes
}
