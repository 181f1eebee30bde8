package govern

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// The quotas, as the policy and records name them.
const (
	quotaCalls     = "calls_per_second"
	quotaBytes     = "bytes_per_day"
	quotaProposals = "open_proposals"
	quotaItems     = "open_items"
	// quotaAppeals takes the place of quotaProposals for a stopped agent, whose earlier proposals may still be open.
	quotaAppeals = "open_appeals"
)

const (
	burstSeconds = 10
	// recordBytes is what each record counts as.
	recordBytes = 1 << 10
	maxAppeals  = 5
)

// An allowance is the rates that a seat has in one situation. Each has meters of
// its own, so a loop during a pause costs the seat nothing once that is over.
type allowance struct {
	// suffix sets its meters apart, and why completes a refusal's reason.
	suffix, why string
	reduced     bool
}

var (
	usual        = allowance{}
	whileStopped = allowance{"/stopped", " while it is stopped", true}
	whilePaused  = allowance{"/paused", " while the company is paused", true}
	forTokens    = allowance{"/tokens", " for getting tokens", true}
	forMessages  = allowance{"/messages", " for cancellations and answers", true}
	forRefused   = allowance{"/refused", " for requests that fail", true}
)

// quotaState is what the attempts at one call know of its quotas.
type quotaState struct {
	drawn bool
	// bytes is the draw that the call has made for its size. Its amount is zero if it made none.
	bytes draw
	// over is set if the call is past a rate.
	over *Refusal
}

// rates returns a call's draws on the two rates of an allowance.
func (a allowance) rates(seat string, quotas policy.Quotas, size int) (calls, bytes draw) {
	perSecond, perDay := float64(quotas.CallsPerSecond), float64(quotas.BytesPerDay)
	if a.reduced {
		perSecond, perDay = max(perSecond/10, min(perSecond, 1)), max(perDay/100, min(perDay, 1e6))
	}
	party := seat + a.suffix
	return draw{meterKey{party, quotaCalls}, callLimit(perSecond), 1},
		draw{meterKey{party, quotaBytes}, limit{perDay / (24 * time.Hour).Seconds(), perDay}, float64(size + recordBytes)}
}

func callLimit(perSecond float64) limit { return limit{perSecond, max(1, perSecond*burstSeconds)} }

// drawRates counts the call against its seat's rates, once, and returns the refusal if it is past one.
func (c *Call) drawRates(a allowance) *Refusal {
	state, seat := &c.shared.quota, c.caller.Name
	if state.drawn {
		return state.over
	}
	state.drawn = true
	calls, bytes := a.rates(seat, c.Policy.QuotasOf(seat), c.size)
	draws := append(make([]draw, 0, 3), calls, bytes)
	if rule, rate := c.Policy.RuleRate(c.Name); rate > 0 && !c.internal {
		draws = append(draws, draw{meterKey{seat, "tools." + rule + ".quotas." + quotaCalls}, callLimit(float64(rate)), 1})
	}
	short, wait := c.engine.meters.take(c.Now, draws...)
	if wait == 0 {
		state.bytes = bytes
		return nil
	}
	value := policy.Rate(short.perSecond).String() + a.why
	switch short.quota {
	case quotaCalls:
	case quotaBytes:
		value = policy.Bytes(short.burst).String() + a.why
	default:
		value = policy.Rate(short.perSecond).String()
	}
	seconds := int(math.Ceil(wait.Seconds()))
	state.over = quotaRefusal(seat, short.quota, value, fmt.Sprintf("in %s", time.Duration(seconds)*time.Second)).
		WithHint("Nothing ran. If you are in a loop, stop. Otherwise wait, and send the same call.")
	state.over.RetryAfterSeconds = seconds
	return state.over
}

func quotaRefusal(seat, quota, value, when string) *Refusal {
	usedUp := fmt.Sprintf("%s has used up its quota %s, which is %s", seat, quota, value)
	refusal := Refuse(RateLimited, "%s: try again %s", usedUp, when)
	refusal.quota, refusal.usedUp = quota, usedUp
	return refusal
}

// checkRates refuses an agent's call that is past a rate, unless it is about a proposal that the caller has filed.
func (c *Call) checkRates() error {
	if c.awaited != "" {
		return nil // it was counted before it waited
	}
	a := usual
	if c.Company.Paused {
		a = whilePaused
	} else if c.IsStopped() {
		a = whileStopped
	}
	over := c.drawRates(a)
	if over == nil {
		return nil
	}
	if follows, err := c.followsProposal(); follows || err != nil {
		return err
	}
	return over
}

func (c *Call) followsProposal() (bool, error) {
	if c.Tool == nil || c.malformed != nil {
		return false, nil
	}
	if !c.Tool.Read && c.hasKey() {
		if used, err := usedKeys.Find(c.Tx, c.keyID()); err != nil || used != nil && used.ProposalID != "" {
			return err == nil, err
		}
	}
	return c.engine.parts.Approvals.Follows(c)
}

// IsStopped reports whether the caller is quarantined, terminated or has let its attestation expire.
func (c *Call) IsStopped() bool { return AsRefusal(c.CheckStanding(c.caller)) != nil }

// OverRate returns the refusal of a call that is past a rate, and got this far only to follow
// a proposal. Whatever would make new work of it returns that.
func (c *Call) OverRate() error {
	if c.shared.quota.over == nil || c.Approval != nil {
		return nil
	}
	return c.shared.quota.over
}

// CheckTokenRate refuses a seat that asks for tokens in a loop. Its calls do not use this rate up.
func (c *Call) CheckTokenRate() error { return c.checkAllowance(forTokens) }

// CheckMessageRate is CheckTokenRate for what a seat has passed on to the other replicas.
func (c *Call) CheckMessageRate() error { return c.checkAllowance(forMessages) }

func (c *Call) checkAllowance(a allowance) error {
	if over := c.drawRates(a); over != nil {
		return over
	}
	return nil
}

// chargeStored counts what a committed call has stored beyond what it drew.
func (c *Call) chargeStored(size int) {
	if more := c.shared.quota.bytes; more.amount > 0 && float64(size) > more.amount {
		more.amount = float64(size) - more.amount
		c.engine.meters.add(c.Now, more)
	}
}

// OpenItemsOf returns the counter of an agent's open items, given its short name. It is "" unless that is a seat or a sub-agent.
func OpenItemsOf(agent string) string { return counterOf(quotaItems, agent) }

// OpenProposalsOf is OpenItemsOf for proposals. An appeal is one that was filed while the agent was stopped.
func OpenProposalsOf(agent string, appeal bool) string {
	if appeal {
		return counterOf(quotaAppeals, agent)
	}
	return counterOf(quotaProposals, agent)
}

func counterOf(quota, agent string) string {
	seat, _, _ := strings.Cut(agent, ":sub:")
	if seat == "" || strings.Contains(seat, ":") {
		return ""
	}
	return quota + ":" + seat
}

// CheckOpen refuses a call if what it has staged would leave its seat with too much open.
func (c *Call) CheckOpen() error {
	if c.caller.Kind != authority.KindSeat || c.Approval != nil || c.DryRun {
		return nil
	}
	quotas := c.Policy.QuotasOf(c.caller.Name)
	for _, open := range []struct {
		quota, when string
		most        policy.Count
	}{
		{quotaItems, "when one of its issues, to-dos, handoffs or other items has been closed", quotas.OpenItems},
		{quotaProposals, "when the board has decided one of its proposals, or it has withdrawn one", quotas.OpenProposals},
		{quotaAppeals, "when the board has decided one of the proposals that it filed while stopped", min(maxAppeals, quotas.OpenProposals)},
	} {
		if fits, err := c.limitCounter(open.quota+":"+c.caller.Name, open.most); err != nil {
			return err
		} else if !fits {
			return quotaRefusal(c.caller.Name, open.quota, fmt.Sprint(open.most), open.when).
				WithHint("Nothing ran. If you are in a loop, stop. The board has been told.")
		}
	}
	return nil
}

// limitCounter leaves the check to the commit, which costs no query, unless the counter was lately found full.
func (c *Call) limitCounter(key string, most policy.Count) (fits bool, err error) {
	if !c.Grows(key) {
		return true, nil
	}
	bound := ledger.Add{Key: key, Max: new(money.FromInt(int64(most))), NeverLapses: true}
	if _, wasFull := c.engine.fullCounters.Load(key); !wasFull && c.attempt == 0 {
		c.AddUnread(bound)
		return true, nil
	}
	fits, err = c.Add(bound)
	if fits {
		c.engine.fullCounters.Delete(key)
	} else if err == nil {
		c.engine.fullCounters.Store(key, true)
	}
	return fits, err
}
