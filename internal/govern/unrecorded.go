package govern

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// strangerLimit is how many refusals of strangers get a record each, so that they cannot fill the disk.
var strangerLimit = limit{perSecond: 4 / time.Hour.Seconds(), burst: 100}

const (
	// A party's unrecorded calls are answered at once up to pacedPerSecond. Beyond that each
	// waits, for up to maxPause or its own cost, so that a loop cannot take the processor from everyone else.
	pacedPerSecond = 1000
	maxPause       = 250 * time.Millisecond
	// pacedBytes is how much of a request counts as one more call.
	pacedBytes = 4 << 10
	// runawayFor is how long a seat counts as a runaway, after a quota has refused it.
	runawayFor = 10 * time.Second
)

// unrecordedCalls counts the calls that got no record of their own, and paces them.
type unrecordedCalls struct {
	// strangerChecks is how often a stranger's refusal is still checked against the present epoch.
	strangerChecks *rate.Limiter

	mu sync.Mutex // guards the rest
	// counts is nil while nothing has been counted since the last record.
	counts map[countKey]int64
	// first and last are when those calls came.
	first, last time.Time
	// alarms has, for each seat, the last refusal that the board may not know of.
	alarms map[string]*Refusal
	// pacedUntil is when each party's answers so far will all be due.
	pacedUntil map[string]time.Time
	// refusedAt is when a quota last refused each seat.
	refusedAt map[string]time.Time
}

// countKey is why calls have no record.
type countKey struct {
	// code is Unauthenticated, Busy or RateLimited. Only the last has more.
	code        Code
	seat, quota string
	// answered is set if the calls were past the quota, and yet told of their proposals.
	answered bool
}

func newUnrecordedCalls() *unrecordedCalls {
	return &unrecordedCalls{strangerChecks: rate.NewLimiter(10, 100), alarms: map[string]*Refusal{}, pacedUntil: map[string]time.Time{}, refusedAt: map[string]time.Time{}}
}

func (u *unrecordedCalls) add(key countKey, calls int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.last = time.Now()
	if u.counts == nil {
		u.counts, u.first = map[countKey]int64{}, u.last
	}
	u.counts[key] += calls
}

// TurnAway counts a request that there was no room to read, and returns its answer.
func (e *Engine) TurnAway(why error) Answer { return e.uncommitted(&Call{Action: &Action{}}, why) }

// changeOrCount returns the call's change. If the call is only to be counted, that stores nothing, or is nil.
func (c *Call) changeOrCount() (*ledger.Change, error) {
	refusal := c.answer.Refusal
	if c.caller == authority.Anonymous && refusal != nil && !c.admitStranger() {
		c.countedAs = countKey{code: Unauthenticated}
		if c.attempt == 0 && !c.engine.unrecorded.strangerChecks.Allow() {
			return nil, nil
		}
		return c.Guards(), nil
	}
	over := c.shared.quota.over
	if refusal != nil && refusal.quota != "" {
		over = refusal
	} else if refusal != nil && c.internal && c.caller.Kind == authority.KindSeat {
		over = c.drawRates(forRefused)
	}
	if over == nil || c.ChangesState() || len(c.entries) > 1 || len(c.evidence) > 0 {
		return c.change()
	}
	c.countedAs = countKey{code: RateLimited, seat: c.caller.Name, quota: over.quota, answered: over != refusal}
	if refusal == c.shared.quota.over && c.attempt == 0 {
		return nil, nil // a rate's refusal depends on nothing that was read
	}
	return c.Guards(), nil
}

// admitStranger reports whether a stranger's call gets a record. Agents' calls share one
// meter, and each other kind of request has its own, so that a loop on an old token hides no forged vote.
func (c *Call) admitStranger() bool {
	if c.shared.admitted == nil {
		key := meterKey{authority.Anonymous.String(), "calls"}
		if c.internal {
			key.quota = c.Name
		}
		_, wait := c.engine.meters.take(c.Now, draw{key, strangerLimit, 1})
		c.shared.admitted = new(wait == 0)
	}
	return *c.shared.admitted
}

// count counts a finished call that has no record, and slows its caller down if that is in a loop.
func (u *unrecordedCalls) count(ctx context.Context, c *Call) {
	u.add(c.countedAs, 1)

	u.mu.Lock()
	party, now := c.countedAs.seat, time.Now()
	if c.countedAs.code == RateLimited && !c.countedAs.answered {
		u.alarms[party], u.refusedAt[party] = c.answer.Refusal, now
	}
	due := u.pacedUntil[party]
	if earliest := now.Add(-time.Second); due.Before(earliest) { // which allows a burst of a second's worth
		due = earliest
	}
	cost := time.Duration(1+c.size/pacedBytes) * time.Second / pacedPerSecond
	pause := min(max(maxPause, cost), due.Sub(now)+cost)
	u.pacedUntil[party] = now.Add(pause)
	u.mu.Unlock()

	if pause > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// Runaways returns the seats that a quota has lately refused in this process.
func (e *Engine) Runaways() []string {
	u := e.unrecorded
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.refusedAt, func(_ string, at time.Time) bool { return time.Since(at) > runawayFor })
	return slices.Collect(maps.Keys(u.refusedAt))
}
