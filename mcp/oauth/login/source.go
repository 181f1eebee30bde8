package login

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/bylaw/bylaw/internal/ledger/store"
)

const (
	// renewTimeout bounds the wait for another replica's renewal, and then this one's.
	renewTimeout = 3 * requestTimeout
	// retryPause keeps a token endpoint that fails from being asked at every call.
	retryPause = 2 * time.Second
	// refusedPause is how long a new token that its server refused is not replaced again.
	refusedPause = time.Minute
	// maxWaiters is ample, as each connection that waits asks again within a minute.
	maxWaiters = 64
	// earlierSecrets is how many replaced tokens are still masked, as a server may go on taking them.
	earlierSecrets = 6
)

// ErrNeeded means that only `upstreams login` can get a token that the server takes.
var ErrNeeded = errors.New("it needs a login")

// Source gives one server's connections their token.
type Source struct {
	keeper *Keeper
	target Target
	id     string
	// held is what was last read or renewed.
	held     atomic.Pointer[held]
	renewals singleflight.Group
	noted    atomic.Bool

	mu sync.Mutex // guards the rest
	// failed is the last renewal that failed, or a token that was refused when new.
	failed  failure
	waiters []func()
	// waitedOn is the stored login that the waiters could not use.
	waitedOn []byte
}

// held is a grant, or nil, and the stored data that it came from. If storing a
// renewal failed, the grant is newer than the data.
type held struct {
	data    []byte
	grant   *grant
	secrets []string
}

type failure struct {
	token string
	until time.Time
	err   error
}

// Source returns the one source of a target.
func (k *Keeper) Source(target Target) *Source {
	k.mu.Lock()
	defer k.mu.Unlock()
	if known := k.sources[target.Server]; known != nil && known.target == target {
		return known
	}
	source := &Source{keeper: k, target: target, id: grants.NamedID(target.Server)}
	source.held.Store(&held{})
	if k.sources == nil {
		k.sources = map[string]*Source{}
	}
	k.sources[target.Server] = source
	return source
}

func (s *Source) hold(data []byte, g *grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	secrets := s.Secrets()
	if g != nil {
		present := []string{g.AccessToken, g.RefreshToken, g.ClientSecret}
		earlier := slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return slices.Contains(present, secret) })
		secrets = append(present, earlier[:min(len(earlier), earlierSecrets)]...)
	}
	s.held.Store(&held{data: data, grant: g, secrets: secrets})
}

// Secrets returns all of the login that a server could echo.
func (s *Source) Secrets() []string { return s.held.Load().secrets }

// read returns the login, or nil if there is none for this URL and key.
func (s *Source) read(tx *store.Tx) (*grant, error) {
	item, err := grants.Cached(tx, s.id)
	if err != nil || item == nil {
		return nil, err
	}
	if last := s.held.Load(); bytes.Equal(last.data, item.Data) {
		return last.grant, nil
	}
	var g *grant
	if len(item.Data) > 0 {
		if err := s.keeper.unseal(item, &g); errors.Is(err, errOtherKey) {
			s.keeper.Log.Warn("a login was encrypted with another logins key", "server", s.target.Server)
		} else if err != nil {
			return nil, err
		}
	}
	if g != nil && g.URL != s.target.URL {
		g = nil
	}
	s.hold(item.Data, g)
	return g, nil
}

// readLatest is read with what other processes have stored by now.
func (s *Source) readLatest(ctx context.Context) (*grant, error) {
	tx, err := s.keeper.Engine.Store().View(ctx)
	if err != nil {
		return nil, err
	}
	return s.read(tx)
}

// Token returns the token to send, which is empty without a login.
func (s *Source) Token(ctx context.Context) (string, error) {
	g, err := s.read(s.keeper.Engine.Store().Begin(ctx))
	if g == nil {
		return "", s.logged(err)
	}
	s.note(ctx)
	if !g.due() {
		return g.AccessToken, nil
	}
	token, err := s.Replace(ctx, g.AccessToken)
	switch {
	case errors.Is(err, ErrNeeded):
		return "", nil
	case err != nil && time.Now().Before(g.ExpiresAt):
		return g.AccessToken, nil
	}
	return token, err
}

// Replace returns another token than one that is stale, which may be the empty one.
func (s *Source) Replace(ctx context.Context, stale string) (string, error) {
	s.note(ctx)
	outcome := s.renewals.DoChan(stale, func() (any, error) {
		s.mu.Lock()
		failed := s.failed
		s.mu.Unlock()
		// A refresh token that is spent must be stored, whatever becomes of the call.
		ctx, cancel := context.WithTimeout(context.Background(), renewTimeout)
		defer cancel()
		g, err := s.readLatest(ctx)
		switch {
		case err != nil:
			return "", s.logged(err)
		case g == nil:
			return "", ErrNeeded
		case g.AccessToken != stale && !g.due():
			return g.AccessToken, nil
		case failed.token == g.AccessToken && time.Now().Before(failed.until):
			return "", failed.err
		}
		renewed, err := s.renew(ctx, g.AccessToken)
		if err != nil {
			s.fail(g.AccessToken, retryPause, s.logged(err))
		}
		return renewed, err
	})
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case result := <-outcome:
		token, _ := result.Val.(string)
		return token, result.Err
	}
}

// renew spends the refresh token under a lock, unless another process has done so meanwhile.
func (s *Source) renew(ctx context.Context, stale string) (token string, err error) {
	err = s.keeper.locked(ctx, s.target.Server, func() error {
		g, err := s.readLatest(ctx)
		switch {
		case err != nil:
			return err
		case g == nil:
			return ErrNeeded
		case g.AccessToken != stale:
			token = g.AccessToken
			return nil
		}
		renewed, err := g.renew(ctx)
		if errors.Is(err, ErrNeeded) {
			ended := &sealed{ID: s.id, Server: s.target.Server}
			return errors.Join(err, s.keeper.put(ctx, gatewayAgent, "upstream_login_ended", &grants, ended))
		} else if err != nil {
			return err
		}
		token = renewed.AccessToken
		s.hold(s.held.Load().data, renewed)
		s.store(ctx, renewed)
		return nil
	})
	return token, err
}

// store keeps trying, as the stored refresh token is spent. If it fails, only this process has the login.
func (s *Source) store(ctx context.Context, renewed *grant) {
	item, err := s.keeper.seal(&grants, s.target.Server, renewed)
	for item != nil && ctx.Err() == nil {
		if err = s.keeper.put(ctx, gatewayAgent, "upstream_login_renew", &grants, item); err == nil {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(watchInterval):
		}
	}
	s.keeper.Log.Error("a renewed login could not be stored", "server", s.target.Server, "error", err)
}

// Refused notes that the server did not take a token that Replace had just returned.
func (s *Source) Refused(token string) { s.fail(token, refusedPause, ErrNeeded) }

func (s *Source) fail(token string, pause time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = failure{token, time.Now().Add(pause), err}
}

func (s *Source) logged(err error) error {
	if err != nil && !errors.Is(err, ErrNeeded) && !errors.Is(err, context.Canceled) {
		s.keeper.Log.Warn("an upstream server's login could not be read or renewed", "server", s.target.Server, "error", err)
	}
	return err
}

// note stores the target, once, for `upstreams login`.
func (s *Source) note(ctx context.Context) {
	if !s.noted.Load() {
		s.noted.Store(s.logged(s.keeper.noteTarget(ctx, gatewayAgent, s.target)) == nil)
	}
}

// OnLogin has wake called once there is a new login.
func (s *Source) OnLogin(wake func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiters) == 0 {
		s.waitedOn = s.held.Load().data
	}
	s.waiters = append(s.waiters[max(0, len(s.waiters)-maxWaiters):], wake)
}

func (s *Source) wakeIfLoggedIn(ctx context.Context) {
	s.mu.Lock()
	waiting := len(s.waiters) > 0
	s.mu.Unlock()
	if !waiting {
		return
	}
	if g, _ := s.readLatest(ctx); g == nil { // the next look may succeed
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.waitedOn, s.held.Load().data) {
		for _, wake := range s.waiters {
			wake()
		}
		s.waiters = nil
	}
}
