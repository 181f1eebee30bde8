package bench

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/board/trail"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

// One person's calls lie in so many bursts among the large company's records.
const personsBursts, callsInBurst = 10, 50

// tokenOf connects a person to a seat.
func (c *company) tokenOf(ctx context.Context, seat, who string) (string, error) {
	config, err := c.Output(ctx, "connect", "--seat", seat, "--name", who)
	if err != nil {
		return "", err
	}
	key := regexp.MustCompile(tokens.CredentialPrefix + `\w+`).FindString(config)
	grant, err := web.Ask[tokens.Grant](ctx, strings.TrimSuffix(c.MCPURL, "/mcp")+"/token", key, []byte{})
	return grant.Token, err
}

// fillAroundAPerson adds records to the ledger, and times the search for the few of them that one person made.
func (c *company) fillAroundAPerson(ctx context.Context, others dialer, records int64) error {
	read := func(ctx context.Context, agent *drive.Client) error { return agent.Do(ctx, "list_claims", nil, nil) }
	since := time.Now()
	for range personsBursts {
		token, err := c.tokenOf(ctx, "growth", "auditee")
		if err != nil {
			return err
		}
		if err := c.bench.dialer(c.MCPURL, token).repeat(ctx, callsInBurst, read); err != nil {
			return err
		}
		if err := others.repeat(ctx, (records+personsBursts-1)/personsBursts, read); err != nil {
			return err
		}
	}
	return c.timeLog(ctx, trail.Query{Who: "auditee", Tool: "list_claims", Since: since, Until: time.Now()})
}

func (c *company) timeLog(ctx context.Context, query trail.Query) error {
	chair := &member.Client{URL: c.BridgeURL, Key: c.board[0].Key()}
	if _, err := chair.Login(ctx); err != nil {
		return err
	}
	start, found := time.Now(), 0
	for more := true; more; {
		page, err := member.Get[trail.Page](ctx, chair, query.Path())
		if err != nil {
			return err
		}
		found, more, query.Cursor = found+len(page.Entries), page.More, page.Cursor
	}
	if found != personsBursts*callsInBurst {
		return fmt.Errorf("the log has %d of the person's %d calls", found, personsBursts*callsInBurst)
	}
	c.bench.report(fmt.Sprintf("log: one person's %d calls in the large company", found), "ms", time.Since(start).Seconds()*1000, atMost(100))
	return nil
}

func (t *tour) trailRoutes() {
	t.get("/log?seat=growth&last=20", "")
	t.get("/credentials", "")
	t.run("connect", "--seat", "growth", "--name", "leaver")
	t.order("/credentials/:id/revoke", "leaver", args{})
}

func (t *tour) trailCommands() {
	t.command("log", "--seat", "growth", "--last", "20")
	t.asChair("board credentials list")
	t.run("connect", "--seat", "growth", "--name", "leaver")
	t.asChair("board credentials revoke", "leaver")
}
