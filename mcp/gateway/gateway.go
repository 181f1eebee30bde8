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
	"sync/atomic"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/mcp/oauth/login"
)

const (
	// startupWait is how long after the start anyone waits for servers to connect.
	startupWait      = 10 * time.Second
	maintainInterval = 500 * time.Millisecond
)

// Gateway is the govern.Source of all upstream tools.
type Gateway struct {
	// Limits, Files and Private may be changed before Run.
	Limits Limits
	// Files, if it names any, is followed while the gateway runs.
	Files Files
	// Private are the files and folders that no call to a server on this machine may name.
	Private []string
	// Logins, if set before Run, has the tokens of remote servers.
	Logins *login.Keeper

	engine  *govern.Engine
	log     *slog.Logger
	timeout time.Duration
	// servers is never changed, only replaced. running has each until it has ended.
	servers atomic.Pointer[map[string]*server]
	running sync.WaitGroup
	// configFault says why Files cannot be read now.
	configFault atomic.Pointer[string]
	locks       sessionLocks
	// stopping is closed when calls under way have had their time to end.
	stopping chan struct{}

	listChanges *rate.Limiter
	changes     atomic.Int64

	healthMu sync.Mutex
	health   []Health // as last stored
}

// New returns a gateway that connects once it is run.
func New(engine *govern.Engine, configs []Config, timeout time.Duration, log *slog.Logger) *Gateway {
	g := &Gateway{
		Limits: DefaultLimits, engine: engine, log: log, timeout: timeout, listChanges: newChangeLimit(), stopping: make(chan struct{}),
	}
	g.locks.gateway = g
	servers := map[string]*server{}
	for _, config := range configs {
		servers[config.Name] = newServer(g, config)
	}
	g.servers.Store(&servers)
	return g
}

// all returns the servers of the present config, by name.
func (g *Gateway) all() map[string]*server { return *g.servers.Load() }

// Run keeps the servers connected until ctx ends, and then stops those that it started.
func (g *Gateway) Run(ctx context.Context) error {
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, func() { close(g.stopping) }) })
	g.reportHealth(ctx)
	for _, s := range g.all() {
		g.start(ctx, s, nil)
	}
	if len(g.Files.paths()) > 0 {
		g.running.Go(func() { g.watch(ctx) })
	}
	g.maintain(ctx)
	g.running.Wait()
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
		for _, s := range g.all() {
			s.endIdle(ctx)
		}
		if g.locks.sync(ctx) > 0 {
			g.runHandedOver(ctx, &taken)
		}
	}
}

// Settle waits, in its first seconds only, until each server has connected or failed to.
func (g *Gateway) Settle() {
	for _, s := range g.all() {
		s.settle()
	}
}

func (s *server) settle() {
	select {
	case <-s.tried:
	default:
		select {
		case <-s.tried:
		case <-time.After(time.Until(s.startupDeadline)):
		}
	}
}

// serverOf returns nil unless the name is that of a configured server's tool.
func (g *Gateway) serverOf(tool string) *server {
	if prefix, _, separated := strings.Cut(tool, separator); separated {
		return g.all()[prefix]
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
	if t := s.offered()[name]; t != nil && t.definition.Method != protocol.MethodInitialize {
		return &t.Tool
	}
	if len(name) > longestToolName || unacceptable.MatchString(name) && !otherAction.MatchString(name) {
		return nil
	}
	return s.unlisted(name)
}

// Tools implements govern.Source. It leaves out those that are withheld, and the actions that are no tools.
func (g *Gateway) Tools() (tools []*govern.Tool) {
	if len(g.all()) == 0 {
		return nil
	}
	g.Settle()
	ctx, cancel := context.WithTimeout(context.Background(), connectWait)
	defer cancel()
	tx := g.engine.Store().Begin(ctx)
	servers := g.all()
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		offered := servers[server].offered()
		for _, name := range slices.Sorted(maps.Keys(offered)) {
			if _, err := offered[name].checkPin(tx); err == nil && IsTool(name) {
				tools = append(tools, &offered[name].Tool)
			}
		}
	}
	return tools
}
