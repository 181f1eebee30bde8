package gateway

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"time"
)

// reloadInterval is how often the config files are looked at. Polling also sees a
// file that is replaced, or that is behind a link as Kubernetes mounts it.
const reloadInterval = 500 * time.Millisecond

// version tells whether any of the files has changed, without reading them.
func (f Files) version() (version string) {
	for _, path := range f.paths() {
		if info, err := os.Stat(path); err == nil {
			version += fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return version
}

// watch serves what the files say until ctx ends. While they cannot be read, the servers stay as they are.
func (g *Gateway) watch(ctx context.Context) {
	// The files may have changed since they were first read, so the first look counts as a change.
	loaded := "unknown"
	for ticks := time.Tick(reloadInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		version := g.Files.version()
		if version == loaded {
			continue
		}
		loaded = version
		configs, err := g.Files.Load()
		if err == nil {
			g.configFault.Store(nil)
			g.reconfigure(ctx, configs)
		} else {
			g.configFault.Store(new(err.Error()))
		}
		g.reportHealth(ctx)
	}
}

// reconfigure starts the servers that are new, replaces those whose entry has changed and stops those that are gone.
// Calls under way run to their end.
func (g *Gateway) reconfigure(ctx context.Context, configs []Config) {
	before, after := g.all(), map[string]*server{}
	for _, config := range configs {
		old := before[config.Name]
		if old != nil && reflect.DeepEqual(old.Config, config) {
			after[config.Name] = old
			continue
		}
		g.log.Info("an upstream server is new or has changed in the config", "server", config.Name)
		after[config.Name] = newServer(g, config)
		g.start(ctx, after[config.Name], old)
	}
	g.servers.Store(&after)
	g.changes.Add(1)
	for name, old := range before {
		if after[name] != old {
			old.stop()
		}
	}
}

// start runs a server, once the one that it replaces has had time to end: some run only one at a time.
func (g *Gateway) start(ctx context.Context, s, replaced *server) {
	ctx, s.stop = context.WithCancel(ctx)
	g.running.Go(func() {
		defer close(s.stopped)
		if replaced != nil {
			select {
			case <-replaced.stopped:
			case <-time.After(shutdownGrace):
			}
		}
		s.run(ctx)
	})
}
