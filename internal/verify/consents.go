package verify

import (
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

func init() { register(func(*ledger) rule { return &consents{} }) }

// consents checks that a client which signed in by OAuth got the seat that the board signed for.
type consents struct{ given int64 }

func (c *consents) check(s *step) error {
	consent, err := evidence[authority.Consent](s)
	isConsent := s.tool() == policy.ConsentTool && s.ran()
	switch {
	case err != nil || consent == nil && !isConsent:
		return err
	case !isConsent || s.agent != authority.OAuth || s.approval == nil || s.approval.Class < policy.ConsentClass:
		return fmt.Errorf("it gives a client a seat without the board's Class %d consent to a sign-in", policy.ConsentClass)
	case consent == nil || consent.Subject() != s.approval.Subject:
		return errors.New("the board consented to another seat or client")
	}
	c.given++
	return nil
}

func (c *consents) finish(report *Report) error {
	if c.given > 0 {
		report.checked("%s by OAuth: the board signed for that seat and origin", count(c.given, "sign-in"))
	}
	return nil
}
