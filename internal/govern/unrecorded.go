package govern

import (
	"context"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Strangers get a record each up to this rate in each process, so that they cannot fill the disk.
const (
	anonymousPerSecond = 10
	anonymousBurst     = 100
)

// unrecordedCalls counts the calls that got no record of their own.
type unrecordedCalls struct {
	limiter         *rate.Limiter
	anonymous, busy atomic.Int64
}

// CallCount is the evidence that stands for calls without a record of their own.
type CallCount struct {
	Unauthenticated int64 `json:"unauthenticated,omitzero"`
	Busy            int64 `json:"busy,omitzero"`
}

// Kind implements authority.Evidence.
func (CallCount) Kind() string { return "call_count" }

func newUnrecordedCalls() *unrecordedCalls {
	return &unrecordedCalls{limiter: rate.NewLimiter(anonymousPerSecond, anonymousBurst)}
}

// admit reports whether a stranger's call gets a record, and counts it if not.
func (u *unrecordedCalls) admit(call *shared) bool {
	if call.admitted == nil {
		call.admitted = new(u.limiter.Allow())
		if !*call.admitted {
			u.anonymous.Add(1)
		}
	}
	return *call.admitted
}

func (e *Engine) recordCounts(ctx context.Context) {
	count := CallCount{Unauthenticated: e.unrecorded.anonymous.Swap(0), Busy: e.unrecorded.busy.Swap(0)}
	if count == (CallCount{}) {
		return
	}
	answer := e.Do(ctx, authority.System("recorder"), "calls_counted", func(c *Call) error {
		c.Record.Outcome, c.Record.RecordPhase = records.OutcomeDenied, records.PhasePre
		c.Prove(count)
		return nil
	})
	if answer.Refusal != nil {
		e.unrecorded.anonymous.Add(count.Unauthenticated)
		e.unrecorded.busy.Add(count.Busy)
	}
}
