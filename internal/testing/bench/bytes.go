package bench

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/shell"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("bytes", benchBytes) }

// callKind is a kind of call, and how many of it make the pages of tables and indexes a small error.
type callKind struct {
	name  string
	count int64
	call  func(context.Context, *drive.Client) error
}

// benchBytes measures what each kind of call adds to bylaw's tables with their indexes, at first and for good.
func benchBytes(ctx context.Context, b *bench) error {
	c, _, err := b.upWithGateway(ctx)
	if err != nil {
		return err
	}
	db, err := ledger.Connect(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	token, err := c.tokenOf(ctx, "integrator", "a-laptop")
	if err != nil {
		return err
	}
	_, before, err := sizeOfTables(ctx, db)
	if err != nil {
		return err
	}
	for _, kind := range c.callKinds(token) {
		if err := b.dialer(c.MCPURL, token).repeat(ctx, kind.count, kind.call); err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
		atFirst, forGood, err := sizeOfTables(ctx, db)
		if err != nil {
			return err
		}
		b.report(kind.name+": at first", "bytes", float64(atFirst-before)/float64(kind.count), noTarget)
		b.report(kind.name+": for good", "bytes", float64(forGood-before)/float64(kind.count), noTarget)
		before = forGood
	}
	return nil
}

func (c *company) callKinds(token string) []callKind {
	var oneAtATime sync.Mutex
	hookURL := strings.TrimSuffix(c.MCPURL, "/mcp") + "/hook"
	return []callKind{
		{"a read", 1000, func(ctx context.Context, agent *drive.Client) error { return agent.Do(ctx, "list_claims", nil, nil) }},
		{"a refusal", 1000, func(ctx context.Context, agent *drive.Client) error {
			if err := agent.Do(ctx, "no_such_tool", nil, nil); err == nil || !strings.Contains(err.Error(), "NOT_FOUND") {
				return fmt.Errorf("it was not refused as NOT_FOUND: %v", err) //nolint:errorlint // it may be nil
			}
			return nil
		}},
		{"a new issue", 1000, createIssue},
		{"an upstream call", 1000, func(ctx context.Context, agent *drive.Client) error {
			_, err := callUpstream(ctx, agent, governed+"nothing", args{"text": strings.Repeat(newKey(), 4)})
			return err
		}},
		{"a hook's action, with its outcome", 1000, func(ctx context.Context, _ *drive.Client) error {
			id := newKey()
			question := fmt.Appendf(nil, `{"tool":%q,"id":%q,"arguments":{"command":"git status --short && go test ./...","cwd":"/srv/app"}}`, shell.ToolShell, id)
			if _, err := web.Ask[args](ctx, hookURL, token, question); err != nil {
				return err
			}
			_, err := web.Ask[args](ctx, hookURL+"/outcome", token, fmt.Appendf(nil, `{"id":%q,"outcome":"success"}`, id))
			return err
		}},
		{"a proposal, with two votes and its action", 100, func(ctx context.Context, agent *drive.Client) error {
			oneAtATime.Lock() // so that none waits behind the others' workflows for longer than passProposal allows
			defer oneAtATime.Unlock()
			_, err := c.passProposal(ctx, agent, 0)
			return err
		}},
	}
}

// sizeOfTables returns their bytes with no dead row, and then the same once all that expires has gone.
func sizeOfTables(ctx context.Context, db *ledger.DB) (now, forGood int64, err error) {
	const tables = "ledger, kept, items, counters, counter_entries"
	measure := func(into *int64) error {
		if _, err := db.Exec(ctx, "vacuum full "+tables); err != nil {
			return err
		}
		return db.QueryRow(ctx, `select sum(pg_total_relation_size(name))::bigint from unnest(string_to_array($1, ', ')::regclass[]) name`, tables).Scan(into)
	}
	if err := measure(&now); err != nil {
		return 0, 0, err
	}
	_, err = db.Exec(ctx, `select from head for update; delete from kept; update items set purge_at = 'epoch' where purge_at is not null`)
	for purged := int64(1); err == nil && purged > 0; {
		purged, err = store.Purge(ctx, db)
	}
	if err == nil {
		err = measure(&forGood)
	}
	return now, forGood, err
}
