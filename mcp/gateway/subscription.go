package gateway

import (
	"context"
	"encoding/json/v2"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
)

// watchedResources are the resources that a session is subscribed to.
type watchedResources struct {
	mu    sync.Mutex
	byURI map[string]*watchedResource
}

type watchedResource struct {
	updates atomic.Int64
	// subscribers and stop are guarded by the watchedResources. stop ends the stream that carries the updates, if it has its own.
	subscribers int
	stop        context.CancelFunc
}

func (w *watchedResources) getLocked(uri string) *watchedResource {
	if w.byURI == nil {
		w.byURI = map[string]*watchedResource{}
	}
	if w.byURI[uri] == nil {
		w.byURI[uri] = &watchedResource{}
	}
	return w.byURI[uri]
}

// noteUpdate takes a server's notification, which may name a part of the resource.
func (w *watchedResources) noteUpdate(updated string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for uri, watched := range w.byURI {
		if updated == uri || strings.HasPrefix(updated, strings.TrimSuffix(uri, "/")+"/") {
			watched.updates.Add(1)
		}
	}
}

// subscribe asks the server for a resource's updates, which can come before its answer.
func (s *session) subscribe(ctx context.Context, id string, p params) (*transport.JSONRPCResponse, *linkError) {
	s.watched.mu.Lock()
	watched := s.watched.getLocked(p.URI)
	if s.version != "" && watched.stop == nil {
		var listening context.Context
		listening, watched.stop = context.WithCancel(s.lifetime)
		go s.listen(listening, protocol.SubscriptionFilter{ResourceSubscriptions: []string{p.URI}})
	}
	s.watched.mu.Unlock()
	if s.version != "" {
		return &transport.JSONRPCResponse{Result: []byte(`{}`)}, nil
	}
	response, err := s.send(ctx, id, protocol.MethodResourcesSubscribe, p, nil)
	if err != nil || response.Error != nil {
		s.release(p.URI, 0)
	}
	return response, err
}

// listen keeps a stream of notifications open until ctx ends, as revision 2026-07-28 has them.
func (s *session) listen(ctx context.Context, filter protocol.SubscriptionFilter) {
	for pause := onDemandRetry; ctx.Err() == nil; pause = min(2*pause, pollInterval) {
		_, _ = s.send(ctx, s.nextID(), protocol.MethodSubscriptionsListen, params{Notifications: &filter}, nil) // however it ends, it is opened again
		sleep(ctx, pause)
	}
}

// release counts subscribers off, and reports whether the resource has none left.
func (s *session) release(uri string, subscribers int) bool {
	s.watched.mu.Lock()
	defer s.watched.mu.Unlock()
	watched := s.watched.getLocked(uri)
	watched.subscribers -= subscribers
	if watched.subscribers > 0 {
		return false
	}
	delete(s.watched.byURI, uri)
	if watched.stop != nil {
		watched.stop()
	}
	return true
}

// Subscription is one client's interest in a resource. One goroutine at a time may use it.
type Subscription struct {
	action     *tool
	uri        string
	connection *connection
	session    *session
	watched    *watchedResource
	seen       int64
}

// Subscription returns what a caller has subscribed to with a request that succeeded. It is nil if that session has ended.
func (g *Gateway) Subscription(c *govern.Call, request Request) *Subscription {
	var arguments resourceArguments
	s := g.serverOf(request.Action)
	if s == nil || json.Unmarshal(request.Arguments, &arguments) != nil {
		return nil
	}
	sub := &Subscription{action: s.action(subscribeAction), uri: arguments.URI, connection: s.find(callerOf(c))}
	if sub.connection != nil {
		sub.session = sub.connection.state.Load().open
	}
	if sub.session == nil || sub.action == nil {
		return nil
	}
	sub.session.watched.mu.Lock()
	defer sub.session.watched.mu.Unlock()
	if sub.watched = sub.session.watched.byURI[sub.uri]; sub.watched == nil {
		return nil
	}
	if sub.watched.subscribers > 0 {
		sub.seen = sub.watched.updates.Load()
	}
	sub.watched.subscribers++
	return sub
}

// Updated reports whether the resource has changed since the last time. It keeps the session from going idle.
func (sub *Subscription) Updated() bool {
	sub.action.server.touch(sub.connection)
	before := sub.seen
	sub.seen = sub.watched.updates.Load()
	return sub.seen != before
}

// Lost reports whether the session has ended, so that the resource must be subscribed to again.
func (sub *Subscription) Lost() bool { return sub.session.lifetime.Err() != nil }

// IsPermitted reports whether the caller may still subscribe on that server.
func (sub *Subscription) IsPermitted(c *govern.Call) bool { return usable(c, sub.action) }

// Close ends the subscription, and the server's with the last one.
func (sub *Subscription) Close() {
	if s := sub.session; s.release(sub.uri, 1) && s.version == "" && !sub.Lost() {
		s.tell(s.lifetime, protocol.MethodResourcesUnsubscribe, params{URI: sub.uri})
	}
}
