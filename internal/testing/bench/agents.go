package bench

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

type args = drive.Args

// A dialer gives each caller a connection of its own.
type dialer func() (*drive.Client, error)

// dialer connects to any MCP server over HTTP.
func (b *bench) dialer(url, token string) dialer {
	return func() (*drive.Client, error) { return b.closeLater(drive.HTTP(url, token)) }
}

func (b *bench) closeLater(client *drive.Client, err error) (*drive.Client, error) {
	if err == nil {
		b.onClose(client.Close)
	}
	return client, err
}

// overHTTP connects to bylaw as a seat.
func (c *company) overHTTP(ctx context.Context, seat string) dialer {
	return c.as(ctx, seat, func(token string) (*drive.Client, error) { return drive.HTTP(c.MCPURL, token) })
}

// overStdio connects as a seat through `bylaw stdio`, one process for each caller.
func (c *company) overStdio(ctx context.Context, seat string) dialer {
	return c.as(ctx, seat, func(token string) (*drive.Client, error) {
		relay := c.with("BYLAW_URL="+c.MCPURL, "BYLAW_SEAT_TOKEN="+token).Command(ctx, "stdio")
		relay.Stderr = os.Stderr
		return drive.Stdio(ctx, relay)
	})
}

func (c *company) as(ctx context.Context, seat string, connect func(token string) (*drive.Client, error)) dialer {
	return func() (*drive.Client, error) {
		if token, ok := c.tokens.Load(seat); ok {
			return c.bench.closeLater(connect(token.(string)))
		}
		token, err := c.Token(ctx, seat)
		if err != nil {
			return nil, err
		}
		c.tokens.Store(seat, token)
		return c.bench.closeLater(connect(token))
	}
}

// agent returns one connection over HTTP.
func (c *company) agent(ctx context.Context, seat string) (*drive.Client, error) {
	return c.overHTTP(ctx, seat)()
}

// each is the workload in which every caller repeats op on its own connection.
func (dial dialer) each(op func(context.Context, *drive.Client) error) workload {
	return func() (operation, error) {
		client, err := dial()
		return func(ctx context.Context) error { return op(ctx, client) }, err
	}
}

// newKey returns an unused idempotency key.
func newKey() string { return rand.Text() }

type created struct {
	ID         string `json:"id"`
	State      string `json:"state"`
	ProposalID string `json:"proposal_id"`
}

func mutate(ctx context.Context, agent *drive.Client, tool string, arguments args) (item created, err error) {
	arguments["idempotency_key"] = newKey()
	err = agent.Do(ctx, tool, arguments, &item)
	return item, err
}
