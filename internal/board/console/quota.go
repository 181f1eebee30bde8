package console

import (
	"time"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// runawayWindow is how far before a seat's alarm its items count as the work of a loop.
const runawayWindow = 24 * time.Hour

// quotaView is a seat that has used up a quota within the last day.
type quotaView struct {
	*govern.QuotaAlarm
	Quotas  policy.Quotas
	Actions []action
}

func (v *visit) seatsPastQuota() (all []quotaView, err error) {
	alarms, err := govern.QuotaAlarms.All(v.Tx, store.Query{})
	for _, alarm := range alarms {
		if !alarm.IsRecent(v.Now) || !v.Policy.HasSeat(alarm.Seat) {
			continue
		}
		const closed = " Its open issues, to-dos, rocks, handoffs and reserved payments are closed"
		everything := *v.revokeAction(alarm.Seat, alarm.Seat+", and close what it left")
		everything.Name, everything.Label, everything.Body = "clear-all-"+alarm.Seat, "Revoke, and clear all", attest.RevokeInput{Clear: true}
		everything.Command += " --clear"

		recent, since := everything, alarm.At.Add(-runawayWindow).UTC().Truncate(time.Second)
		recent.Name, recent.Label, recent.Body = "clear-"+alarm.Seat, "Revoke, and clear the last day", attest.RevokeInput{Clear: true, Since: since}
		recent.Command += " --since 24h"
		recent.Detail += closed + ", if it made them since " + since.Format("2 Jan 15:04 UTC") + "."
		everything.Detail += closed + ", however old."
		all = append(all, quotaView{alarm, v.Policy.QuotasOf(alarm.Seat), []action{recent, everything}})
	}
	return all, err
}
