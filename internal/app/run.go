package app

import (
	"context"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/web"
	"github.com/bylaw/bylaw/mcp"
	"github.com/bylaw/bylaw/outbox"
)

// Roles says what a process does.
type Roles struct {
	// MCP and Bridge are served if they are not nil.
	MCP, Bridge net.Listener
	// Worker runs workflows, and the sweep that restarts lost ones.
	Worker bool
}

// Run plays the roles until ctx ends or one of them fails.
func (a *App) Run(ctx context.Context, roles Roles) error {
	if err := a.Recover(ctx); err != nil {
		return err
	}
	// Every process relays what it commits itself, so that no wake-up waits for a poll.
	relay := &outbox.Relay{Writer: a.Writer, Temporal: a.Temporal, TaskQueue: a.TaskQueue, Log: a.Log}
	loops := append([]func(context.Context) error{relay.Run}, a.Loops...)
	if roles.MCP != nil {
		loops = append(loops, func(ctx context.Context) error { return web.Serve(ctx, roles.MCP, a.MCPHandler()) })
		loops = append(loops, func(ctx context.Context) error { return attest.NotePresence(ctx, a.Pool, a.Log) })
	}
	if roles.Bridge != nil {
		loops = append(loops, func(ctx context.Context) error { return web.Serve(ctx, roles.Bridge, a.BridgeHandler()) })
	}
	if roles.Worker {
		for _, prepare := range a.BeforeWork {
			if err := prepare(ctx); err != nil {
				return err
			}
		}
		sweep := &outbox.Sweep{Pool: a.Pool, Temporal: a.Temporal, TaskQueue: a.TaskQueue, Prepare: a.PrepareTemporal, Log: a.Log}
		loops = append(loops, a.runWorker, sweep.Run)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range loops {
		group.Go(func() error { return loop(ctx) })
	}
	return group.Wait()
}

// MCPHandler returns what agents reach. Call it once.
func (a *App) MCPHandler() http.Handler {
	a.MCPRoutes.Handle("/mcp", mcp.NewServer(a.Engine, Version(), a.mcpPublicURL, a.Log))
	a.MCPRoutes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if err := web.CheckOrigin(r, a.mcpPublicURL); err != nil {
			web.WriteAnswer(w, govern.Answer{Refusal: govern.Refuse(govern.Forbidden, "%v", err)})
			return
		}
		web.WriteAnswer(w, govern.AnswerOf(a.Tokens.Exchange(r.Context(), a.Engine, web.Bearer(r))))
	})
	return a.MCPRoutes
}

// BridgeHandler returns what members reach. Call it once.
func (a *App) BridgeHandler() http.Handler { return a.Bridge.Handler(a.BridgeRoutes) }
