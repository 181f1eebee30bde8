package govern

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestADayOfCountsTakesFewRecords(t *testing.T) {
	for _, every := range []int{1, 5, 60} {
		schedule, records := newCountSchedule(), 0
		var first, last time.Time
		for second, now := 0, time.Now(); second < 24*60*60; second, now = second+1, now.Add(time.Second) {
			if second%every == 0 {
				last = now
				if first.IsZero() {
					first = now
				}
			}
			if !first.IsZero() && schedule.due(now, first, last) {
				records, first = records+1, time.Time{}
			}
			require.True(t, first.IsZero() || now.Sub(first) <= maxCountDelay)
		}
		require.Less(t, records, 80, "a call every %d s", every)
	}
}
