package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Limits bound callers' sessions, for each server in each process.
type Limits struct {
	// Idle is how long a session outlasts its last call, unless a proposal keeps it.
	Idle time.Duration
	// PerSeat counts a seat's sub-agents too.
	PerSeat, Total int
}

// DefaultLimits suit servers that cost a process each.
var DefaultLimits = Limits{Idle: 30 * time.Minute, PerSeat: 8, Total: 64}

// caller is who has a session to itself.
type caller struct {
	agent authority.Agent
	// replaces is set for a session that only runs the proposals of this lost one.
	replaces string
}

// callerOf says whose session a call belongs in: each seat's, and each sub-agent's, is its own.
func callerOf(c *govern.Call) caller { return caller{agent: c.Caller()} }

// The kinds of session that a call runs in.
const (
	ownSession       = "own"
	freshSession     = "fresh"
	sharedSession    = "shared"
	statelessSession = "stateless"
)

// route is where a call is to be sent. Its state has a session.
type route struct {
	*state
	connection *connection
	caller     caller
	kind       string
}

// isolatesCallers reports whether each caller has a session of its own.
func (s *server) isolatesCallers() bool { return !s.Shared && !s.stateless.Load() }

// routeCall returns where to send a permitted call.
func (s *server) routeCall(c *govern.Call) (*route, error) {
	if c.Approval != nil {
		return s.routeApproved(c)
	}
	who := callerOf(c)
	if conn := s.find(who); conn != nil {
		if found := conn.state.Load(); found.session != nil && found.refreshRequests >= conn.refreshRequests.Load() {
			if r := s.routeThrough(conn, found, who); r != nil {
				return r, nil
			}
		}
	}
	return govern.Once(c, "upstream", func(ctx context.Context) (*route, error) { return s.route(ctx, who, false) })
}

// route waits for the caller's session, and starts it if need be. relist has its tools listed once more.
func (s *server) route(ctx context.Context, who caller, relist bool) (*route, error) {
	for {
		conn, err := s.acquire(ctx, who)
		if err != nil {
			return nil, err
		}
		if relist {
			conn.demand()
		}
		found := conn.current(ctx)
		if found.session == nil || ctx.Err() != nil {
			return nil, s.down(found)
		}
		if r := s.routeThrough(conn, found, who); r != nil {
			return r, nil
		}
	}
}

// routeThrough returns nil if the session is not the caller's, as when a server has only now begun to keep sessions.
func (s *server) routeThrough(conn *connection, found *state, who caller) *route {
	r := &route{state: found, connection: conn, caller: who, kind: ownSession}
	switch {
	case s.Shared:
		r.kind = sharedSession
	case found.session.stateless:
		r.kind = statelessSession
	default:
		s.stateless.Store(false)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.owned[who] != conn {
			return nil
		}
	}
	return r
}

// find returns the caller's connection, or nil if it has none.
func (s *server) find(who caller) *connection {
	if !s.isolatesCallers() {
		return s.lead.Load()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	conn := s.owned[who]
	if conn != nil {
		conn.usedAt = time.Now()
	}
	return conn
}

func (s *server) touch(conn *connection) {
	if s.isolatesCallers() {
		s.mu.Lock()
		defer s.mu.Unlock()
		conn.usedAt = time.Now()
	}
}

// acquire is find, but gives a caller that has no connection one.
func (s *server) acquire(ctx context.Context, who caller) (*connection, error) {
	if conn := s.find(who); conn != nil {
		return conn, nil
	}
	conn, refusal := s.admit(who)
	if conn != nil {
		return conn, nil
	}
	// Sub-agents do not say when they are done, so a seat at a limit gives up the one that has waited longest.
	isSpare := func(conn *connection) bool {
		return conn.owner.agent.Name == who.agent.Name && (conn.owner.agent.Delegation != "" || conn.owner.replaces != "")
	}
	for _, spare := range s.candidates(isSpare) {
		if s.endUnlessNeeded(ctx, spare) {
			conn, refusal = s.admit(who)
			if conn != nil {
				return conn, nil
			}
		}
	}
	return nil, refusal
}

// admit gives the caller a connection, if the limits allow.
func (s *server) admit(who caller) (*connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ofSeat, limits := 0, s.gateway.Limits
	for owner := range s.owned {
		if owner.agent.Name == who.agent.Name {
			ofSeat++
		}
	}
	const hint = "Nothing was sent. A session ends when it is idle and no proposal keeps it, so call again later."
	conn := s.lead.Load()
	switch {
	case s.owned[who] != nil:
		return s.owned[who], nil
	case !s.running:
		return nil, s.down(&state{problem: "bylaw is starting or stopping"})
	case ofSeat >= limits.PerSeat:
		return nil, govern.Refuse(govern.Busy, "%s and its sub-agents have %d sessions of the upstream server %s, which is all that UPSTREAM_SESSIONS_PER_SEAT allows",
			who.agent.Name, ofSeat, s.Name).WithHint(hint)
	case len(s.owned) >= limits.Total:
		return nil, govern.Refuse(govern.Busy, "the upstream server %s has %d sessions, which is all that UPSTREAM_SESSIONS allows", s.Name, len(s.owned)).WithHint(hint)
	case conn.owner != (caller{}):
		conn = s.openLocked(nil)
	}
	conn.owner, conn.usedAt, s.owned[who] = who, time.Now(), conn
	return conn, nil
}

// candidate is a caller's connection, and when it had last been used.
type candidate struct {
	connection *connection
	owner      caller
	usedAt     time.Time
}

// candidates returns the owned connections that match, the least recently used first.
func (s *server) candidates(match func(*connection) bool) (found []candidate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner, conn := range s.owned {
		if match(conn) {
			found = append(found, candidate{conn, owner, conn.usedAt})
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return a.usedAt.Compare(b.usedAt) })
	return found
}

func (s *server) endIdle(ctx context.Context) {
	for _, idle := range s.candidates(func(conn *connection) bool { return time.Since(conn.usedAt) >= s.gateway.Limits.Idle }) {
		if !s.endUnlessNeeded(ctx, idle) {
			s.touch(idle.connection)
		}
	}
}

// endUnlessNeeded ends a connection, unless a call or a proposal needs it.
func (s *server) endUnlessNeeded(ctx context.Context, c candidate) bool {
	conn, found := c.connection, c.connection.state.Load()
	if isStarting := found.refreshRequests < 0; isStarting {
		return false
	}
	if session := found.open; session != nil && session.used.Load() {
		if kept, err := s.isNeededByProposal(ctx, c.owner, session); kept || err != nil || session.calls.Load() > 0 {
			return false
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running || s.owned[c.owner] != conn || !conn.usedAt.Equal(c.usedAt) {
		return false
	}
	delete(s.owned, c.owner)
	conn.end()
	if s.lead.Load() == conn {
		s.lead.Store(s.openLocked(conn))
	}
	return true
}

// usedSessions returns the callers' sessions that have had a call, by id.
func (s *server) usedSessions() map[string]candidate {
	used := map[string]candidate{}
	for _, c := range s.candidates(func(*connection) bool { return true }) {
		if session := c.connection.state.Load().open; session != nil && session.used.Load() && !session.stateless {
			used[session.id] = c
		}
	}
	return used
}
