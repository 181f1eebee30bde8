package mcp

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/wire"
)

const (
	// streamInterval is how soon a client hears of a change. Several within it make one notification.
	streamInterval = 500 * time.Millisecond
	// maxStreams bounds those of one caller in a process.
	maxStreams = 256
)

// stream tells one client what has changed. It compares the client's own lists, so it needs no
// word of the cause: a server, the config, a pin, the policy or an attestation, at any replica.
type stream struct {
	server     *Server
	request    *http.Request
	out        *responder
	filter     protocol.SubscriptionFilter
	subscriber *subscriber
	// meta is in each notification from revision 2026-07-28.
	meta map[string]jsontext.Value
	// known holds the digest of each list, by its notification, as the client last heard of it.
	known map[protocol.MCPMethod]string
}

type streamParams struct {
	Meta          map[string]jsontext.Value    `json:"_meta,omitempty"`
	URI           string                       `json:"uri,omitzero"`
	Notifications *protocol.SubscriptionFilter `json:"notifications,omitzero"`
}

// serveGet serves the stream that revisions before 2026-07-28 open with GET, and reports whether it could.
func (s *Server) serveGet(w http.ResponseWriter, r *http.Request) bool {
	if !strings.Contains(r.Header.Get("Accept"), "text/event-stream") || protocol.IsModernProtocol(r.Header.Get(protocol.HeaderProtocolVersion)) {
		return false
	}
	v, err := s.viewerOf(r)
	if err != nil || v.call == nil {
		return false
	}
	out := &responder{w: w}
	defer out.close()
	st := &stream{server: s, request: r, out: out, subscriber: s.subscribers.of(v.call, r)}
	st.filter = protocol.SubscriptionFilter{ToolsListChanged: true, PromptsListChanged: true, ResourcesListChanged: true}
	st.run(v, func() []byte { return nil })
	return true
}

// serveListen serves subscriptions/listen.
func (s *Server) serveListen(out *responder, r *http.Request, call *incoming) {
	var message struct {
		Params struct {
			Filter protocol.SubscriptionFilter `json:"notifications"`
		} `json:"params"`
	}
	v, err := s.viewerOf(r)
	if err == nil {
		err = json.Unmarshal(call.body, &message)
	}
	if err != nil {
		out.respond(http.StatusBadRequest, newError(protocol.INVALID_PARAMS, err.Error()).Response(call.ID.Text))
		return
	}
	st := &stream{server: s, request: r, out: out, filter: message.Params.Filter, subscriber: &subscriber{}}
	st.meta = map[string]jsontext.Value{protocol.MetaKeySubscriptionID: call.ID.Text}
	defer st.subscriber.clear()
	st.run(v, func() []byte {
		st.filter.ResourceSubscriptions = st.subscribeAll(v, st.filter.ResourceSubscriptions)
		if r.Header.Get(wire.ReopenedHeader) != "" {
			return nil
		}
		return notification(protocol.MethodNotificationSubscriptionsAcknowledged, streamParams{Meta: st.meta, Notifications: &st.filter})
	})
}

// run sends the first message, or a comment for none, and returns once the client has left, its token has ended or the process stops.
func (st *stream) run(v *viewer, first func() []byte) {
	s := st.server
	leave, isAdmitted := s.subscribers.admitStream(v)
	if !isAdmitted {
		st.out.respond(http.StatusTooManyRequests, newError(codeRefused, "this caller has too many streams of notifications open").Response(st.meta[protocol.MetaKeySubscriptionID]))
		return
	}
	defer leave()
	web.AllowLonger(st.out.w, wire.MaxWait)
	// The lists are compared once more in the first round, as they may change before the version is read.
	st.known = st.digests(v)
	if st.request.Header.Get(wire.ReopenedHeader) != "" {
		clear(st.known)
	}
	st.out.send(first())
	seen := int64(-1)
	for ticks, beats, end := time.Tick(streamInterval), time.Tick(keepAliveInterval), time.After(wire.MaxWait); ; {
		select {
		case <-st.request.Context().Done():
			return
		case <-s.engine.Stopping():
			return
		case <-end:
			return
		case <-beats:
			st.out.send(nil)
			seen = -1 // a token expires without any change
		case <-ticks:
		}
		if version := s.version(st.request.Context()); version != seen {
			v, err := s.viewerOf(st.request)
			if refusal := govern.AsRefusal(err); refusal != nil && refusal.Code == govern.Unauthenticated {
				return
			} else if err != nil {
				continue
			}
			seen = version
			st.announceLists(v)
			st.subscriber.dropForbidden(v.call)
		}
		st.announceUpdates()
	}
}

// version grows whenever any caller's lists may have changed.
func (s *Server) version(ctx context.Context) int64 {
	// An idle replica learns of another's change only by asking. If that fails, the next round asks again.
	s.refreshes.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, 10*streamInterval)
		defer cancel()
		_, _ = s.engine.Writer().Refresh(ctx)
	})
	return s.engine.Writer().Epoch() + s.gateway().Changes()
}

func (st *stream) digests(v *viewer) map[protocol.MCPMethod]string {
	digests := map[protocol.MCPMethod]string{}
	add := func(method protocol.MCPMethod, lists ...any) {
		text, _ := json.Marshal(lists, json.Deterministic(true)) // they are sent as JSON
		digests[method] = canon.Hash(text)
	}
	if st.filter.ToolsListChanged {
		add(protocol.MethodNotificationToolsListChanged, st.server.tools(v, true))
	}
	if st.filter.PromptsListChanged {
		add(protocol.MethodNotificationPromptsListChanged, st.server.prompts(v))
	}
	if st.filter.ResourcesListChanged {
		resources, templates := st.server.resources(v)
		add(protocol.MethodNotificationResourcesListChanged, resources, templates)
	}
	return digests
}

func (st *stream) announceLists(v *viewer) {
	for method, digest := range st.digests(v) {
		if st.known[method] != digest && st.out.send(notification(method, streamParams{Meta: st.meta})) {
			st.known[method] = digest
		}
	}
}
