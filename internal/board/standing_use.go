package board

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// readyStanding is a standing approval as this process caches it, until the next epoch.
type readyStanding struct {
	*Standing
	// scope is nil if it has no condition.
	scope *policy.Scope
	// usedUp and proposed are what calls have found out, so that later ones do not fail a guard to
	// learn it again. proposed has the latestFiling id of each covered action that has had a proposal.
	usedUp   atomic.Bool
	proposed sync.Map
}

// standingsOfCaller returns the caller's open approvals whose signatures hold, those without a count first.
func standingsOfCaller(c *govern.Call) ([]*readyStanding, error) {
	type key struct{ caller authority.Agent }
	return store.Cached(c.Tx, key{c.Caller()}, func() (ready []*readyStanding, err error) {
		open, err := Standings.All(c.Tx, store.Query{States: store.In(StandingActive), Owner: c.Caller().String()})
		for _, s := range open {
			if scope, err := s.Proposal.CheckStanding(s.Terms); err == nil && s.EndedBy(c.LedgerID(), c.Policy) == "" {
				ready = append(ready, &readyStanding{Standing: s, scope: scope})
			}
		}
		slices.SortStableFunc(ready, func(a, b *readyStanding) int { return cmp.Compare(min(a.Terms.Times, 1), min(b.Terms.Times, 1)) })
		return ready, err
	})
}

// match is a standing approval whose terms a call meets, with the facts that show it.
type match struct {
	*readyStanding
	facts *policy.ScopeFacts
}

// cover is the standing approvals that a classed call could run under, in the order to try them.
type cover []match

// findCover makes no query. Most covered actions were never proposed or rejected, so a first
// attempt leaves those look-ups to the commit's guards, and costs what an unheld call does.
func findCover(c *govern.Call) (found cover, err error) {
	open, err := standingsOfCaller(c)
	for _, s := range open {
		if facts, covered := s.covers(c); covered {
			found = append(found, match{s, facts})
			if s.Terms.Times == 0 {
				break
			}
		}
	}
	if len(found) == 0 || !c.FirstAttempt() {
		return found, err
	}
	id := latestFilingID(c, c.Action)
	if _, proposed := found[0].proposed.Load(id); !proposed {
		latestFilings.AssumeAbsent(c.Tx, id)
		precedents.AssumeAbsent(c.Tx, rejectionID(c.Caller(), c.Name, c.Arguments))
	}
	return found, nil
}

func (s *readyStanding) covers(c *govern.Call) (*policy.ScopeFacts, bool) {
	switch {
	case s.Excludes(c.Caller(), c.Name, c.Class, c.Facts) != "" || c.Subject != s.Proposal.Subject:
		return nil, false
	case !c.Now.Before(s.EndsAt) || s.usedUp.Load():
		return nil, false
	case s.scope == nil:
		return nil, true
	}
	return c.InScope(s.scope)
}

// run takes the call to its end under the first approval that has a use left, and reports whether one had.
// last is the action's latest proposal, if any.
func (found cover) run(c *govern.Call, latest *latestFiling, last *Proposal) (bool, error) {
	if len(found) == 0 {
		return false, nil
	}
	if !latest.ExpiresAt.IsZero() {
		found[0].proposed.Store(latest.ID, true)
	}
	if last != nil && last.Open() {
		return false, nil
	}
	// A rejection that has run out lets the agent ask again, and no more.
	rejected, err := findPrecedent(c, rejectionID(c.Caller(), c.Name, c.Arguments))
	if err != nil || rejected != nil && rejected.LiftedBy == "" {
		return false, err
	}
	for _, s := range found {
		counted, err := s.countUse(c)
		if err != nil {
			return false, err
		}
		if counted {
			return true, c.RunUnder(s.ID, s.facts)
		}
	}
	return false, nil
}

// countUse stages a use, with the guards that keep the commit within the approval's time and number.
func (s *readyStanding) countUse(c *govern.Call) (bool, error) {
	if !c.Before(s.EndsAt) {
		return false, nil
	}
	use := ledger.Add{Key: s.usesKey(), Delta: money.FromInt(1)}
	if s.Terms.Times > 0 {
		use.Max = new(money.FromInt(int64(s.Terms.Times)))
	}
	if c.FirstAttempt() {
		c.AddUnread(use)
		return true, nil
	}
	counted, err := c.Add(use)
	if !counted && err == nil {
		s.usedUp.Store(true)
	}
	return counted, err
}
