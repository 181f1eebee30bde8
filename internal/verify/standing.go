package verify

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// standings checks that a quorum signed each standing approval, and that every use was
// within its terms. It works out for itself when one ends, and takes no record's word.
type standings struct {
	*ledger
	open                     expiring[*standing]
	lastGap                  string
	granted, used, unchecked int64
}

type standing struct {
	*authority.StandingApproval
	scope *policy.Scope
	uses  int
	ended string // why, if it has
}

func newStandings(l *ledger) *standings {
	return &standings{ledger: l, open: expiring[*standing]{until: func(s *standing) time.Time { return s.EndsAt }}}
}

// grant checks a record that begins a standing approval. p is the open proposal that it votes on, if any.
func (r *standings) grant(s *step, p *proposal, vote *authority.Vote) error {
	granted, err := evidence[authority.StandingGranted](s)
	switch {
	case err != nil || granted == nil || s.refused():
		return err
	case p == nil || p.ended != "":
		return errors.New("it grants a standing approval without a vote on an open proposal")
	case p.stood || r.open.entries[granted.ID] != nil:
		return errors.New("it grants a standing approval a second time")
	}
	scope, err := p.terms.CheckStanding(vote.Standing)
	if err != nil {
		return fmt.Errorf("it grants a standing approval, but %w", err)
	}
	approval := p.terms.Stand(r.pins.LedgerID, r.policy, p.filedUnder.Quorum(p.terms.Class), p.votes, vote.Standing)
	if approval == nil {
		return errors.New("it grants a standing approval on terms that no quorum signed")
	}
	if granted.EndsAt.After(s.at.Add(vote.Standing.Life())) {
		return errors.New("it grants a standing approval for longer than was signed")
	}
	approval.StandingGranted, p.stood = *granted, true
	r.open.put(granted.ID, &standing{StandingApproval: approval, scope: scope}, s.at)
	r.granted++
	return nil
}

func (r *standings) check(s *step) error {
	if s.ActionDetail.Decision == records.DecisionStanding {
		if err := r.use(s); err != nil {
			return fmt.Errorf("%.64q ran under a standing approval, but %w", s.tool(), err)
		}
	}
	return r.noteEnds(s)
}

func (r *standings) use(s *step) error {
	var id string
	if ref := s.Principal.AuthorityRef; ref != nil {
		id, _ = strings.CutPrefix(*ref, authority.StandingRefPrefix)
	}
	approval := r.open.entries[id]
	if approval == nil || !s.at.Before(approval.EndsAt) {
		return fmt.Errorf("%.40q had expired, or was never granted", id)
	}
	facts, err := s.facts()
	if err != nil {
		return err
	}
	approval.uses++
	switch excluded := approval.Excludes(s.agent, s.tool(), s.class(), facts); {
	case approval.ended != "":
		return fmt.Errorf("%.40q had ended: %s", id, approval.ended)
	case excluded != "":
		return fmt.Errorf("%.40q %s", id, excluded)
	case approval.Terms.Times > 0 && approval.uses > approval.Terms.Times:
		return fmt.Errorf("%.40q was for %s, and this is one more", id, count(approval.Terms.Times, "call"))
	case approval.scope == nil:
	case s.ActionDetail.FactsHash != "" && s.Facts == nil:
		r.unchecked++
	case !approval.scope.Contains(facts.Scope):
		return fmt.Errorf("the call does not meet the condition of %.40q", id)
	}
	s.standing = &approval.Proposal
	r.used++
	return nil
}

func (r *standings) noteEnds(s *step) error {
	if s.request != nil && !s.refused() && s.request.Action == authority.ActionRevokeStanding {
		if approval := r.open.entries[strings.ToLower(s.request.Target)]; approval != nil {
			approval.ended = "a member revoked it"
		}
	}
	if s.replaced != nil {
		r.end(func(approval *standing) string { return approval.EndedBy(r.pins.LedgerID, r.policy) })
	}
	seen, err := evidence[authority.ToolDefinition](s)
	if err != nil {
		return err
	}
	if seen != nil && seen.Event == authority.ToolChanged {
		r.end(func(approval *standing) string {
			if approval.Proposal.Tool != seen.Tool {
				return ""
			}
			return "its tool changed"
		})
	}
	gap, err := evidence[authority.Gap](s)
	if gap != nil && gap.ID != r.lastGap && !s.refused() {
		r.lastGap = gap.ID
		r.end(func(*standing) string { return "the ledger lost records" })
	}
	return err
}

func (r *standings) end(why func(*standing) string) {
	for _, approval := range r.open.entries {
		if approval.ended == "" {
			approval.ended = why(approval)
		}
	}
}

func (r *standings) finish(report *Report) error {
	if r.granted > 0 {
		report.checked("%s, used for %s: a quorum signed identical terms, and each use was within them",
			count(r.granted, "standing approval"), count(r.used, "call"))
	}
	if r.unchecked > 0 {
		report.notChecked("the condition of a standing approval for %s, which depends on facts that the export lacks: export with --with-facts",
			count(r.unchecked, "call"))
	}
	return nil
}
