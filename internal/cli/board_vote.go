package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

type voteCommand struct {
	Words         []string `arg:"" name:"id… approve|reject" help:"One proposal or up to 25, which one signature decides, and then approve or reject. A vote is final."`
	Reason        string   `placeholder:"TEXT" help:"Why. It is signed, and the agent reads it."`
	standingFlags `embed:""`
	Print         bool `help:"Print the signed vote and send nothing. For one proposal, it is the input of 'temporal workflow signal --name vote'."`
}

// ballot returns what the arguments ask for, without a standing approval.
func (c *voteCommand) ballot() (ballot board.Ballot, ids []string, err error) {
	last := len(c.Words) - 1
	ballot, ids = board.Ballot{Vote: c.Words[last], Reason: strings.TrimSpace(c.Reason)}, c.Words[:last]
	switch {
	case len(ids) == 0 || ballot.Vote != authority.Approve && ballot.Vote != authority.Reject:
		return ballot, nil, usageError("give one or more proposals' ids, and then approve or reject")
	case c.standingFlags != standingFlags{} && (len(ids) > 1 || ballot.Vote != authority.Approve):
		return ballot, nil, usageError("--for, --times, --when and --choice go only with the approval of one proposal")
	}
	if err := (&board.Ballot{ProposalIDs: ids}).Validate(); err != nil {
		return ballot, nil, usageError("%w", err)
	}
	return ballot, ids, nil
}

func (c *voteCommand) Run(sh *shell, flags *boardCommand) error {
	ballot, ids, err := c.ballot()
	if err != nil {
		return err
	}
	sh.json = sh.json || c.Print // so that nothing but the vote is on standard output
	client, err := flags.signer(sh)
	if err != nil {
		return err
	}
	shown := make([]*board.View, len(ids))
	for i, id := range ids {
		if shown[i], err = checkedProposal(sh, client, id); err != nil {
			return err
		}
	}
	if ballot.Standing, err = c.terms(shown[0]); err != nil {
		return err
	}
	text, question := describeBallot(ballot, shown)
	if err := flags.review(sh, text, question); err != nil {
		return err
	}
	switch {
	case c.Print:
		if ballot, err = client.Sign(sh.ctx, ballot, shown...); err != nil {
			return err
		}
		return sh.printJSON(ballot)
	case len(shown) > 1:
		return castBatch(sh, client, ballot, shown)
	}
	return castVote(sh, client, ballot, shown[0])
}

func describeBallot(ballot board.Ballot, shown []*board.View) (text, question string) {
	if len(shown) > 1 {
		for i, proposal := range shown {
			text += fmt.Sprintf("===== %d of %d\n%s\n", i+1, len(shown), describeProposal(proposal))
		}
		return text, fmt.Sprintf("Sign to %s all %d? A vote is final.", ballot.Vote, len(shown))
	}
	text = describeProposal(shown[0])
	if ballot.Standing != (authority.StandingTerms{}) {
		return text + describeTerms(shown[0], ballot.Standing), "Sign to approve it, and to allow those calls? A vote is final."
	}
	if ballot.Vote == authority.Approve {
		text += describeStanding(shown[0])
	}
	return text, "Sign to " + ballot.Vote + " it? A vote is final."
}

func castVote(sh *shell, client *member.Client, ballot board.Ballot, shown *board.View) error {
	proposal, err := client.Cast(sh.ctx, shown, ballot)
	if err != nil {
		return err
	}
	if failed := awaitFailure(sh, client, proposal); failed != nil {
		proposal = failed
	}
	err = sh.result(proposal, "Your vote is recorded. The proposal is %s, with %d of %d approvals.\n%s",
		proposal.State, len(proposal.Approvals), proposal.Quorum, standingOutcome(proposal, ballot.Standing))
	if err != nil || proposal.Error == nil {
		return err
	}
	return fmt.Errorf("%s: %s", proposal.Error.Code, printable.Line(proposal.Error.Reason))
}

func castBatch(sh *shell, client *member.Client, ballot board.Ballot, shown []*board.View) error {
	result, err := client.CastAll(sh.ctx, shown, ballot)
	if err != nil {
		return err
	}
	var text strings.Builder
	var uncounted error
	for _, vote := range result.Votes {
		switch p := vote.Proposal; {
		case vote.Error != nil:
			uncounted = errors.Join(uncounted, fmt.Errorf("your vote on %s did not count: %s", printable.Line(vote.ProposalID), printable.Line(vote.Error.Reason)))
		case p != nil:
			fmt.Fprintf(&text, "Your vote is recorded. %s is %s, with %d of %d approvals.\n", printable.Line(p.ID), p.State, len(p.Approvals), p.Quorum)
		}
	}
	return errors.Join(sh.result(result, "%s", text.String()), uncounted)
}

// runWait is how long a deciding vote waits to see a replacement run. A pause can hold it for longer.
const runWait = 2 * time.Second

// awaitFailure returns an approved replacement if it fails just now, as it does
// when another that was approved a moment earlier runs first.
func awaitFailure(sh *shell, client *member.Client, p *board.View) *board.View {
	for end := time.Now().Add(runWait); p.State == lifecycle.ProposalApproved && p.Replaces && p.Execution != "manual" && time.Now().Before(end); {
		time.Sleep(20 * time.Millisecond)
		var err error
		if p, err = client.Proposal(sh.ctx, p.ID); err != nil {
			return nil // the vote stands all the same
		}
	}
	if p.State != lifecycle.ProposalFailed {
		return nil
	}
	return p
}
