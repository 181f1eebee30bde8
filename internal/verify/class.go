package verify

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// proposalClass is the lowest class that needs an approved proposal.
const proposalClass = 2

func init() { register(func(l *ledger) rule { return &classes{ledger: l} }) }

// classes runs the classifier again, and checks that what needed the board had it.
type classes struct {
	*ledger
	classed, withheld, withheldOfHooks int64
}

func (c *classes) check(s *step) error {
	if !s.ran() {
		return nil
	}
	least, err := c.leastClass(s)
	switch {
	case err != nil:
		return err
	case s.class() < least.Class:
		return fmt.Errorf("%.64q ran as Class %d, but was Class %d: %s", s.tool(), s.class(), least.Class, least.Reason)
	case s.class() >= proposalClass && s.approval == nil && s.standing == nil:
		return fmt.Errorf("%.64q ran as Class %d without an approved proposal", s.tool(), s.class())
	}
	return nil
}

// leastClass returns the call's class or, if its facts are withheld, its tool's.
func (c *classes) leastClass(s *step) (policy.Verdict, error) {
	if s.ActionDetail.FactsHash != "" && s.Facts == nil {
		if policy.IsHost(s.tool()) {
			c.withheldOfHooks++
		} else {
			c.withheld++
		}
		applied, _ := c.policy.RuleFor(s.tool())
		if c.policy.RecordsOnly(s.tool()) {
			applied.Class = 0
		}
		return policy.Verdict{Class: applied.Class, Reason: "the policy puts the tool there"}, nil
	}
	facts, err := s.facts()
	if err != nil {
		return policy.Verdict{}, err
	}
	if facts.Payment == nil && policy.MovesMoney(s.tool()) {
		return policy.Verdict{}, fmt.Errorf("%s ran without its amount being classed", s.tool())
	}
	if err := s.checkCaller(facts.Caller); err != nil {
		return policy.Verdict{}, err
	}
	c.classed++
	verdict, err := c.policy.Classify(s.tool(), facts)
	if _, refused := errors.AsType[*policy.RefusedError](err); refused {
		err = fmt.Errorf("%.64q ran, though %w", s.tool(), err)
	} else if err != nil {
		err = fmt.Errorf("%.64q ran, though a rule of the policy could not judge it: %w", s.tool(), err)
	}
	return verdict, err
}

// longestDecision is how long before its record a call can have been classed, or after it by another clock.
const longestDecision = 2 * time.Minute

// checkCaller compares what conditions saw as seat, who and now with the record.
func (s *step) checkCaller(caller *policy.Caller) error {
	if caller == nil {
		return nil
	}
	seat := ""
	if s.agent.Kind == authority.KindSeat {
		seat = s.agent.Name
	}
	written, err := time.Parse(records.TimeFormat, s.Time())
	if err != nil || caller.Seat != seat || caller.Who != s.ActionDetail.Person.Who || written.Sub(caller.Now).Abs() > longestDecision {
		return fmt.Errorf("%.64q was classed for another seat, person or time than its record has", s.tool())
	}
	return nil
}

// facts returns what the classifier saw, which is empty if the export lacks it.
func (s *step) facts() (facts policy.Facts, err error) {
	if s.Facts != nil {
		if err = json.Unmarshal(s.Facts, &facts); err != nil {
			err = fmt.Errorf("its facts cannot be read: %w", err)
		}
	}
	return facts, err
}

func (c *classes) finish(report *Report) error {
	report.checked("the class of %s, worked out again", count(c.classed, "action"))
	if c.withheld > 0 {
		report.notChecked("the class of %s, which depends on facts that the export lacks: export with --with-facts", count(c.withheld, "action"))
	}
	if c.withheldOfHooks > 0 {
		report.notChecked("the class of %s that hooks asked about, whose facts the export lacks: --with-facts has them only for trail.keep_arguments, and never if they held a secret",
			count(c.withheldOfHooks, "action"))
	}
	return nil
}
