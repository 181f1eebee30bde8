package app

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp"
	"github.com/bylaw/bylaw/outbox/relay"
)

// Roles says what a process does.
type Roles struct {
	// MCP, Bridge and Metrics are served if they are not nil.
	MCP, Bridge, Metrics net.Listener
	// Worker runs workflows, and the sweep that restarts lost ones.
	Worker bool
}

// Run serves the roles until ctx ends or one of them fails.
func (a *App) Run(ctx context.Context, roles Roles) error {
	if err := a.Settings.Shutdown.Err; err != nil {
		return err
	}
	servers := map[net.Listener]http.Handler{}
	if roles.Metrics != nil {
		servers[roles.Metrics] = a.MetricsRoutes
	}
	if err := a.Recover(ctx); err != nil {
		return err
	}
	// Every process relays what it commits itself, so that no wake-up waits for a poll.
	wakes := &relay.Relay{Writer: a.Writer, Temporal: a.Temporal, TaskQueue: a.TaskQueue, ConsoleURL: a.ConsoleURL(), Runaways: a.Engine.Runaways, Log: a.Log}
	loops := append([]func(context.Context) error{wakes.Run}, a.Loops...)
	if roles.MCP != nil {
		servers[roles.MCP] = a.MCPHandler()
		a.Console.ServiceURL = a.serviceURL(roles.MCP.Addr().String()) // its usual port may have been taken
		loops = append(loops, func(ctx context.Context) error { return attest.NotePresence(ctx, a.Pool, a.Log) })
	}
	if roles.Bridge != nil {
		servers[roles.Bridge] = a.BridgeHandler()
	}
	if roles.Worker {
		for _, prepare := range a.BeforeWork {
			if err := prepare(ctx); err != nil {
				return err
			}
		}
		sweep := &relay.Sweep{Pool: a.Pool, Temporal: a.Temporal, LedgerID: a.Writer.ID(), Prepare: a.PrepareTemporal, Log: a.Log}
		loops = append(loops, a.runWorker, sweep.Run)
	}
	a.health.needsTemporal.Store(roles.MCP == nil)
	return a.runUntil(ctx, servers, loops)
}

// runUntil stops in order. Readiness fails first, and the servers go on for the
// delay, so that a load balancer can turn away. Approved outside calls get their
// time to end. Then the servers finish their requests, and only then do the loops
// that those requests need end.
func (a *App) runUntil(stop context.Context, servers map[net.Listener]http.Handler, loops []func(context.Context) error) error {
	group, ctx := errgroup.WithContext(context.WithoutCancel(stop))
	working, stopWorking := context.WithCancel(ctx)
	defer stopWorking()
	serving, stopServing := context.WithCancel(working)
	defer stopServing()
	for _, loop := range loops {
		group.Go(func() error { return loop(working) })
	}
	var served sync.WaitGroup
	for listener, handler := range servers {
		served.Add(1)
		group.Go(func() error {
			defer served.Done()
			return web.Serve(serving, listener, handler)
		})
	}
	select {
	case <-ctx.Done():
	case <-stop.Done():
		a.health.stopping.Store(true)
		time.Sleep(a.Settings.Shutdown.Delay)
	}
	draining, cancel := context.WithTimeout(ctx, a.Settings.Shutdown.Grace)
	defer cancel()
	a.Engine.Drain(draining)
	stopServing()
	served.Wait()
	stopWorking()
	return group.Wait()
}

// MCPHandler returns what agents reach. Call it once.
func (a *App) MCPHandler() http.Handler {
	server := mcp.NewServer(a.Engine, Version(), a.Settings.MCPPublicURL.Parsed, a.Log)
	a.MCPRoutes.Handle("/mcp", server)
	a.OAuth.Mount(a.MCPRoutes, server)
	a.MCPRoutes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if err := web.CheckOrigin(r, a.Settings.MCPPublicURL.Parsed); err != nil {
			web.WriteAnswer(w, govern.Answer{Refusal: govern.Refuse(govern.Forbidden, "%v", err)})
			return
		}
		web.WriteAnswer(w, govern.AnswerOf(a.Tokens.Exchange(r.Context(), a.Engine, web.Bearer(r))))
	})
	a.MCPRoutes.HandleFunc("GET /ledger", a.Bridge.ServeInfo) // tells a command whose port this is
	return a.traced(a.admitAgents(a.MCPRoutes))
}

// BridgeHandler returns what members reach. Call it once.
func (a *App) BridgeHandler() http.Handler {
	a.Console.Mount(a.BridgeRoutes)
	return a.traced(admitMembers(a.Bridge.Handler(a.BridgeRoutes)))
}
