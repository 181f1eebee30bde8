package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/drive"
)

// bench is one run of one scenario.
type bench struct {
	scenario string
	binary   string
	duration time.Duration
	figures  []figure
	cleanups []func() error
}

// onClose has something undone when the scenario ends, last first.
func (b *bench) onClose(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) close() (err error) {
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// tempDir returns a folder that lasts until the scenario ends.
func (b *bench) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "bylaw-bench-")
	if err == nil {
		b.onClose(func() error { return os.RemoveAll(dir) })
	}
	return dir, err
}

// setup is how a scenario's bylaw differs from the default.
type setup struct {
	policy string   // YAML
	args   []string // for up
	env    []string // NAME=value
}

// company is a running bylaw with a board of three.
type company struct {
	*drive.Service
	board []drive.Member
	bench *bench
}

// up starts a new bylaw, which runs until the scenario ends.
func (b *bench) up(ctx context.Context, s setup) (*company, error) {
	dir, err := b.tempDir()
	if err != nil {
		return nil, err
	}
	board, policyFile, err := drive.NewBoard(dir, s.policy)
	if err != nil {
		return nil, err
	}
	service, err := drive.Program{Path: b.binary, Dir: dir, Env: s.env}.
		Up(ctx, append([]string{"--any-ports", "--policy", policyFile}, s.args...)...)
	if err != nil {
		return nil, err
	}
	b.onClose(service.Stop)
	return &company{Service: service, board: board, bench: b}, nil
}

// A dialer gives each caller a connection of its own.
type dialer func() (*drive.Client, error)

func (b *bench) closeLater(client *drive.Client, err error) (*drive.Client, error) {
	if err == nil {
		b.onClose(client.Close)
	}
	return client, err
}

// overHTTP connects to bylaw as a seat.
func (c *company) overHTTP(ctx context.Context, seat string) (dialer, error) {
	token, err := c.Token(ctx, seat)
	return func() (*drive.Client, error) { return c.bench.closeLater(drive.HTTP(c.MCPURL, token)) }, err
}

// overStdio connects as a seat through `bylaw stdio`, one process for each caller.
func (c *company) overStdio(ctx context.Context, seat string) (dialer, error) {
	token, err := c.Token(ctx, seat)
	return func() (*drive.Client, error) {
		relay := c.Command(ctx, "stdio")
		relay.Env, relay.Stderr = append(relay.Env, "BYLAW_URL="+c.MCPURL, "BYLAW_SEAT_TOKEN="+token), os.Stderr
		return c.bench.closeLater(drive.Stdio(ctx, relay))
	}, err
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
