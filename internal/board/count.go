package board

import (
	"fmt"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// codeNoQuorum is the Problem of a proposal that closed because the board shrank.
const codeNoQuorum = "NO_QUORUM"

// Count is how a proposal's votes stand under one board.
type Count struct {
	Quorum     int      `json:"quorum"`
	Approvals  []string `json:"approvals"`
	Rejections []string `json:"rejections"`
	// Void are the votes whose keys had left the board.
	Void []VoidVote `json:"void_votes,omitempty"`
}

// VoidVote is a vote that no longer counts.
type VoidVote struct {
	Member string `json:"member"`
	Vote   string `json:"vote"`
}

// count returns the one that decided the proposal or, while it could still be stopped, that of the present board.
func (p *Proposal) count(c *govern.Call) Count {
	if p.Stoppable() {
		return p.countOf(p.Tally(c))
	} else if p.Decided != nil {
		return *p.Decided
	}
	// Release 1 kept no count.
	count := Count{Quorum: p.FiledQuorum}
	count.Approvals, count.Rejections = p.voters()
	return count
}

func (p *Proposal) countOf(tally authority.Tally) Count {
	count := Count{Quorum: tally.Quorum, Approvals: tally.Approvals, Rejections: tally.Rejections}
	counted := map[VoidVote]bool{}
	// A member whose key has left may have voted again, with another.
	for _, cast := range slices.Backward(p.Votes) {
		vote, voters := VoidVote{cast.Member, cast.Signed.Vote}, tally.Rejections
		if vote.Vote == authority.Approve {
			voters = tally.Approvals
		}
		if counted[vote] || !slices.Contains(voters, vote.Member) {
			count.Void = slices.Insert(count.Void, 0, vote)
		}
		counted[vote] = true
	}
	return count
}

// keepCount is called as a proposal ends or its action begins, after which the board's changes no longer bear on it.
func (p *Proposal) keepCount(c *govern.Call) {
	if p.Stoppable() {
		p.Decided = new(p.count(c))
	}
}

// explainNoQuorum says why a proposal closes that the board has become too small for.
func (p *Proposal) explainNoQuorum(c *govern.Call, tally authority.Tally) {
	if members := len(c.Policy.Board.Members); members < tally.Quorum {
		p.Error = &Problem{Code: codeNoQuorum, Reason: fmt.Sprintf(
			"it needs %d signatures, as when it was filed, and the board has shrunk to %d. It can be filed again", tally.Quorum, members)}
	}
}

// searchedForStranded bounds the open proposals that a warning is worked out from.
const searchedForStranded = 200

// WarnOfShrinking returns a warning if open proposals, other than one, need more signatures than this many members can give.
func WarnOfShrinking(c *govern.Call, members int, exceptID string) (govern.Sentence, error) {
	if members == 0 || members >= len(c.Policy.Board.Members) {
		return nil, nil
	}
	open, err := Proposals.List(c.Tx, store.Query{States: stoppableStates, Limit: searchedForStranded})
	stranded, atLeast := 0, ""
	for _, p := range open.Items {
		if p.ID != exceptID && p.Stoppable() && p.FiledQuorum > members {
			stranded++
		}
	}
	if open.NextCursor != "" {
		atLeast = "at least "
	} else if stranded == 0 {
		return nil, err
	}
	return govern.Say("Open proposals that need more signatures than the board would have members will close, and must be filed again: %s now.",
		fmt.Sprint(atLeast, stranded)), err
}

// addWarnings tells a member what an open change of the board would do beyond itself.
func (p *Proposal) addWarnings(c *govern.Call, view *View) error {
	report, _ := view.Meaning.Change.(*PolicyReport)
	if report == nil || p.Tool != policy.UpdateTool || view.State != lifecycle.ProposalPending {
		return nil
	}
	warning, err := WarnOfShrinking(c, len(c.Policy.Board.Members)+report.membersGained(), p.ID)
	if warning != nil {
		view.Meaning.Warnings = append(view.Meaning.Warnings, warning)
	}
	return err
}
