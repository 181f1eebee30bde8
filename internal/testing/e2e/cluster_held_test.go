package e2e

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/host"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

const (
	shipTool, restockTool = "warehouse__ship", "warehouse__restock"
	// standingTimes is small, so that replicas race for the last use.
	standingTimes = 3
	// heldWait is in seconds. It ends before the answer would become a stream, which drive cannot read.
	heldWait = 5
)

// sign has a member approve a seat's proposal, perhaps with a standing approval.
func (me *caller) sign(seat, id string, terms authority.StandingTerms) error {
	var view board.View
	if err := me.do(seat, "proposal_get", args{"id": id}, &view); err != nil || view.State != "pending" {
		return err
	}
	key := me.board[me.random.IntN(len(me.board))].Key()
	err := me.persist(func(ctx context.Context, to *drive.Replica) error {
		_, err := (&member.Client{URL: to.BridgeURL, Key: key}).Cast(ctx, &view, board.Ballot{Vote: authority.Approve, Standing: terms})
		return err
	})
	if refusedWith(err, "CONFLICT") {
		return nil // an earlier try was counted
	}
	return err
}

// untilDecided repeats a call that may be held, as its refusal says to. A member signs while it waits.
func (me *caller) untilDecided(seat string, terms authority.StandingTerms, call func(ctx context.Context, to *drive.Replica, wait int) error) error {
	var votes errgroup.Group
	wait, signed := 0, ""
	for giveUp := time.Now().Add(patience); ; wait = heldWait {
		err := me.persist(func(ctx context.Context, to *drive.Replica) error { return call(ctx, to, wait) })
		me.calls.Add(1)
		if !refusedWith(err, "PENDING") || time.Now().After(giveUp) {
			return errors.Join(votes.Wait(), err)
		}
		if id := refusalOf(err).ProposalID; id != signed {
			signed = id
			signer := me.helper()
			votes.Go(func() error { return signer.sign(seat, id, terms) })
		}
	}
}

// callHeld makes an upstream call of Class 2 under one key, until it has an outcome.
func (me *caller) callHeld(seat, tool, parcel string, terms authority.StandingTerms) error {
	arguments := keyed(args{"parcel": parcel})
	err := me.untilDecided(seat, terms, func(ctx context.Context, to *drive.Replica, wait int) error {
		client, err := drive.HTTP(fmt.Sprintf("%s?wait=%d", to.MCPURL, wait), me.tokens[seat])
		if err != nil {
			return err
		}
		defer client.Close()
		envelope, err := client.Call(ctx, tool, arguments)
		if err == nil && envelope.Error != nil {
			if envelope.Error.Code == "NOT_FOUND" {
				return errors.New("that replica has yet to list its upstreams")
			}
			return fmt.Errorf("%s: %w", tool, envelope.Error)
		}
		return err
	})
	outcome := "OK"
	if refusedWith(err) && !refusedWith(err, "PENDING", "BUSY", "INTERNAL", "PAUSED", "INVALID", "FORBIDDEN", "UNAUTHENTICATED", "RATE_LIMITED", "REJECTED") {
		outcome = refusalOf(err).Code // a fault cut it off
	} else if err != nil {
		return err
	}
	me.mu.Lock()
	defer me.mu.Unlock()
	me.told[parcel] = outcome
	return nil
}

func (me *caller) shipHeld() error {
	return me.callHeld("delivery", shipTool, me.unique(), authority.StandingTerms{})
}

// restock runs under a standing approval, and gets a new one when that is used up.
func (me *caller) restock() (err error) {
	for i := 0; err == nil && i < standingTimes; i++ {
		err = me.callHeld("growth", restockTool, me.unique(), authority.StandingTerms{Seconds: 3600, Times: standingTimes})
	}
	return err
}

// useShell asks as a hook does: for an ordinary command, and for one that is held.
func (me *caller) useShell() error {
	for _, command := range []string{"git status", "git push origin release-" + me.unique()} {
		id := me.unique()
		arguments, _ := json.Marshal(args{"command": command, "cwd": "/srv/project"}) // it has only text
		err := me.untilDecided("delivery", authority.StandingTerms{}, func(ctx context.Context, to *drive.Replica, wait int) error {
			permission, err := postTo[host.Permission](ctx, to, fmt.Sprintf("/hook?wait=%d", wait), me.tokens["delivery"],
				host.Question{Tool: "host__shell", ID: id, Arguments: arguments})
			assert.True(me.t, err != nil || permission.Permitted)
			return err
		})
		if err != nil {
			return err
		}
		err = me.persist(func(ctx context.Context, to *drive.Replica) error {
			_, err := postTo[jsontext.Value](ctx, to, "/hook/outcome", me.tokens["delivery"], host.Report{ID: id, Outcome: "success"})
			return err
		})
		if err != nil {
			return err
		}
		me.hookReports.Add(1)
	}
	return nil
}

// postTo sends JSON to a route beside a replica's /mcp.
func postTo[Result any](ctx context.Context, to *drive.Replica, path, bearer string, body any) (result Result, err error) {
	text, err := json.Marshal(body)
	if err != nil {
		return result, err
	}
	return web.Ask[Result](ctx, strings.TrimSuffix(to.MCPURL, "/mcp")+path, bearer, text)
}

func (me *caller) auditHeld(db *pgx.Conn) {
	counts := pairs[string, int](me, db, `
		select tool || ' ' || coalesce(record::json #>> '{action_detail,decision}', '') , count(*) from ledger
			where tool in ('host__shell', 'host_outcome', $1) and outcome = 'success' group by 1
		union all select data->>'tool' || ' proposals', count(*) from items where kind = 'proposal' group by 1
		union all select 'standing approvals', count(*) from items where kind = $2`, restockTool, board.Standings.Kind)
	assert.Positive(me.t, counts["host__shell proposals"])
	assert.Equal(me.t, counts["host__shell proposals"], counts["host__shell approved"], "each approval gave one yes")
	assert.EqualValues(me.t, me.hookReports.Load(), counts["host_outcome "], "each report has one record: %v", counts)
	assert.Positive(me.t, counts[restockTool+" standing"])
	assert.LessOrEqual(me.t, counts[restockTool+" standing"], standingTimes*counts["standing approvals"])

	me.outside.mu.Lock()
	defer me.outside.mu.Unlock()
	assert.LessOrEqual(me.t, len(me.outside.restocked), counts[restockTool+" standing"]+counts[restockTool+" approved"], "no effect without its record")
	outcomes := map[string]int{}
	for parcel, outcome := range me.told {
		effects := me.outside.shipped[parcel] + me.outside.restocked[parcel]
		assert.True(me.t, effects == 1 || effects == 0 && outcome != "OK", "parcel %s was answered with %s, and sent %d times", parcel, outcome, effects)
		outcomes[outcome]++
	}
	assert.Positive(me.t, outcomes["OK"])
	me.t.Logf("held and standing calls ended as %v; %v", outcomes, counts)
}
