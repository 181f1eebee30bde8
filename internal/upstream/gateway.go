// Package upstream puts the tools of other MCP servers under bylaw's policy, board
// and ledger.
package upstream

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
	// DefaultTimeout is how long a server may stay silent.
	DefaultTimeout = time.Minute
	// startPatience is how long after the start anyone waits for servers to connect.
	startPatience = 10 * time.Second
)

// Gateway is the govern.Source of all upstream tools.
type Gateway struct {
	engine  *govern.Engine
	log     *slog.Logger
	timeout time.Duration
	servers map[string]*server
	// settleBy ends the wait for servers' first connections.
	settleBy time.Time
	// stopping is closed when calls under way have had their time to end.
	stopping chan struct{}

	healthMu sync.Mutex
	health   []Health // as last stored
}

// New returns a gateway that connects once it is run.
func New(engine *govern.Engine, configs []Config, timeout time.Duration, log *slog.Logger) *Gateway {
	g := &Gateway{
		engine: engine, log: log, timeout: timeout, servers: map[string]*server{},
		settleBy: time.Now().Add(startPatience), stopping: make(chan struct{}),
	}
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
	servers.Wait()
	return nil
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
		case <-time.After(time.Until(s.gateway.settleBy)):
		}
	}
}

// Lookup implements govern.Source. It asks nothing of the server.
func (g *Gateway) Lookup(name string) *govern.Tool {
	prefix, _, separated := strings.Cut(name, separator)
	s := g.servers[prefix]
	if s == nil || !separated {
		return nil
	}
	s.settle()
	found := s.state.Load()
	if t := found.tools[name]; t != nil {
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
	ctx, cancel := context.WithTimeout(context.Background(), connectPatience)
	defer cancel()
	tx := g.engine.Store().Begin(ctx)
	for _, server := range slices.Sorted(maps.Keys(g.servers)) {
		offered := g.servers[server].state.Load().tools
		for _, name := range slices.Sorted(maps.Keys(offered)) {
			if t := offered[name]; t.checkPin(tx) == nil {
				tools = append(tools, &t.Tool)
			}
		}
	}
	return tools
}
