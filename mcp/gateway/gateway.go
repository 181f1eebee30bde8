// Package gateway puts the tools of other MCP servers under bylaw's policy, board
// and ledger.
package gateway

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
)

const (
	// startupWait is how long after the start anyone waits for servers to connect.
	startupWait      = 10 * time.Second
	maintainInterval = 500 * time.Millisecond
)

// Gateway is the govern.Source of all upstream tools.
type Gateway struct {
	// Limits and Private may be changed before the first call.
	Limits Limits
	// Private are the files and folders that no call to a server on this machine may name.
	Private []string

	engine  *govern.Engine
	log     *slog.Logger
	timeout time.Duration
	servers map[string]*server
	locks   sessionLocks
	// startupDeadline ends the wait for servers' first connections.
	startupDeadline time.Time
	// stopping is closed when calls under way have had their time to end.
	stopping chan struct{}

	healthMu sync.Mutex
	health   []Health // as last stored
}

// New returns a gateway that connects once it is run.
func New(engine *govern.Engine, configs []Config, timeout time.Duration, log *slog.Logger) *Gateway {
	g := &Gateway{
		Limits: DefaultLimits, engine: engine, log: log, timeout: timeout, servers: map[string]*server{},
		startupDeadline: time.Now().Add(startupWait), stopping: make(chan struct{}),
	}
	g.locks.gateway = g
	for _, config := range configs {
		g.servers[config.Name] = newServer(g, config)
	}
	return g
}

// Run keeps the servers connected until ctx ends, and then stops those that it started.
func (g *Gateway) Run(ctx context.Context) error {
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, func() { close(g.stopping) }) })
	g.reportHealth(ctx)
	var servers sync.WaitGroup
	for _, s := range g.servers {
		servers.Go(func() { s.run(ctx) })
	}
	if len(g.servers) > 0 {
		g.maintain(ctx)
	}
	servers.Wait()
	return nil
}

// maintain looks after callers' sessions until ctx ends.
func (g *Gateway) maintain(ctx context.Context) {
	defer g.locks.close()
	taken := handoverTracker{}
	defer taken.running.Wait()
	for ticks := time.Tick(maintainInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		for _, s := range g.servers {
			s.endIdle(ctx)
		}
		if g.locks.sync(ctx) > 0 {
			g.runHandedOver(ctx, &taken)
		}
	}
}

// Settle waits, in the first seconds only, until each server has connected or failed to.
func (g *Gateway) Settle() {
	for _, s := range g.servers {
		s.settle()
	}
}

func (s *server) settle() {
	select {
	case <-s.tried:
	default:
		select {
		case <-s.tried:
		case <-time.After(time.Until(s.gateway.startupDeadline)):
		}
	}
}

// serverOf returns nil unless the name is that of a configured server's tool.
func (g *Gateway) serverOf(tool string) *server {
	if prefix, _, separated := strings.Cut(tool, separator); separated {
		return g.servers[prefix]
	}
	return nil
}

// Lookup implements govern.Source. It asks nothing of the server.
func (g *Gateway) Lookup(name string) *govern.Tool {
	s := g.serverOf(name)
	if s == nil {
		return nil
	}
	s.settle()
	if t := s.offered()[name]; t != nil {
		return &t.Tool
	}
	if len(name) > maxToolName || unacceptable.MatchString(name) {
		return nil
	}
	return s.unlisted(name)
}

// Tools implements govern.Source. It leaves out those that are withheld.
func (g *Gateway) Tools() (tools []*govern.Tool) {
	if len(g.servers) == 0 {
		return nil
	}
	g.Settle()
	ctx, cancel := context.WithTimeout(context.Background(), connectWait)
	defer cancel()
	tx := g.engine.Store().Begin(ctx)
	for _, server := range slices.Sorted(maps.Keys(g.servers)) {
		offered := g.servers[server].offered()
		for _, name := range slices.Sorted(maps.Keys(offered)) {
			if _, err := offered[name].checkPin(tx); err == nil {
				tools = append(tools, &offered[name].Tool)
			}
		}
	}
	return tools
}
