package verify

import (
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/rules/authority"
)

// requests checks what members ask for besides votes: that a member of the
// board signed it, in time, and that it is used once.
type requests struct {
	*ledger
	used           expiring[time.Time]
	signed, shared int64
}

func newRequests(l *ledger) rule {
	return &requests{ledger: l, used: expiring[time.Time]{until: func(expiry time.Time) time.Time { return expiry }}}
}

func (r *requests) check(s *step) error {
	request, err := evidence[authority.Request](s)
	if err != nil || request == nil || s.refused() {
		return err
	}
	s.request = request
	if request.Absent() {
		r.shared++
		return nil
	}
	// The server checked the expiry limit just before this record's time, so an honest request passes.
	if err := request.CheckForm(s.at); err != nil {
		return err
	}
	message := request.Message(r.pins.LedgerID)
	signer := "the recovery key" // recoveries checks that one
	if request.Action != authority.ActionRecover {
		member, err := request.Signer(r.policy, message)
		if err != nil {
			return fmt.Errorf("its request to %.40q does not count: %w", request.Action, err)
		}
		signer, s.member = member.Name, member.Name
	}
	if _, repeated := r.used.entries[signer+"\n"+message]; repeated {
		return errors.New("its signed request was used before")
	}
	until := request.ExpiresAt
	if request.Action == authority.ActionResume {
		until = until.AddDate(1000, 0, 0) // or an old one could stand for consent to a clock that went back
	}
	r.used.put(signer+"\n"+message, until, s.at)
	r.signed++
	return nil
}

func (r *requests) finish(report *Report) error {
	if r.signed > 0 {
		report.checked("%s by members: signed, in time and used once", count(r.signed, "request"))
	}
	if r.shared > 0 {
		report.trusted("%s that only the bridge's shared secret vouched for", count(r.shared, "request"))
	}
	return nil
}
