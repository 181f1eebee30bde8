package verify

import (
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// A rule follows the ledger record by record, and keeps what it needs to judge
// later ones. It must not keep steps, and forgets what has ended, so that memory
// does not grow with the ledger.
type rule interface {
	// check returns why the record should not exist. Word it to follow "record 7: ".
	check(*step) error
	// finish says in the report what the rule has checked, and what it could not.
	finish(*Report) error
}

var authorityRules, integrityRules []func(*ledger) rule

// register adds a rule, from an init function. Rules may run in any order.
func register(start func(*ledger) rule) { authorityRules = append(authorityRules, start) }

// registerIntegrity adds a rule that --quick runs too, such as one that rotates
// the chain's key. In a quick run there is no policy, agent or approval.
func registerIntegrity(start func(*ledger) rule) { integrityRules = append(integrityRules, start) }

func init() { registerIntegrity(func(l *ledger) rule { return l.anchors }) }

// ledger is what all rules know, as it stood just before the record being checked.
type ledger struct {
	Options
	pins  *records.Pins
	chain *records.Chain
	// policy is nil only in the founding records.
	policy  *policy.Policy
	paused  bool
	anchors *anchors
	// partial is set for a proof, which holds only some of the records.
	partial bool

	// rules lists the authority rules first, then the integrity rules.
	rules           []rule
	step            step
	unknownEvidence map[string]bool
	// newer is the first sign of a newer bylaw. unjudged is a rule of authority that failed
	// after it, perhaps only because this verifier is too old. From there on, only integrity is checked.
	newer, unjudged *records.Fault
}

func (l *ledger) startRules() (rules []rule) {
	if !l.Quick {
		// These fill in the step for the others.
		standings := newStandings(l)
		rules = append(rules, newPolicyText(l), newRequests(l), newApprovals(l, standings), standings)
		for _, start := range authorityRules {
			rules = append(rules, start(l))
		}
	}
	for _, start := range integrityRules {
		rules = append(rules, start(l))
	}
	return rules
}

// step is one record, whose signature and place in the chain are good.
type step struct {
	*records.Entry
	at    time.Time
	agent authority.Agent
	// approval is the proposal that the action ran under, fully checked, or nil.
	approval *authority.Terms
	// tally is the count of that proposal's votes.
	tally authority.Tally
	// voter is the member who signed the record's vote, if it has one.
	voter string
	// filedUnder is the policy that was in force when that proposal was filed.
	filedUnder *policy.Policy
	// standing is the proposal whose standing approval the action ran under, fully checked, or nil.
	standing *authority.Terms
	// request is the member's request in the record, or nil. If member is set,
	// that member of the board signed it, in time, and it was not used before.
	request *authority.Request
	member  string
	// replaced is the policy that ended at this record, the last of a new one's text.
	replaced *replacement

	// unknown says what a rule has met in the record that only a newer verifier knows.
	unknown string
}

func (s *step) tool() string { return s.ActionDetail.ToolName }

// refused reports whether the record is of something that did not happen.
func (s *step) refused() bool { return len(s.DenyReasons) > 0 && s.Outcome != records.OutcomeSuccess }

// ran reports whether the record is of a tool that changed something.
func (s *step) ran() bool {
	switch s.ActionDetail.Decision {
	case records.DecisionRead, records.DecisionReplayed:
		return false
	case "":
		return s.ActionType == records.TypeToolCall && !s.refused()
	}
	return true
}

// class returns the class that the record claims.
func (s *step) class() int {
	if s.ActionDetail.Class == nil {
		return 0
	}
	return *s.ActionDetail.Class
}

// evidence returns the record's evidence of type E, or nil if it has none.
func evidence[E authority.Evidence](s *step) (*E, error) {
	all, err := allEvidence[E](s)
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}

// allEvidence is evidence for a kind that one record may hold several of.
func allEvidence[E authority.Evidence](s *step) (all []E, err error) {
	for _, item := range s.ActionDetail.Evidence {
		if kind := (*new(E)).Kind(); item.Kind != kind {
			continue
		}
		var found E
		if err := s.decode(item, &found); err != nil {
			return nil, err
		}
		all = append(all, found)
	}
	return all, nil
}

// expiring is a map whose entries are dropped some time after they stop mattering.
type expiring[V any] struct {
	entries map[string]V
	until   func(V) time.Time
	sweepAt int
}

func (e *expiring[V]) put(key string, value V, now time.Time) {
	if len(e.entries) >= e.sweepAt {
		kept := map[string]V{}
		for key, value := range e.entries {
			if !now.After(e.until(value)) {
				kept[key] = value
			}
		}
		e.entries, e.sweepAt = kept, 2*len(kept)+1024
	}
	e.entries[key] = value
}
