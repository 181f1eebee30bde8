package govern

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// CallCount is the evidence that stands for calls without a record of their own.
type CallCount struct {
	Unauthenticated int64       `json:"unauthenticated,omitzero"`
	Busy            int64       `json:"busy,omitzero"`
	RateLimited     []OverQuota `json:"rate_limited,omitempty"`
}

// OverQuota counts a seat's calls past one quota.
type OverQuota struct {
	Seat  string `json:"seat"`
	Quota string `json:"quota"`
	Calls int64  `json:"calls"`
	// Answered is set if they were not refused for it, and changed nothing: they asked after a proposal, say.
	Answered bool `json:"answered,omitzero"`
}

// Kind implements authority.Evidence.
func (CallCount) Kind() string { return "call_count" }

const maxCountDelay = time.Hour

var recorder = authority.System("recorder")

// countSchedule says when counts are recorded: soon at first, and hourly if a loop goes on.
type countSchedule struct {
	delay    time.Duration
	recorded time.Time
	// ends is how often the end of a burst gets a record at once.
	ends *rate.Limiter
}

func newCountSchedule() *countSchedule {
	return &countSchedule{ends: rate.NewLimiter(rate.Every(maxCountDelay), 30)}
}

// due takes the times of the first and the last call that wait to be recorded.
func (s *countSchedule) due(now, first, last time.Time) bool {
	if first.Sub(s.recorded) > maxCountDelay {
		s.delay = 0
	}
	if now.Sub(first) < s.delay && (now.Sub(last) < time.Second || !s.ends.AllowN(now, 1)) {
		return false
	}
	s.delay, s.recorded = min(maxCountDelay, max(time.Second, 2*s.delay)), now
	return true
}

// recordCounts records the counts if they are due, or if there is no schedule.
func (e *Engine) recordCounts(ctx context.Context, schedule *countSchedule) {
	u := e.unrecorded
	u.mu.Lock()
	counts := u.counts
	due := counts != nil && (schedule == nil || schedule.due(time.Now(), u.first, u.last))
	if due {
		u.counts = nil
	}
	u.mu.Unlock()
	if !due {
		return
	}
	count := CallCount{Unauthenticated: counts[countKey{code: Unauthenticated}], Busy: counts[countKey{code: Busy}]}
	for key, calls := range counts {
		if key.code == RateLimited {
			count.RateLimited = append(count.RateLimited, OverQuota{key.seat, key.quota, calls, key.answered})
		}
	}
	slices.SortFunc(count.RateLimited, func(a, b OverQuota) int { return cmp.Or(cmp.Compare(a.Seat, b.Seat), cmp.Compare(a.Quota, b.Quota)) })
	answer := e.Do(ctx, recorder, "calls_counted", func(c *Call) error {
		c.Record.Outcome, c.Record.RecordPhase = records.OutcomeDenied, records.PhasePre
		c.Prove(count)
		return nil
	})
	if answer.Refusal != nil {
		for key, calls := range counts {
			u.add(key, calls)
		}
	}
}

// QuotaAlarm says that a seat has reached a quota. A seat has at most one in a day, however many it reaches.
type QuotaAlarm struct {
	ID   string `json:"id"`
	Seat string `json:"seat"`
	// Reason names the seat, the quota and its value.
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

const alarmLife = 24 * time.Hour

// IsRecent is false for an alarm that only waits to be purged.
func (a *QuotaAlarm) IsRecent(now time.Time) bool { return now.Sub(a.At) < alarmLife }

// QuotaAlarms has those of the last day.
var QuotaAlarms = store.Table[QuotaAlarm]{
	Kind: "quota_alarm",
	Index: func(a *QuotaAlarm) store.Meta {
		return store.Meta{ID: a.ID, Owner: a.Seat, PurgeAt: a.At.Add(alarmLife)}
	},
}

// raiseAlarms tells the board of each seat that was refused, unless it has been told within the day.
func (e *Engine) raiseAlarms(ctx context.Context) {
	u := e.unrecorded
	u.mu.Lock()
	alarms := u.alarms
	u.alarms = map[string]*Refusal{}
	u.mu.Unlock()
	if len(alarms) == 0 {
		return
	}
	// Those refusals committed nothing, so this process may not know that a pause has ended or a quota was raised.
	if _, err := e.writer.Refresh(ctx); err != nil {
		return
	}
	for seat, refusal := range alarms {
		// If this fails, the seat's next refusal tries again.
		e.Do(ctx, recorder, "quota_reached", func(c *Call) error {
			alarm := &QuotaAlarm{ID: QuotaAlarms.NamedID(seat), Seat: seat, Reason: refusal.usedUp, At: c.Now}
			if last, err := QuotaAlarms.Find(c.Tx, alarm.ID); err != nil || last != nil && last.IsRecent(c.Now) {
				return err
			}
			c.Prove(QuotaReached{seat, refusal.quota})
			if err := QuotaAlarms.Put(c.Tx, alarm); err != nil || e.parts.QuotaReached == nil {
				return err
			}
			return e.parts.QuotaReached(c, alarm)
		})
	}
}

// QuotaReached is the evidence of an alarm.
type QuotaReached struct {
	Seat  string `json:"seat"`
	Quota string `json:"quota"`
}

// Kind implements authority.Evidence.
func (QuotaReached) Kind() string { return "quota_reached" }
