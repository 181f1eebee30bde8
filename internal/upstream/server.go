package upstream

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pollEvery is how soon a change is noticed that the server does not announce.
	pollEvery = 30 * time.Second
	// A server that is down is tried again after a pause that doubles from firstRetry,
	// or after demandedRetry if a call waits for it.
	firstRetry    = 250 * time.Millisecond
	demandedRetry = time.Second
	// listGap keeps a server that announces changes without end from being listed as often.
	listGap = 20 * time.Millisecond
	// connectPatience is how long a call waits for a server that is being connected or listed.
	connectPatience = 5 * time.Second
	shutdownGrace   = 2 * time.Second
)

// server keeps one upstream connected, and its tools current.
type server struct {
	Config
	gateway *Gateway

	state atomic.Pointer[state]
	// demands counts the times that the tools were asked to be listed afresh.
	demands atomic.Int64
	wake    chan struct{}
	// tried is closed once the first attempt to connect has ended.
	tried chan struct{}

	// The rest belongs to run.
	session *session
	// compared holds the digests that were last compared with the pins.
	compared map[string]string
	retiring sync.WaitGroup
}

// state is what was last found of a server. It is never changed, only replaced.
type state struct {
	// session is nil while the server is down, and problem then says why.
	session *session
	problem string
	// tools outlast a session, so that agents' lists stay as they are through a restart.
	tools   map[string]*tool
	leftOut []string
	// demands is how many had been made when this listing began.
	demands  int64
	replaced chan struct{}
}

func newServer(g *Gateway, config Config) *server {
	s := &server{Config: config, gateway: g, wake: make(chan struct{}, 1), tried: make(chan struct{})}
	s.state.Store(&state{problem: "it is still starting", demands: -1, replaced: make(chan struct{})})
	return s
}

// demand has the tools listed afresh, on a new session if need be. Calls wait for that.
func (s *server) demand() {
	s.demands.Add(1)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// current returns the server's state once all demands so far are met. It has no
// session if the server is down, or takes too long.
func (s *server) current(ctx context.Context) *state {
	found := s.state.Load()
	if found.session == nil {
		s.demand()
	}
	demands := s.demands.Load()
	if found.demands >= demands {
		return found
	}
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	for ; found.demands < demands; found = s.state.Load() {
		select {
		case <-found.replaced:
		case <-ctx.Done():
			if found.session != nil {
				return &state{problem: errTimedOut.reason}
			}
			return found
		}
	}
	return found
}

func (s *server) run(ctx context.Context) {
	defer s.shutDown()
	markTried := sync.OnceFunc(func() { close(s.tried) })
	for retry := firstRetry; ctx.Err() == nil; {
		began := time.Now()
		up := s.refresh(ctx)
		markTried()
		wait, gap := pollEvery, listGap
		var ended <-chan struct{}
		if up {
			ended = s.session.ended
		} else {
			wait, gap, retry = retry, min(retry, demandedRetry), min(2*retry, pollEvery)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
			if up {
				retry = firstRetry
			}
		case <-s.wake:
			sleep(ctx, gap-time.Since(began))
		case <-ended:
			s.drop(ctx, "its process ended ("+s.session.child.state.String()+")", s.state.Load().demands)
			// A server that keeps crashing once it is up is held back too.
			select {
			case <-ctx.Done():
			case <-time.After(retry):
			case <-s.wake:
				sleep(ctx, min(retry, demandedRetry)-time.Since(began))
			}
			retry = min(2*retry, pollEvery)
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
func (s *server) refresh(ctx context.Context) bool {
	demands, isNew := s.demands.Load(), s.session == nil
	if isNew {
		opened, err := connect(ctx, s.Config, s.gateway.timeout, s.demand)
		if err != nil {
			s.drop(ctx, err.Error(), demands)
			return false
		}
		s.session, demands = opened, s.demands.Load()
	}
	offers, leftOut, err := s.session.list(ctx, s.Name, s.gateway.timeout)
	switch {
	case err == nil:
		return s.adopt(ctx, offers, &state{session: s.session, leftOut: leftOut, demands: demands})
	case ctx.Err() != nil:
		return false
	case err.timedOut && s.session.busy():
		return false // a server that does one thing at a time is not dead
	case err.lost && !isNew:
		s.retire()
		return s.refresh(ctx)
	}
	s.drop(ctx, err.reason, demands)
	return false
}

// adopt serves a listing, once the pins have been compared with it.
func (s *server) adopt(ctx context.Context, offers []*offer, next *state) bool {
	if err := comparePins(ctx, s.gateway.engine, offers, s.compared); err != nil {
		s.publish(ctx, &state{problem: "its tools could not be compared with their pins", tools: s.state.Load().tools, demands: next.demands})
		return false
	}
	known := s.state.Load().tools
	next.tools, s.compared = map[string]*tool{}, map[string]string{}
	for _, o := range offers {
		t := known[o.name]
		if t == nil || t.digest != o.digest {
			t = newTool(s, o)
		}
		next.tools[o.name], s.compared[o.name] = t, o.digest
	}
	s.publish(ctx, next)
	return true
}

func (s *server) drop(ctx context.Context, problem string, demands int64) {
	s.publish(ctx, &state{problem: problem, tools: s.state.Load().tools, demands: demands})
	s.retire()
}

func (s *server) publish(ctx context.Context, next *state) {
	next.replaced = make(chan struct{})
	close(s.state.Swap(next).replaced)
	if ctx.Err() == nil {
		s.gateway.reportHealth(ctx)
	}
}

// retire closes the session once its calls have ended, or the gateway has.
func (s *server) retire() {
	old := s.session
	if s.session = nil; old == nil {
		return
	}
	s.retiring.Go(func() {
		idle := make(chan struct{})
		go func() {
			old.inUse.Lock() // for good
			close(idle)
		}()
		select {
		case <-idle:
		case <-s.gateway.stopping:
		}
		old.close()
	})
}

func (s *server) shutDown() {
	s.retire()
	s.retiring.Wait()
}

func (s *session) busy() bool {
	if !s.inUse.TryLock() {
		return true
	}
	s.inUse.Unlock()
	return false
}
