package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// Health is how a server stood when a process last saw it change.
type Health struct {
	// Server is empty for a fault of the config file.
	Server    string `json:"server"`
	Connected bool   `json:"connected"`
	Tools     int    `json:"tools"`
	// Problem says why the server is down, or which of its tools and settings are left out.
	Problem string `json:"problem,omitzero"`
}

func (h Health) String() string {
	if h.Server == "" {
		return "the config cannot be read, so its servers stay as they were: " + h.Problem
	}
	if !h.Connected {
		return h.Server + " is not connected: " + h.Problem
	}
	return strings.TrimSuffix(fmt.Sprintf("%s is connected; tools: %d; %s", h.Server, h.Tools, h.Problem), "; ")
}

// shownLeftOut bounds the tools that a Problem names.
const shownLeftOut = 5

// healthReport is in the database, as `status` is another process.
type healthReport struct {
	Servers []Health `json:"servers"`
}

const healthID = "00000000-0000-8000-8000-757073747201"

var healthReports = store.Table[healthReport]{
	Kind: "upstream_health", Unlisted: true,
	Index: func(*healthReport) store.Meta { return store.Meta{ID: healthID} },
}

// ReadHealth returns how the servers stand.
func ReadHealth(c *govern.Call) ([]Health, error) {
	report, err := healthReports.Find(c.Tx, healthID)
	if report == nil {
		return nil, err
	}
	return report.Servers, nil
}

// Health returns how the servers stand for this process.
func (g *Gateway) Health() []Health {
	all, servers := []Health{}, g.all()
	if fault := g.configFault.Load(); fault != nil {
		all = append(all, Health{Problem: *fault})
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		found := servers[name].lead.Load().state.Load()
		health := Health{Server: name, Connected: found.session != nil, Problem: found.problem}
		for action := range found.tools {
			if IsTool(action) {
				health.Tools++
			}
		}
		if health.Connected {
			health.Problem = strings.Join(slices.Concat(servers[name].Notes, found.leftOut[:min(len(found.leftOut), shownLeftOut)]), "; ")
		}
		all = append(all, health)
	}
	return all
}

// reportHealth logs and stores what has changed since it last did.
func (g *Gateway) reportHealth(ctx context.Context) {
	g.healthMu.Lock()
	defer g.healthMu.Unlock()
	now := g.Health()
	if g.health != nil && slices.Equal(now, g.health) {
		return
	}
	// A list that keeps changing must not fill the ledger. The next listing reports again.
	if slices.EqualFunc(now, g.health, func(a, b Health) bool { return a == b || a.Server == b.Server && a.Connected && b.Connected }) && !g.listChanges.Allow() {
		return
	}
	for _, is := range now {
		switch {
		case g.health == nil || is.Connected || is.Problem == stillStarting || slices.Contains(g.health, is):
		case is.Server == "":
			g.log.Warn("the upstream config cannot be read, so its servers stay as they were", "problem", is.Problem)
		default:
			g.log.Warn("an upstream server is not connected; `bylaw upstreams FILE` shows what it prints", "server", is.Server, "problem", is.Problem)
		}
	}
	answer := g.engine.Do(ctx, gatewayAgent, "upstream_health", func(c *govern.Call) error {
		stored, err := ReadHealth(c)
		if err != nil || slices.Equal(stored, now) {
			return err
		}
		return healthReports.Put(c.Tx, &healthReport{Servers: now})
	})
	if answer.Err() == nil {
		g.health = now
	}
}
