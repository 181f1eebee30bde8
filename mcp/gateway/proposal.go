package gateway

import (
	"cmp"
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

const (
	// shownCalls bounds the calls that members are shown with a proposal.
	shownCalls = 20
	// latestSessionTTL is far longer than a session lasts.
	latestSessionTTL = 90 * 24 * time.Hour
	// unrecordedSession stands for that of a proposal which was filed before sessions were kept. It is lost.
	unrecordedSession = "unrecorded"
)

// latestSession is the session that a caller last began on a server, at any replica.
type latestSession struct {
	ID      string    `json:"id"`
	Session string    `json:"session"`
	At      time.Time `json:"at"`
}

var latestSessions = store.Table[latestSession]{
	Kind: "upstream_session", Unlisted: true,
	Index: func(l *latestSession) store.Meta { return store.Meta{ID: l.ID, PurgeAt: l.At.Add(latestSessionTTL)} },
}

// proposalSession ties a proposal to the session that it was asked in.
type proposalSession struct {
	ID       string `json:"id"`
	Proposal string `json:"proposal"`
	// Session is empty if the requester had none.
	Session string `json:"session,omitzero"`
	// HandedTo is the session whose replica is asked to run the proposal, and Handovers counts the requests.
	HandedTo  string `json:"handed_to,omitzero"`
	Handovers int    `json:"handovers,omitzero"`
	// RanIn is the kind of session that the call was sent in.
	RanIn     string    `json:"ran_in,omitzero"`
	ExpiresAt time.Time `json:"expires_at"`
}

const sessionKept, sessionHandedOver, sessionRan = "kept", "handed_over", "ran"

// keepSpentSession is how long after a proposal's expiry members can see which session it ran in.
const keepSpentSession = 30 * 24 * time.Hour

var proposalSessions = store.Table[proposalSession]{
	Kind: "proposal_session", States: []string{sessionKept, sessionHandedOver, sessionRan},
	Index: func(p *proposalSession) store.Meta {
		switch {
		case p.RanIn != "":
			return store.Meta{ID: p.ID, State: sessionRan, PurgeAt: p.ExpiresAt.Add(keepSpentSession)}
		case p.HandedTo != "":
			return store.Meta{ID: p.ID, State: sessionHandedOver, PurgeAt: p.ExpiresAt}
		}
		return store.Meta{ID: p.ID, State: sessionKept, PurgeAt: p.ExpiresAt}
	},
}

func sessionOf(tx *store.Tx, proposal string) (*proposalSession, error) {
	id := proposalSessions.NamedID(proposal)
	binding, err := proposalSessions.Find(tx, id)
	return cmp.Or(binding, &proposalSession{ID: id, Proposal: proposal, Session: unrecordedSession}), err
}

func (s *server) latestSessionID(who caller) string {
	return latestSessions.NamedID(s.Name, who.agent.URN())
}

// announce stores, with the call, that the route's session is its caller's latest.
func (s *server) announce(c *govern.Call, r *route) error {
	return latestSessions.Put(c.Tx, &latestSession{ID: s.latestSessionID(r.caller), Session: r.session.id, At: c.Now})
}

// isAlive reports whether any replica has the session.
func (s *server) isAlive(tx *store.Tx, session string) (bool, error) {
	if _, here := s.usedSessions()[session]; here {
		return true, nil
	}
	return s.gateway.locks.isHeldElsewhere(tx.Context(), session)
}

// usedSession returns the caller's session in this process, or nil if it has made no call in one.
func (s *server) usedSession(who caller) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if conn := s.owned[who]; conn != nil {
		if session := conn.state.Load().open; session != nil && session.used.Load() {
			return session
		}
	}
	return nil
}

// currentSession returns the id of the session that the caller works in, at any replica, or nothing.
func (s *server) currentSession(tx *store.Tx, who caller) (string, error) {
	here := s.usedSession(who)
	if here != nil && here.announced.Load() {
		return here.id, nil
	}
	latest, err := latestSessions.Find(tx, s.latestSessionID(who))
	if latest != nil {
		if alive, err := s.isAlive(tx, latest.Session); alive || err != nil {
			return latest.Session, err
		}
	}
	if here != nil {
		return here.id, err
	}
	return "", err
}

// KeepSession implements board.SessionKeeper.
func (g *Gateway) KeepSession(c *govern.Call, p *board.Proposal) (err error) {
	s := g.serverOf(p.Tool)
	if s == nil {
		return nil
	}
	binding := &proposalSession{ID: proposalSessions.NamedID(p.ID), Proposal: p.ID, ExpiresAt: p.ExpiresAt}
	if s.isolatesCallers() {
		s.find(callerOf(c)) // so that it is not found idle before the proposal is stored
		if binding.Session, err = s.currentSession(c.Tx, callerOf(c)); err != nil {
			return err
		}
	}
	return proposalSessions.Put(c.Tx, binding)
}

// isNeededByProposal reports whether an open proposal of its owner is to run in the session.
func (s *server) isNeededByProposal(ctx context.Context, owner caller, session *session) (bool, error) {
	tx := s.gateway.engine.Store().Begin(ctx)
	// Page by page, as each proposal may be large.
	for query := (store.Query{Owner: owner.agent.String(), States: store.In(lifecycle.ProposalPending, lifecycle.ProposalApproved)}); ; {
		open, err := board.Proposals.List(tx, query)
		for _, p := range open.Items {
			if s.gateway.serverOf(p.Tool) != s || !tx.Now.Before(p.ExpiresAt) {
				continue
			}
			binding, err := sessionOf(tx, p.ID)
			if err != nil || binding.Session == session.id || binding.Session == owner.replaces {
				return true, err
			}
		}
		if err != nil || open.NextCursor == "" {
			return false, err
		}
		query.Cursor = open.NextCursor
	}
}

// routeApproved returns where to send an approved call, and stores with the call that it ran there.
func (s *server) routeApproved(c *govern.Call) (*route, error) {
	binding, err := sessionOf(c.Tx, c.Approval.Terms.ID)
	if err != nil {
		return nil, err
	}
	wanted := binding.Session
	if wanted == "" && s.isolatesCallers() {
		if wanted, err = s.currentSession(c.Tx, callerOf(c)); err != nil {
			return nil, err
		}
	}
	found, err := govern.Once(c, "upstream", func(ctx context.Context) (*route, error) { return s.routeTo(ctx, callerOf(c), wanted) })
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, handOver(c, binding, wanted)
	}
	if isHandedOver(c.Context()) {
		// No workflow's step waits for this call, so it reports as a requester's own does.
		c.Unattended = false
	}
	binding.RanIn, binding.ExpiresAt = found.kind, c.Approval.Terms.ExpiresAt
	return found, proposalSessions.Put(c.Tx, binding)
}

// routeTo returns the route through a session, or through a fresh one if that is
// lost, or nil if another replica has it. As an approved call may have waited for
// days, the server is asked for its tools once more.
func (s *server) routeTo(ctx context.Context, who caller, wanted string) (*route, error) {
	if wanted != "" && s.isolatesCallers() {
		if here, ok := s.usedSessions()[wanted]; ok {
			found, err := s.route(ctx, here.owner, true)
			if err != nil || found.session.id == wanted {
				return found, err
			}
		} else if elsewhere, err := s.gateway.locks.isHeldElsewhere(ctx, wanted); elsewhere || err != nil {
			return nil, err
		}
		// What the caller has done in a later session is not what the board was asked about.
		if s.usedSession(who) != nil {
			who.replaces = wanted
		}
	}
	found, err := s.route(ctx, who, true)
	if err == nil && found.kind == ownSession && (!found.session.used.Load() || who.replaces != "") {
		found.kind = freshSession
	}
	return found, err
}

// noteFreshSession records that a proposal's session was found lost as its call was sent.
func (g *Gateway) noteFreshSession(ctx context.Context, proposal string) error {
	return g.engine.Do(ctx, gatewayAgent, "upstream_session_lost", func(c *govern.Call) error {
		binding, err := sessionOf(c.Tx, proposal)
		if err != nil {
			return err
		}
		binding.RanIn, c.Record.ActionDetail.ProposalID = freshSession, binding.Proposal
		return proposalSessions.Put(c.Tx, binding)
	}).Err()
}

// DescribeSession implements board.SessionKeeper.
func (g *Gateway) DescribeSession(c *govern.Call, p *board.Proposal) (*board.SessionView, error) {
	s := g.serverOf(p.Tool)
	if s == nil {
		return nil, nil
	}
	binding, err := sessionOf(c.Tx, p.ID)
	if err != nil || binding.RanIn == "" && !p.Stoppable() {
		return nil, err
	}
	view := &board.SessionView{Kind: binding.RanIn, Summary: ranIn[binding.RanIn]}
	if binding.RanIn == "" {
		if view.Kind, view.Summary, err = s.predictSession(c.Tx, caller{agent: p.Requester}, binding); err != nil {
			return nil, err
		}
	}
	since := ledger.CallsSince{Proposal: p.ID, Agent: p.Requester.URN(), ToolPrefix: s.Name + separator, Limit: shownCalls}
	if p.Started != nil {
		since.Until = p.Started.At
	}
	calls, total, err := since.Latest(c.Context(), c.DB())
	view.CallsSince = total
	for _, call := range calls {
		view.LatestCalls = append(view.LatestCalls, board.SessionCall{AuditID: call.Seq, At: call.At, Tool: call.Tool, Facts: call.Facts})
	}
	return view, err
}

var ranIn = map[string]string{
	ownSession:       "It was sent in the requester's own session.",
	freshSession:     "It was sent in a fresh session, which had nothing of what the requester did before.",
	sharedSession:    "It was sent in the session that all callers share.",
	statelessSession: "The server keeps no sessions.",
}

// predictSession says where a proposal would run if it were approved now.
func (s *server) predictSession(tx *store.Tx, who caller, binding *proposalSession) (kind, summary string, err error) {
	switch {
	case s.Shared:
		return sharedSession, "It will run in the session that all callers share, so any of them can change what it acts on.", nil
	case !s.isolatesCallers():
		return statelessSession, ranIn[statelessSession], nil
	case binding.Session == "":
		if present, err := s.currentSession(tx, who); present != "" || err != nil {
			return ownSession, "It will run in the requester's own session, which began after it asked.", err
		}
		return freshSession, "It will run in a fresh session, unless the requester begins one first.", nil
	}
	if alive, err := s.isAlive(tx, binding.Session); alive || err != nil {
		return ownSession, "It will run in the requester's own session, which is kept for it.", err
	}
	return freshSession, "The session that it was asked in is lost. It will run in a fresh one, without that session's page, login or other state.", nil
}
