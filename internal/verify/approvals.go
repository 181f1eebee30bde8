package verify

import (
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// approvals checks that an action which ran under a proposal had a quorum of
// valid signatures over that very action, in time, and used them once.
type approvals struct {
	*ledger
	// A proposal is kept until it expires, also once it is over, so that it
	// cannot be filed again with its old votes.
	proposals   expiring[*proposal]
	standings   *standings
	used, votes int64
}

type proposal struct {
	terms      authority.Terms
	unanswered *attempt
	filedUnder *policy.Policy
	votes      []authority.Vote
	ended      string // how, if it has
	stood      bool   // a standing approval came of it
}

func newApprovals(l *ledger, standings *standings) rule {
	return &approvals{ledger: l, standings: standings, proposals: expiring[*proposal]{until: func(p *proposal) time.Time { return p.terms.ExpiresAt }}}
}

func (a *approvals) check(s *step) error {
	if err := errors.Join(a.file(s), a.vote(s), a.close(s), a.answer(s)); err != nil {
		return err
	}
	if s.ActionDetail.Decision == records.DecisionApproved {
		return a.use(s)
	}
	return nil
}

func (a *approvals) file(s *step) error {
	terms, err := evidence[authority.Terms](s)
	if err != nil || terms == nil {
		return err
	}
	if a.proposals.entries[terms.ID] != nil {
		return fmt.Errorf("it files proposal %.40q a second time", terms.ID)
	}
	if a.policy == nil {
		return errors.New("it files a proposal before there is a policy")
	}
	a.proposals.put(terms.ID, &proposal{terms: *terms, filedUnder: a.policy}, s.at)
	return nil
}

// open returns a proposal that has not expired.
func (a *approvals) open(s *step, id string) (*proposal, error) {
	p := a.proposals.entries[id]
	if p == nil || !s.at.Before(p.terms.ExpiresAt) {
		return nil, fmt.Errorf("proposal %.40q had expired, or was never filed", id)
	}
	return p, nil
}

func (a *approvals) vote(s *step) error {
	vote, err := evidence[authority.Vote](s)
	if err != nil || s.refused() {
		return err
	}
	if vote == nil {
		return a.standings.grant(s, nil, nil)
	}
	p, err := a.open(s, vote.ProposalID)
	if err != nil {
		return fmt.Errorf("it accepts a vote, but %w", err)
	}
	voter, err := p.terms.Voter(a.pins.LedgerID, a.policy, *vote)
	if err != nil {
		return fmt.Errorf("it accepts a vote on proposal %s, but %w", p.terms.ID, err)
	}
	s.voter = voter.Name
	a.votes++
	if p.ended == "" {
		p.votes = append(p.votes, *vote)
		if vote.Vote == authority.Reject && a.tally(p).Rejected() {
			p.end("was rejected")
		}
	}
	return a.standings.grant(s, p, vote)
}

func (a *approvals) close(s *step) error {
	all, err := allEvidence[authority.Closed](s)
	for _, closed := range all {
		if p := a.proposals.entries[closed.ProposalID]; p != nil && p.ended == "" {
			p.end(fmt.Sprintf("had ended as %.20q", closed.State))
		}
	}
	return err
}

func (a *approvals) tally(p *proposal) authority.Tally {
	return p.terms.Count(a.pins.LedgerID, a.policy, p.filedUnder.Quorum(p.terms.Class), p.votes)
}

func (p *proposal) end(how string) { p.ended, p.votes = how, nil }

func (a *approvals) use(s *step) error {
	p, err := a.open(s, s.ActionDetail.ProposalID)
	if err == nil {
		err = a.covers(p, s)
	}
	if err != nil {
		return fmt.Errorf("%.64q ran as approved, but %w", s.tool(), err)
	}
	if s.RecordPhase == records.PhasePre {
		p.unanswered = &attempt{recordID: s.RecordID, votes: p.votes}
	}
	p.end(fmt.Sprintf("was already used by record %d", s.SequenceNumber))
	s.approval, s.filedUnder = &p.terms, p.filedUnder
	a.used++
	return nil
}

func (a *approvals) covers(p *proposal, s *step) error {
	switch terms := p.terms; {
	case p.ended != "":
		return fmt.Errorf("proposal %s %s", terms.ID, p.ended)
	case terms.Requester != s.agent:
		return fmt.Errorf("proposal %s is for %s, not %s", terms.ID, terms.Requester, s.agent)
	case terms.Tool != s.tool() || terms.Digest != s.ActionDetail.ParametersHash:
		return fmt.Errorf("the board signed another action in proposal %s", terms.ID)
	case terms.Class < s.class():
		return fmt.Errorf("it is Class %d, and proposal %s was signed as Class %d", s.class(), terms.ID, terms.Class)
	}
	s.tally = a.tally(p)
	if !s.tally.Approved() {
		return fmt.Errorf("proposal %s had %d of the %s that it needed", p.terms.ID, len(s.tally.Approvals), count(s.tally.Quorum, "approval"))
	}
	return nil
}

func (a *approvals) finish(report *Report) error {
	report.checked("%s: a quorum of the board's signatures over that very action, in time and used once (%s)",
		count(a.used, "approved action"), count(a.votes, "vote"))
	return nil
}
