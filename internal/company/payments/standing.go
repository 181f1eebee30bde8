package payments

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// MustWait reports whether a payer's money must wait for a pause or a quarantine to
// end. A refusal means that the payer may no longer act at all.
func (t *Treasury) MustWait(c *govern.Call, payer authority.Agent) (held bool, err error) {
	err = c.CheckStanding(payer)
	refusal := govern.AsRefusal(err)
	if err != nil && refusal == nil {
		return false, err
	}
	if c.Company.Paused || refusal != nil && refusal.Code == govern.Quarantined {
		return true, nil
	}
	return false, err
}
