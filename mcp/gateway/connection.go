package gateway

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pollInterval is how soon a change is noticed that the server does not announce.
	pollInterval = 30 * time.Second
	// A server that is down is tried again after a pause that doubles from firstRetry,
	// or after onDemandRetry if a call waits for it.
	firstRetry    = 250 * time.Millisecond
	onDemandRetry = time.Second
	// minListInterval keeps a server that announces changes without end from being listed as often.
	minListInterval = 20 * time.Millisecond
	// connectWait is how long a call waits for a server that is being connected or listed.
	connectWait = 5 * time.Second
	// listRetries is how often a failed listing is tried again before a session with a caller's state is given up.
	listRetries   = 5
	shutdownGrace = 2 * time.Second
)

const stillStarting = "it is still starting"

// connection keeps one session of a server open, and its tools current.
type connection struct {
	server *server
	// end closes the connection once its calls have ended, and ended is closed after that.
	end   context.CancelFunc
	ended chan struct{}
	// startDeadline is when calls stop waiting for the first session.
	startDeadline time.Time

	// owner and usedAt are guarded by the server's lock. owner is zero until a caller takes the connection.
	owner  caller
	usedAt time.Time

	state atomic.Pointer[state]
	// refreshRequests counts the requests to list the tools again.
	refreshRequests atomic.Int64
	wake            chan struct{}

	// Only run's goroutine uses the rest.
	session *session
	// failures counts the listings that have failed in a row.
	failures int
	// compared holds the digests that were last compared with the pins.
	compared map[string]string
	retiring sync.WaitGroup
}

// state is what was last found through a connection. It is never changed, only replaced.
type state struct {
	// session is nil while the server is down, and problem then says why.
	session *session
	problem string
	// open is the session that holds the caller's state, even while it takes no calls.
	open *session
	// tools outlast a session, so that agents' lists stay as they are through a restart.
	tools   map[string]*tool
	leftOut []string
	// refreshRequests is how many had been made when this listing began.
	refreshRequests int64
	replaced        chan struct{}
}

// newConnection returns a connection that starts with these tools already compared with their pins.
func newConnection(s *server, known map[string]*tool) *connection {
	conn := &connection{server: s, wake: make(chan struct{}, 1), ended: make(chan struct{}), compared: map[string]string{}}
	for name, t := range known {
		conn.compared[name] = t.digest
	}
	conn.state.Store(&state{problem: stillStarting, tools: known, refreshRequests: -1, replaced: make(chan struct{})})
	return conn
}

// demand has the tools listed afresh, on a new session if need be. Calls wait for that.
func (conn *connection) demand() {
	conn.refreshRequests.Add(1)
	select {
	case conn.wake <- struct{}{}:
	default:
	}
}

// current returns the server's state once all refresh requests so far are met. It has no
// session if the server is down, or takes too long.
func (conn *connection) current(ctx context.Context) *state {
	found := conn.state.Load()
	if found.session == nil {
		conn.demand()
	}
	refreshRequests := conn.refreshRequests.Load()
	if found.refreshRequests >= refreshRequests {
		return found
	}
	patience := connectWait
	if found.refreshRequests < 0 {
		patience = max(patience, time.Until(conn.startDeadline))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; found.refreshRequests < refreshRequests; found = conn.state.Load() {
		select {
		case <-found.replaced:
		case <-conn.ended:
			return &state{problem: errNotSent.reason}
		case <-ctx.Done():
			if found.session != nil {
				return &state{problem: errTimedOut.reason}
			}
			return found
		}
	}
	return found
}

func (conn *connection) run(ctx context.Context) {
	defer conn.shutDown()
	for retry := firstRetry; ctx.Err() == nil; {
		began := time.Now()
		up := conn.refresh(ctx)
		conn.server.markTried()
		wait, gap := pollInterval, minListInterval
		var ended <-chan struct{}
		if up {
			ended = conn.session.ended
		} else {
			wait, gap, retry = retry, min(retry, onDemandRetry), min(2*retry, pollInterval)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
			if up {
				retry = firstRetry
			}
		case <-conn.wake:
			sleep(ctx, gap-time.Since(began))
		case <-ended:
			conn.drop(ctx, "its process ended ("+conn.session.child.state.String()+")", conn.state.Load().refreshRequests)
			// A server that keeps crashing once it is up is held back too.
			select {
			case <-ctx.Done():
			case <-time.After(retry):
			case <-conn.wake:
				sleep(ctx, min(retry, onDemandRetry)-time.Since(began))
			}
			retry = min(2*retry, pollInterval)
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// refresh lists the tools, connecting first if need be, and reports whether the server is up.
func (conn *connection) refresh(ctx context.Context) bool {
	refreshRequests, isNew := conn.refreshRequests.Load(), conn.session == nil
	timeout := conn.server.callTimeout(conn.server.gateway.timeout)
	if isNew {
		timeout = conn.server.startTimeout(conn.server.gateway.timeout)
		opened, err := connect(ctx, conn.server.WithLogins(conn.server.gateway.Logins), conn.server.gateway.timeout, conn.demand)
		if err != nil {
			conn.drop(ctx, err.Error(), refreshRequests)
			return false
		}
		conn.session, refreshRequests = opened, conn.refreshRequests.Load()
	}
	listedTools, leftOut, err := conn.session.list(ctx, conn.server.Config, timeout)
	switch {
	case err == nil:
		conn.failures = 0
		return conn.adopt(ctx, listedTools, &state{session: conn.session, leftOut: leftOut, refreshRequests: refreshRequests}, isNew)
	case ctx.Err() != nil:
		return false
	case err.timedOut && conn.session.calls.Load() > 0:
		// A server that does one thing at a time is not dead. New calls wait, so that the next listing tells.
		conn.demand()
		return false
	case err.lost && !isNew:
		conn.retire()
		return conn.refresh(ctx)
	case !err.timedOut && conn.session.used.Load() && conn.failures < listRetries:
		conn.failures++
		conn.publish(ctx, &state{problem: err.reason, tools: conn.state.Load().tools, refreshRequests: refreshRequests})
		return false
	}
	conn.drop(ctx, err.reason, refreshRequests)
	return false
}

// adopt serves a listing, once the pins have been compared with it.
func (conn *connection) adopt(ctx context.Context, listedTools []*offer, next *state, isNew bool) bool {
	known := conn.state.Load().tools
	failed := &state{problem: "its tools could not be compared with their pins", tools: known, refreshRequests: next.refreshRequests}
	if conn.server.asPinned(ctx, listedTools) != nil {
		conn.publish(ctx, failed)
		return false
	}
	next.tools = map[string]*tool{}
	listed := make([]*tool, len(listedTools))
	for i, o := range listedTools {
		t := known[o.name]
		if t == nil || t.version.Definition != o.digest {
			t = newTool(conn.server, o)
		}
		next.tools[o.name], listed[i] = t, t
	}
	result, err := conn.server.comparePins(ctx, listed, conn.compared, isNew)
	switch {
	case err != nil:
		conn.publish(ctx, failed)
		return false
	case result.outdated:
		conn.retire()
		return conn.refresh(ctx)
	case !result.deferred:
		clear(conn.compared)
		for _, t := range listed {
			conn.compared[t.Name] = t.digest
		}
	}
	conn.publish(ctx, next)
	return true
}

func (conn *connection) drop(ctx context.Context, problem string, refreshRequests int64) {
	conn.retire()
	conn.publish(ctx, &state{problem: problem, tools: conn.state.Load().tools, refreshRequests: refreshRequests})
}

func (conn *connection) publish(ctx context.Context, next *state) {
	next.replaced, next.open = make(chan struct{}), conn.session
	if next.session != nil {
		conn.server.stateless.Store(next.session.stateless)
		if resources := next.session.resources.Load(); !next.session.used.Load() || !conn.server.isolatesCallers() {
			conn.server.resources.Store(resources)
		}
	}
	last := conn.state.Swap(next)
	conn.server.mergeTools()
	conn.server.gateway.changes.Add(1)
	close(last.replaced)
	if ctx.Err() == nil {
		conn.server.gateway.reportHealth(ctx)
	}
}

// retire closes the session once its calls have ended, or the gateway has.
func (conn *connection) retire() {
	old := conn.session
	conn.session = nil
	if old == nil {
		return
	}
	conn.retiring.Go(func() {
		idle := make(chan struct{})
		go func() {
			old.inUse.Lock() // never unlocked, so that no new call starts
			close(idle)
		}()
		select {
		case <-idle:
		case <-conn.server.gateway.stopping:
		}
		old.close()
	})
}

func (conn *connection) shutDown() {
	conn.retire()
	conn.retiring.Wait()
	close(conn.ended)
}
