package outbox

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/outbox/notice"
)

// TellOfQuota tells the board that a seat has reached a quota.
func TellOfQuota(c *govern.Call, alarm *govern.QuotaAlarm) error {
	return notice.Post(c, notice.Notice{Kind: notice.QuotaReached, Text: fmt.Sprintf("%s. If it is in a loop, revoke it. If not, raise the quota.", alarm.Reason)})
}
