package bench

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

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
	// upArgs start it again.
	upArgs []string
	// tokens holds one for each seat that has connected.
	tokens sync.Map
}

// up starts a new bylaw, which runs until the scenario ends.
func (b *bench) up(ctx context.Context, s setup) (*company, error) {
	dir, err := b.tempDir()
	if err != nil {
		return nil, err
	}
	board, policyFile, err := drive.NewBoard(dir, drive.WithRoomyQuotas(s.policy))
	if err != nil {
		return nil, err
	}
	c := &company{board: board, bench: b, upArgs: append([]string{"--policy", policyFile}, s.args...)}
	return c, c.start(ctx, drive.Program{Path: b.binary, Dir: dir, Env: s.env})
}

func (c *company) start(ctx context.Context, program drive.Program) error {
	service, err := program.Up(ctx, append([]string{"--any-ports"}, c.upArgs...)...)
	if err == nil {
		c.Service = service
		c.bench.onClose(service.Stop)
	}
	return err
}

// with returns the company's program, with more settings.
func (c *company) with(env ...string) drive.Program {
	program := c.Program
	program.Env = slices.Concat(program.Env, env)
	return program
}

// cluster returns the program of another process on the company's Postgres and Temporal.
func (c *company) cluster() drive.Program {
	return c.with("DATABASE_URL="+c.DatabaseURL, "TEMPORAL_ADDRESS="+c.TemporalAddress)
}

// startReplica returns once a `serve` or `worker` is ready.
func (c *company) startReplica(ctx context.Context, name string, args ...string) (*drive.Replica, error) {
	replica, err := c.cluster().NewReplica(name, args...)
	if err == nil {
		err = replica.Start(ctx)
	}
	if err == nil {
		c.bench.onClose(replica.Service.Stop)
	}
	return replica, err
}

func (c *company) dialTemporal(ctx context.Context, namespace string) (client.Client, error) {
	temporal, err := client.DialContext(ctx, client.Options{
		HostPort:  c.TemporalAddress,
		Namespace: namespace,
		Logger:    log.NewStructuredLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))),
	})
	if err == nil {
		c.bench.onClose(func() error { temporal.Close(); return nil })
	}
	return temporal, err
}
