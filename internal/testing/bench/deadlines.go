package bench

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

func init() { register("deadlines", benchDeadlines) }

const (
	// notice is how far off a deadline is set, so that its workflow is asleep by then.
	notice = 2 * time.Second
	// silenceGrace is what an agent gets beyond a short cadence.
	silenceGrace = 2 * time.Second
)

// deadline makes one item, lets its time run out, and notes how long after that its end was recorded.
type deadline func(*tour)

var deadlines = []deadline{(*tour).closeWindow, (*tour).missHandoff, (*tour).expireArtifact, (*tour).fallSilent, (*tour).expireGrant}

// benchDeadlines measures how late the workflows' timers act.
func benchDeadlines(ctx context.Context, b *bench) error {
	v, err := b.upVenue(ctx, notice)
	if err != nil {
		return err
	}
	for _, d := range deadlines {
		late, err := v.lateness(ctx, d)
		if err != nil {
			return err
		}
		for _, name := range late.names() {
			b.report(name+": p50", "ms", late[name].percentile(50), noTarget)
			b.report(name+": worst", "ms", late[name].percentile(100), noTarget)
		}
	}
	return nil
}

// lateness lets several items run out, far enough apart that none waits for another.
func (v *venue) lateness(ctx context.Context, d deadline) (timings, error) {
	tours := make([]*tour, v.bench.scaled(4))
	var group errgroup.Group
	for i := range tours {
		t := v.tour(ctx)
		tours[i] = t
		group.Go(func() error { d(t); return t.err })
		time.Sleep(130 * time.Millisecond)
	}
	err := group.Wait()
	all := timings{}
	for _, t := range tours {
		all.merge(t.timings)
	}
	return all, err
}

// late notes when something that was due got its record. Both times are by the
// ledger's clock, so it does not matter how often recorded is asked.
func (t *tour) late(name string, due time.Time, recorded func() time.Time) {
	time.Sleep(time.Until(due) + 50*time.Millisecond)
	var at time.Time
	t.poll(name, func() bool { at = recorded(); return !at.Before(due) })
	t.timings.add(name, at.Sub(due))
}

func (t *tour) closeWindow() {
	id := t.cosigned()
	var payment reply
	get := func() reply { payment = t.do("finance", "payment_list", args{"id": id}).first(); return payment }
	t.poll("the objection window", func() bool { return !get().WindowEndsAt.IsZero() })
	t.late("a payment, end of its objection window to settlement", payment.WindowEndsAt, func() time.Time { return get().ClosedAt })
	t.expect(payment.State, "settled")
}

func (t *tour) missHandoff() {
	t.agent("integrator") // connecting must not use up the notice
	due := time.Now().Add(notice).Truncate(time.Millisecond)
	id := t.handOff(due)
	get := func() reply { return t.do("integrator", "handoff_list", args{"id": id}).first() }
	t.late("a handoff, deadline to its issue", due, func() time.Time { return get().OverdueAt })
	t.late("a handoff, end of its grace to telling the board", due.Add(escalateAfter), func() time.Time { return get().EscalatedAt })
}

func (t *tour) expireArtifact() {
	portal := t.attestSubAgent(args{"ttl_seconds": notice.Seconds()})
	t.late("an attestation, expiry to termination", portal().ExpiresAt, func() time.Time { return portal().Since })
	t.expect(portal().State, "TERMINATED")
}

func (t *tour) fallSilent() {
	const cadence = 100 * time.Millisecond
	portal := t.attestSubAgent(args{"measurement_cadence_ms": cadence.Milliseconds()})
	t.late("an attestation, silence to quarantine", portal().Since.Add(cadence+silenceGrace), func() time.Time { return portal().Since })
	t.expect(portal().State, "PHANTOM_QUARANTINE")
}

// attestSubAgent returns how to read the portal. It takes a sub-agent because a seat has only one portal.
func (t *tour) attestSubAgent(terms args) func() reply {
	_, agent := t.subAgent()
	t.send(agent, "attest_subject", withSubject(terms))
	return func() reply { return decode[reply](t, t.send(agent, "get_portal_state", args{})) }
}

func (t *tour) expireGrant() {
	grant := t.delegate(notice)
	t.late("a delegation, expiry to its end", grant.ExpiresAt, func() time.Time {
		for _, ended := range t.do("delivery", "delegation_list", args{"state": "expired"}).Items {
			if ended.ID == grant.ID {
				return ended.EndedAt
			}
		}
		return time.Time{}
	})
}
