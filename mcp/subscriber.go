package mcp

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/wire"
)

const (
	// maxSubscriptions bounds those of one client.
	maxSubscriptions = 1000
	// maxSubscribers bounds the clients of one caller that can have any, as each names itself.
	maxSubscribers = 1000
	// subscriberLife is how long subscriptions outlast their client's stream.
	subscriberLife = 10 * time.Minute
	// resubscribePause is how long a subscription that could not be made waits for its next try.
	resubscribePause = 30 * time.Second
)

// subscribers are this process's clients of revisions before 2026-07-28, which subscribe apart from their stream.
type subscribers struct {
	mu sync.Mutex
	// byCaller holds each caller's, by session id.
	byCaller map[string]map[string]*subscriber
	// streams counts each caller's, of any revision.
	streams map[string]int
}

// subscriber is one client's subscriptions to resources.
type subscriber struct {
	// expiry is nil for one that ends with its stream.
	expiry *time.Timer
	// isSurplus is set for a client beyond maxSubscribers.
	isSurplus bool

	mu    sync.Mutex
	byURI map[string]*subscription
}

type subscription struct {
	request gateway.Request
	// active is nil until the server has the subscription, which is then tried again at retryAt.
	active  *gateway.Subscription
	retryAt time.Time
}

func (all *subscribers) of(view *govern.Call, r *http.Request) *subscriber {
	caller, session := view.Caller().URN(), canon.Hash([]byte(r.Header.Get(wire.SessionHeader)))
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byCaller[caller] == nil {
		all.byCaller[caller] = map[string]*subscriber{}
	}
	found := all.byCaller[caller][session]
	if found == nil && len(all.byCaller[caller]) >= maxSubscribers {
		return &subscriber{isSurplus: true}
	}
	if found == nil {
		found = &subscriber{}
		found.expiry = time.AfterFunc(subscriberLife, func() {
			all.forget(caller, session, found)
			found.clear()
		})
		all.byCaller[caller][session] = found
	}
	found.expiry.Reset(subscriberLife)
	return found
}

func (all *subscribers) forget(caller, session string, expired *subscriber) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byCaller[caller][session] == expired {
		delete(all.byCaller[caller], session)
	}
	if len(all.byCaller[caller]) == 0 {
		delete(all.byCaller, caller)
	}
}

func (all *subscribers) admitStream(v *viewer) (leave func(), isAdmitted bool) {
	var caller string
	if v.call != nil {
		caller = v.call.Caller().URN()
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.streams[caller] >= maxStreams {
		return nil, false
	}
	all.streams[caller]++
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.streams[caller]--
		if all.streams[caller] == 0 {
			delete(all.streams, caller)
		}
	}, true
}

func (sub *subscription) close() {
	if sub != nil && sub.active != nil {
		sub.active.Close()
		sub.active = nil
	}
}

func (s *subscriber) isFull() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isSurplus || len(s.byURI) >= maxSubscriptions
}

func (s *subscriber) put(uri string, sub *subscription) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byURI == nil {
		s.byURI = map[string]*subscription{}
	}
	s.byURI[uri].close()
	s.byURI[uri] = sub
}

func (s *subscriber) removeWhere(matches func(uri string, sub *subscription) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byURI, func(uri string, sub *subscription) bool {
		isRemoved := matches(uri, sub)
		if isRemoved {
			sub.close()
		}
		return isRemoved
	})
}

func (s *subscriber) remove(uri string) {
	s.removeWhere(func(other string, _ *subscription) bool { return other == uri })
}

func (s *subscriber) clear() { s.removeWhere(func(string, *subscription) bool { return true }) }

func (s *subscriber) dropForbidden(view *govern.Call) {
	s.removeWhere(func(_ string, sub *subscription) bool { return sub.active != nil && !sub.active.IsPermitted(view) })
}

// subscribe answers resources/subscribe.
func (s *Server) subscribe(ctx context.Context, view *govern.Call, client *subscriber, call *incoming, request gateway.Request) govern.Answer {
	if client.isFull() {
		return s.refuse(ctx, call, govern.Refuse(govern.Invalid, "a caller may have %d clients that subscribe, and each %d resources", maxSubscribers, maxSubscriptions))
	}
	answer := s.runRequest(ctx, call, request)
	if answer.Err() == nil {
		client.put(call.name, &subscription{request: request, active: s.gateway().Subscription(view, request)})
	}
	return answer
}

// subscribeAll returns those of the URIs that are subscribed to, or may yet be.
func (st *stream) subscribeAll(v *viewer, uris []string) (kept []string) {
	if v.call == nil {
		return nil
	}
	for _, uri := range uris[:min(len(uris), maxSubscriptions)] {
		request, err := st.server.gateway().ResourceRequest(v.call, protocol.MethodResourcesSubscribe, uri)
		if sub := (&subscription{request: request}); err == nil && st.activate(sub) {
			st.subscriber.put(uri, sub)
			kept = append(kept, uri)
		}
	}
	return kept
}

// activate subscribes as the stream's caller, without waiting for the board. It reports false if no later try can succeed.
func (st *stream) activate(sub *subscription) bool {
	s, ctx, token := st.server, st.request.Context(), web.Bearer(st.request)
	sub.retryAt = time.Now().Add(resubscribePause)
	answer := s.engine.Call(ctx, token, s.engine.ParseFiled(sub.request.Action, sub.request.Arguments))
	switch refusal := answer.Refusal; {
	case refusal != nil:
		return refusal.IsTemporary() || refusal.Code == govern.Busy || refusal.Code == govern.Pending || refusal.Code == govern.Unauthenticated
	case answer.Failure != nil:
		return answer.Failure.Passed == nil
	}
	if view, err := s.engine.ViewAs(ctx, token); err == nil {
		sub.active = s.gateway().Subscription(view, sub.request)
	}
	return true
}

// announceUpdates tells of each resource that has changed, or may have while its server had no subscription.
func (st *stream) announceUpdates() {
	if st.subscriber.expiry != nil {
		st.subscriber.expiry.Reset(subscriberLife)
	}
	st.subscriber.removeWhere(func(uri string, sub *subscription) (isOver bool) {
		if sub.active != nil && sub.active.Lost() {
			sub.close()
		}
		isUpdated := sub.active != nil && sub.active.Updated()
		if sub.active == nil && time.Now().After(sub.retryAt) {
			isOver = !st.activate(sub)
			isUpdated = sub.active != nil
		}
		if isUpdated {
			st.out.send(notification(protocol.MethodNotificationResourceUpdated, streamParams{Meta: st.meta, URI: uri}))
		}
		return isOver
	})
}
