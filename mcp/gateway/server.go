package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// maxStartWait keeps the wait for a caller's own process within the time of a decision.
const maxStartWait = time.Minute

// server is one entry of the config, with a connection for each of its callers.
type server struct {
	Config
	gateway  *Gateway
	identity *Identity
	// folders are the config's roots.
	folders []string

	// lead is always open, so that the tools are known with no caller. The first
	// caller takes it, so one caller needs one process.
	lead atomic.Pointer[connection]
	// stateless is set if the server gave its latest connection no session.
	stateless     atomic.Bool
	hasAskedRoots atomic.Bool
	// tools holds the latest version of each tool that any connection offers.
	tools atomic.Pointer[map[string]*tool]
	// resources are those that any caller would find.
	resources atomic.Pointer[resourceList]
	versions  atomic.Int64
	changes   *rate.Limiter
	// tried is closed once the first attempt to connect has ended.
	tried     chan struct{}
	markTried func()
	// startupDeadline ends the wait for that.
	startupDeadline time.Time
	// stop ends the server, and stopped is closed after that. Only the gateway's Run and watch use stop.
	stop    context.CancelFunc
	stopped chan struct{}

	mu sync.Mutex // guards the rest
	// running is false before run, and once it is ending.
	running     bool
	owned       map[caller]*connection
	connections sync.WaitGroup
}

func newServer(g *Gateway, config Config) *server {
	s := &server{Config: config, gateway: g, identity: config.identity(), tried: make(chan struct{}), stopped: make(chan struct{}), owned: map[caller]*connection{}}
	s.folders, s.startupDeadline = config.roots(), time.Now().Add(startupWait)
	s.changes = newChangeLimit()
	s.markTried = sync.OnceFunc(func() { close(s.tried) })
	s.lead.Store(newConnection(s, nil))
	s.tools.Store(&map[string]*tool{})
	return s
}

// run keeps the server connected until ctx ends.
func (s *server) run(ctx context.Context) {
	s.mu.Lock()
	s.running = true
	s.startLocked(s.lead.Load(), nil)
	s.mu.Unlock()

	<-ctx.Done()
	s.mu.Lock()
	s.running = false
	for _, conn := range s.allLocked() {
		conn.end()
	}
	s.mu.Unlock()
	s.connections.Wait()
}

// startLocked runs a connection, once the one that it follows has ended: some servers run only one at a time.
func (s *server) startLocked(conn, follows *connection) {
	ctx, end := context.WithCancel(context.Background())
	conn.end = end
	s.connections.Go(func() {
		if follows != nil {
			<-follows.ended
		}
		conn.run(ctx)
	})
}

// openLocked starts a further connection.
func (s *server) openLocked(follows *connection) *connection {
	conn := newConnection(s, s.lead.Load().state.Load().tools)
	conn.startDeadline = time.Now().Add(min(s.startTimeout(s.gateway.timeout), maxStartWait))
	s.startLocked(conn, follows)
	return conn
}

func (s *server) allLocked() []*connection {
	all := slices.Collect(maps.Values(s.owned))
	if lead := s.lead.Load(); lead.owner == (caller{}) {
		all = append(all, lead)
	}
	return all
}

func (s *server) offered() map[string]*tool { return *s.tools.Load() }

// mergeTools merges the connections' lists, as a server may add a tool to one session only.
func (s *server) mergeTools() {
	s.mu.Lock()
	defer s.mu.Unlock()
	tools := map[string]*tool{}
	for _, conn := range s.allLocked() {
		for name, t := range conn.state.Load().tools {
			if tools[name] == nil || t.order > tools[name].order {
				tools[name] = t
			}
		}
	}
	s.tools.Store(&tools)
}
