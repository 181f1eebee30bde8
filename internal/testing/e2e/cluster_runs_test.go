package e2e

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"

	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/mcp/wire"
)

// takeRun does what a runner of the delivery seat does, if there is a run to take. Callers race for it.
func (me *caller) takeRun() error {
	secret := rand.Text()
	var offer wire.RunOffer
	err := me.persist(func(ctx context.Context, to *drive.Replica) (err error) {
		offer, err = postTo[wire.RunOffer](ctx, to, "/runs?wait=0", me.tokens["delivery"], wire.RunClaim{Secret: secret})
		return err
	})
	if err != nil || offer.ID == "" {
		return err
	}
	me.mu.Lock()
	me.attempts[fmt.Sprint(offer.ID, " ", offer.Attempt)]++
	me.mu.Unlock()

	work := func(ctx context.Context, to *drive.Replica) error {
		client, err := drive.HTTP(to.MCPURL, offer.Token)
		if err != nil {
			return err
		}
		defer client.Close()
		return client.Do(ctx, "handoff_list", args{"limit": 1}, nil)
	}
	// A pause ends the run, and its token.
	if err := me.persist(work); err != nil && !refusedWith(err, "UNAUTHENTICATED") {
		return err
	}
	err = me.persist(func(ctx context.Context, to *drive.Replica) error {
		_, err := postTo[wire.RunStatus](ctx, to, "/runs/"+offer.ID+"/end", secret, wire.RunReport{Outcome: wire.RunSucceeded, Tokens: 1})
		return err
	})
	if err != nil {
		return err
	}
	if err := me.persist(work); !refusedWith(err, "UNAUTHENTICATED") {
		return fmt.Errorf("the token of run %s should have ended with it, and gave %v", offer.ID, err) //nolint:errorlint // it may be nil
	}
	return nil
}

// auditRuns requires that each attempt went to one runner, and had its cost of one token counted once.
func (me *caller) auditRuns(db *pgx.Conn) {
	assert.NotEmpty(me.t, me.attempts)
	assert.Equal(me.t, me.attempts, pairs[string, int](me, db, `
		select id || ' ' || json_array_length(data->'attempts'), (data->>'tokens')::int from items where kind = 'run' and data->>'tokens' <> '0'`))
}
