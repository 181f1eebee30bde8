package workflows

import (
	"cmp"
	"strings"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

const (
	// A real vote is far smaller. What is longer is cut, and so refused on the record.
	maxVoteSize = 16 << 10
	// lateSignalWait is how long a proposal that has ended stays open for the signals of its last votes.
	lateSignalWait = 2 * time.Second
)

// Proposal waits for the board's votes, and runs the action once if they approve.
func Proposal(ctx workflow.Context, id string) (lifecycle.ProposalState, error) {
	w := start(ctx, id, steps.LoadProposal, describeProposal)
	w.signals = workflow.GetSignalChannel(ctx, board.SignalVote)
	heard := 0

	for w.running() {
		switch p := w.item; {
		case w.signalled():
			votes := receiveVotes(w.signals)
			heard += len(votes)
			doWith(w, "Count the votes", steps.CastVotes, votes)

		case p.State == lifecycle.ProposalUnknown:
			w.wait("Waiting for a member to say whether the action took effect")

		case p.Started && p.Reached(p.ReportBy):
			w.do("Mark the outcome unknown if the action is lost", steps.MarkProposalUnknown)
		case p.Started:
			w.waitUntil(p.ReportBy, "Waiting for the action to report")

		case p.Reached(p.ExpiresAt):
			w.do("Close it as expired", steps.ExpireProposal)
		case p.CannotSucceed:
			w.do("Close it, as its action can no longer succeed", steps.FailProposal)
		case p.Counted != p.State:
			w.do("Decide it under the present board", steps.RecountProposal)

		case p.State == lifecycle.ProposalPending && p.Reached(p.RemindAt):
			w.do("Remind the board", steps.RemindBoard)
		case p.State == lifecycle.ProposalPending:
			w.waitUntil(earliest(p.RemindAt, p.ExpiresAt), "Waiting for the board's votes")

		case p.Manual:
			w.waitUntil(p.ExpiresAt, "Approved, and waiting for the requester or a member to run it")
		case p.Held:
			w.waitUntil(p.ExpiresAt, "Approved, and held until the pause or quarantine ends")
		case !p.RetryAt.IsZero():
			w.waitUntil(earliest(p.RetryAt, p.ExpiresAt), "Approved, and waiting for its server")
		case p.Outside:
			w.doOutside("Check everything again and run the action", steps.ExecuteOutsideProposal)
		default:
			w.do("Check everything again and run the action", steps.ExecuteProposal)
		}

		// A vote commits before its signal is sent, so it can decide the proposal first.
		if p := w.item; w.err == nil && p.Done && heard < p.Votes {
			_, w.err = workflow.AwaitWithTimeout(ctx, lateSignalWait, w.signalled)
		}
	}
	return w.result()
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

func describeProposal(p board.Snapshot) (d details) {
	names := func(members []string) string { return cmp.Or(strings.Join(members, ", "), "nobody") }
	d.say("Approvals: %d of the %d needed (%s)", len(p.Approvals), p.Quorum, names(p.Approvals))
	d.say("Rejections: %s", names(p.Rejections))
	if p.State == lifecycle.ProposalPending {
		d.say("Yet to vote: %s", names(p.Undecided))
	}
	if p.State != lifecycle.ProposalUnknown && !p.Started {
		d.deadline = p.ExpiresAt
	}
	if p.For != nil {
		d.related = []related{{"It signs for", p.For.Workflow, p.For.ID}}
	}
	return d
}
