package board

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// StandingView is a standing approval as members see it.
type StandingView struct {
	ID         string `json:"id"`
	State      string `json:"state"`
	ProposalID string `json:"proposal_id"`
	Caller     string `json:"caller"`
	Tool       string `json:"tool"`
	Class      int    `json:"class"`
	authority.StandingTerms
	Words        govern.Sentence `json:"words"`
	Uses         int             `json:"uses"`
	Signers      []string        `json:"signers"`
	CreatedAt    time.Time       `json:"created_at"`
	ExpiresAt    time.Time       `json:"expires_at"`
	EndedBecause string          `json:"ended_because,omitzero"`
}

// View returns the approval with its uses so far.
func (s *Standing) View(c *govern.Call) (*StandingView, error) {
	uses, err := c.Counters(s.usesKey())
	if err != nil {
		return nil, err
	}
	view := &StandingView{
		ID: s.ID, State: StandingActive, ProposalID: s.Proposal.ID, Caller: s.Proposal.Requester.String(), Tool: s.Proposal.Tool,
		Class: s.Proposal.Class, StandingTerms: s.Terms, Words: s.Words, Signers: s.Signers, CreatedAt: s.CreatedAt, ExpiresAt: s.EndsAt,
	}
	whole, _, _ := strings.Cut(uses[0].String(), ".") // counters are decimals
	if view.Uses, err = strconv.Atoi(whole); err != nil {
		return nil, err
	}
	switch {
	case s.Terms.Times > 0 && view.Uses >= s.Terms.Times:
		view.State = StandingUsedUp
	case s.EndedBecause != "":
		view.State, view.EndedBecause = StandingEnded, s.EndedBecause
	case !s.ClosedAt.IsZero() || !c.Now.Before(s.EndsAt):
		view.State = StandingExpired
	}
	return view, nil
}

// Used words how often it has been used.
func (v *StandingView) Used() string {
	if v.Times == 0 {
		return strconv.Itoa(v.Uses)
	}
	return fmt.Sprintf("%d of %d", v.Uses, v.Times)
}

// Limits words a standing approval's time and number, as in "for 1h, at most 5 times".
func Limits(terms authority.StandingTerms) string {
	text := "for " + policy.Duration(terms.Life()).String()
	if day := 24 * time.Hour; terms.Life() > day && terms.Life()%day == 0 {
		text = fmt.Sprintf("for %d days", terms.Life()/day)
	}
	switch terms.Times {
	case 0:
		return text
	case 1:
		return text + ", once"
	}
	return fmt.Sprintf("%s, at most %d times", text, terms.Times)
}

// shownEnded is how many of the newest that are over a whole list has.
const shownEnded = 100

// ListStanding returns the standing approvals in force, newest first. With all, it adds some that are over.
func ListStanding(c *govern.Call, all bool) (store.Page[StandingView], error) {
	page := store.Page[StandingView]{Items: []*StandingView{}}
	found, err := Standings.All(c.Tx, store.Query{States: store.In(StandingActive)})
	if err != nil {
		return page, err
	}
	if all {
		ended, err := Standings.List(c.Tx, store.Query{States: store.In(StandingEnded), Limit: shownEnded})
		if err != nil {
			return page, err
		}
		found = append(found, ended.Items...)
	}
	for _, s := range found {
		view, err := s.View(c)
		if err != nil {
			return page, err
		}
		if all || view.State == StandingActive {
			page.Items = append(page.Items, view)
		}
	}
	return page, nil
}

// addStanding shows a member the standing approval that came of the proposal, or what could.
func (p *Proposal) addStanding(c *govern.Call, view *View) (err error) {
	if c.Caller().Kind != authority.KindMember && c.Caller() != authority.Operator {
		return nil
	}
	if view.State == lifecycle.ProposalPending {
		view.StandingOffers = p.standingOffers(c)
	}
	standing, err := p.Standing(c)
	if standing != nil {
		view.Standing, err = standing.View(c)
	}
	return err
}

// Standing returns the standing approval that came of the proposal, or nil.
func (p *Proposal) Standing(c *govern.Call) (*Standing, error) {
	if !p.AsksToStand() {
		return nil, nil
	}
	return Standings.Find(c.Tx, p.standingID())
}

// AsksToStand reports whether any member has signed terms for a standing approval.
func (p *Proposal) AsksToStand() bool {
	return slices.ContainsFunc(p.Votes, func(cast CastVote) bool { return cast.Signed.Standing != authority.StandingTerms{} })
}
