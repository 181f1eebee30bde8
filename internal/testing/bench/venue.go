package bench

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
)

// venuePolicy lets the tools that would wait for the board run at once, so that
// their own work is timed. Payments in USD are Class 0, and those in EUR Class 1.
const venuePolicy = `
seats: {sentinel: {description: Reads the forum.}}
tools:
  budget_set: {class: 0}
  skill_publish: {class: 0}
  vto_update: {class: 0}
  card_certify: {class: 0}
  "bench__*": {seats: [all], class: 0}
  bench__held: {seats: [all], class: 2}
  bench__lose: {seats: [all], class: 2}
runs: {per_day: 1000000}
handoffs: {escalate_after: %s}
payments:
  objection_window: %s
  limits:
    USD: [1000000000, 1000000000, 1000000000]
    TEST-CREDITS: [1000000000, 1000000000, 1000000000]
    EUR: ["0.01", 1000000000, 1000000000]
`

// escalateAfter is the least that a policy allows.
const escalateAfter = time.Second

// venue is a company with all that a tour needs: a forum, a witness, an upstream server and an agent to hire.
type venue struct {
	*company
	echo     echoAgent
	gateway  upstream
	temporal client.Client
	// forumDown makes every post fail.
	forumDown atomic.Bool
	// payee and euros are the ids of a counterparty, and of the budget that pays it.
	payee, euros string
	// pages are those of the console, once it has been furnished.
	pages []page
}

func (b *bench) upVenue(ctx context.Context, objectionWindow time.Duration) (v *venue, err error) {
	v = new(venue)
	if v.echo, err = b.serveEcho(); err != nil {
		return nil, err
	}
	if v.gateway, err = b.serveUpstream(ctx); err != nil {
		return nil, err
	}
	witness, err := b.tempDir()
	if err != nil {
		return nil, err
	}
	env, err := b.serveForum(func(w http.ResponseWriter, r *http.Request, forum http.Handler) {
		if v.forumDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			forum.ServeHTTP(w, r)
		}
	})
	if err != nil {
		return nil, err
	}
	v.company, err = b.up(ctx, setup{
		policy: fmt.Sprintf(venuePolicy, escalateAfter, objectionWindow) + v.echo.policy(),
		args:   []string{"--upstreams", v.gateway.config},
		// The schedule must not anchor in the middle of a tour.
		env: append(env, "ANCHOR_DIR="+witness, "ANCHOR_EVERY=8760h", "FORUM_READ_EVERY=8760h", "OUTBOX_RETRY_DELAYS=1ms"),
	})
	if err != nil {
		return nil, err
	}
	if v.temporal, err = v.dialTemporal(ctx, client.DefaultNamespace); err != nil {
		return nil, err
	}
	t := v.tour(ctx)
	t.run("seed")
	t.do("finance", "budget_set", args{"name": hireBudget, "amount": "1000000", "currency": "TEST-CREDITS"})
	v.euros = t.do("finance", "budget_set", args{"name": "Euros", "amount": "1000000", "currency": "EUR"}).ID
	v.payee = t.do("finance", "counterparty_create", args{"name": "A supplier", "details": args{"account": "1"}}).ID
	t.do("delivery", "attest_subject", withSubject(args{"claims": args{"identity.org": "Delivery"}}))
	return v, t.err
}
