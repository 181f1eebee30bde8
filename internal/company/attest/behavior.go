package attest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// trail is how far an agent and its descendants have come through each forbidden sequence.
type trail struct {
	ID       string                        `json:"id"`
	Progress map[string]authority.Progress `json:"progress"`
	PurgeAt  time.Time                     `json:"purge_at"`
}

var trails = store.Table[trail]{Kind: "behavior_trail", Unlisted: true, Index: func(t *trail) store.Meta { return store.Meta{ID: t.ID, PurgeAt: t.PurgeAt} }}

// breach is a call that a baseline forbids.
type breach struct{ violation, what string }

// watchBehavior holds a call against the baseline of its caller and of each ancestor.
func (s *Service) watchBehavior(c *govern.Call, line lineage) error {
	if c.Unattended {
		// It was counted when it was proposed, and the agent did not choose the time.
		if !line.permits(c.Name) {
			return govern.Refuse(govern.Forbidden, "the requester's baseline no longer permits %s", c.Name)
		}
		return nil
	}
	uncounted := c.Savepoint()
	found, tool, err := line.count(c)
	if found == nil || err != nil {
		return err
	}
	receipt := line.driftReceipt(found.violation)
	receipt.Tool = tool
	if receipt.Action == authority.AlertOnly {
		return reportDrift(c, receipt)
	}
	c.Rollback(uncounted)
	if err := reportDrift(c, receipt); err != nil {
		return err
	}
	refusal := stop{state: receipt.PortalState, cause: authority.CauseDrift, by: c.Caller()}.refusal(c.Caller())
	refusal.Reason = fmt.Sprintf("%s: %s; %s", found.violation, found.what, refusal.Reason)
	if receipt.PortalState == lifecycle.PortalTerminated {
		return refusal
	}
	if line, err = s.lineageOf(c, c.Caller()); err != nil {
		return err
	}
	return cmp.Or[error](capture(c, line, c.Caller()), refusal)
}

// count stages the call in every rate and sequence that it is part of, and returns its first breach.
func (line lineage) count(c *govern.Call) (found *breach, tool string, err error) {
	tool = c.Name
	if intended := intendedTool(c); c.Catalogue().Lookup(intended) != nil && !line.permits(intended) {
		tool = intended
	}
	// An agent may always ask to be attested under other terms, and follow that up.
	if !line.permits(tool) && intendedTool(c) != authority.ToolAttest && tool != "proposal_get" {
		found = &breach{authority.UnauthorizedTool, "your baseline does not permit " + tool}
	}
	for i, l := range line {
		baseline := l.artifact.Baseline
		// An inherited baseline is kept by the ancestor's count, which includes this agent's calls.
		if baseline == nil || i+1 < len(line) && line[i+1].artifact.Baseline.Within(baseline) {
			continue
		}
		rate, err := l.countRates(c)
		if err != nil {
			return nil, "", err
		}
		sequence, err := l.followSequences(c)
		if err != nil {
			return nil, "", err
		}
		found = cmp.Or(found, rate, sequence)
	}
	return found, tool, nil
}

// countRates counts by Stops and not by artifact, so that renewing resets nothing.
func (l link) countRates(c *govern.Call) (found *breach, err error) {
	baseline := l.artifact.Baseline
	for pattern, limit := range baseline.RateLimits {
		if !authority.Matches(pattern, c.Name) {
			continue
		}
		call := ledger.Add{
			Key: fmt.Sprintf("calls:%s:%d:%s", l.Agent, l.Stops, pattern), Delta: money.FromInt(1), Max: new(money.FromInt(int64(limit))),
			EntryID: c.Record.RecordID, LapsesAt: c.Now.Add(baseline.Window()),
		}
		fits, err := c.Add(call)
		if err == nil && !fits {
			found, call.Max = &breach{authority.RateExceeded, fmt.Sprintf("your baseline allows %d calls of %s in %s", limit, pattern, baseline.Window())}, nil
			_, err = c.Add(call)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (l link) followSequences(c *govern.Call) (found *breach, err error) {
	baseline := l.artifact.Baseline
	var followed *trail
	for _, sequence := range baseline.ForbiddenSequences {
		if !slices.ContainsFunc(sequence, func(step string) bool { return authority.Matches(step, c.Name) }) {
			continue
		}
		if followed == nil {
			id := trails.NamedID(l.Agent.URN(), strconv.Itoa(l.Stops))
			if followed, err = trails.Find(c.Tx, id); err != nil {
				return nil, err
			}
			followed = cmp.Or(followed, &trail{ID: id, Progress: map[string]authority.Progress{}})
		}
		name := strings.Join(sequence, ", then ")
		next, completes := followed.Progress[name].Advance(sequence, c.Name, c.Now, baseline.Window())
		followed.Progress[name] = next
		if completes {
			found = &breach{authority.ForbiddenSequence, "your baseline forbids " + name}
		}
	}
	if followed == nil {
		return nil, nil
	}
	followed.PurgeAt = c.Now.Add(baseline.Window() + time.Hour)
	return found, trails.Put(c.Tx, followed)
}
