// Package bridge is the board's HTTP service. It is for people: no seat token works here.
package bridge

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/web"
)

// SessionTTL is how long a member stays signed in.
const SessionTTL = 12 * time.Hour

// Bridge serves the board's requests.
type Bridge struct {
	Board  *board.Board
	Tokens *tokens.Issuer
	Orders []*board.Order
	// SharedSecret, if set, lets a trusted front end pause, object and withdraw.
	SharedSecret string
	// PublicURL, if set, is the name that the bridge has behind a proxy.
	PublicURL *url.URL
}

// Info is what anyone may know: enough to build a text to sign.
type Info struct {
	LedgerID string    `json:"ledger_id"`
	Now      time.Time `json:"now"`
	// NoncePrefix starts a nonce that a restore cannot make usable again.
	NoncePrefix string `json:"nonce_prefix"`
}

// Info returns the present Info.
func (b *Bridge) Info(ctx context.Context) (Info, error) {
	c, err := b.Board.Engine.View(ctx)
	if err != nil {
		return Info{}, err
	}
	prefix, err := board.NoncePrefix(c)
	return Info{LedgerID: c.LedgerID(), Now: c.Now, NoncePrefix: prefix}, err
}

// ServeInfo answers with the Info.
func (b *Bridge) ServeInfo(w http.ResponseWriter, r *http.Request) {
	web.WriteAnswer(w, govern.AnswerOf(b.Info(r.Context())))
}

// Session is a member's leave to read.
type Session struct {
	tokens.Grant
	Member string `json:"member"`
}

// LoginOrder returns the order that gives a member a session, which is good only for reading.
func LoginOrder(issuer *tokens.Issuer) *board.Order {
	return board.DefineOrder("login", "/login", func(c *govern.Call, _ string, _ govern.NoInput) (Session, error) {
		member, _ := c.Policy.Member(c.Caller().Name)
		token, err := issuer.Session(c.Caller(), c.Now, SessionTTL, authority.Fingerprints(member)...)
		return Session{tokens.Grant{Token: token, ExpiresAt: c.Now.Add(SessionTTL), ExpiresIn: int64(SessionTTL.Seconds())}, member.Name}, err
	})
}

// Handler adds the bridge's routes to the mux, and guards all of it against other sites' pages.
func (b *Bridge) Handler(mux *http.ServeMux) http.Handler {
	mux.HandleFunc("GET /ledger", b.ServeInfo)
	mux.HandleFunc("POST /votes", b.signedBody("vote", b.Board.Vote))
	mux.HandleFunc("POST /claim", b.signedBody(authority.ActionClaim, b.Board.Claim))
	mux.HandleFunc("POST /recover", b.signedBody(authority.ActionRecover, b.Board.Recover))
	for _, order := range append([]*board.Order{LoginOrder(b.Tokens)}, b.Orders...) {
		mux.HandleFunc("POST "+order.Route, b.order(order))
	}
	mux.HandleFunc("GET /invitations", b.Read(func(c *govern.Call, _ *http.Request) (any, error) { return board.OpenInvitations(c) }))
	mux.HandleFunc("GET /standing", b.Read(func(c *govern.Call, r *http.Request) (any, error) {
		return board.ListStanding(c, r.URL.Query().Get("all") == "true")
	}))
	mux.HandleFunc("GET /proposals", b.Read(listProposals))
	mux.HandleFunc("GET /proposals/{id}", b.Read(func(c *govern.Call, r *http.Request) (any, error) {
		return board.Show(c, r.PathValue("id"))
	}))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := web.CheckOrigin(r, b.PublicURL); err != nil {
			b.refuse(w, r, "unread_request", govern.Forbidden, err)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (b *Bridge) signedBody(name string, take func(context.Context, []byte) govern.Answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := web.ReadBody(w, r)
		if err != nil {
			b.refuse(w, r, name, web.BodyCode(err), err)
			return
		}
		web.WriteAnswer(w, take(r.Context(), body))
	}
}

func (b *Bridge) order(order *board.Order) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		b.signedBody(order.Action, func(ctx context.Context, body []byte) govern.Answer {
			claimedMember, err := b.vouched(r, body)
			if err != nil {
				return b.record(ctx, order.Action, govern.Unauthenticated, err)
			}
			return b.Board.HandleSignedRequest(ctx, order, r.PathValue("id"), body, claimedMember)
		})(w, r)
	}
}

// vouched returns the member whom a request with the shared secret claims to be from.
func (b *Bridge) vouched(r *http.Request, body []byte) (string, error) {
	signature, member := r.Header.Get("X-Bridge-Signature"), r.Header.Get("X-Board-Member")
	if signature == "" {
		return "", nil
	}
	mac := hmac.New(sha256.New, []byte(b.SharedSecret))
	mac.Write(body)
	if b.SharedSecret == "" || member == "" || !hmac.Equal([]byte(signature), hex.AppendEncode(nil, mac.Sum(nil))) {
		return "", errors.New("X-Bridge-Signature is not the body's HMAC under BRIDGE_SHARED_SECRET, or X-Board-Member is missing")
	}
	return member, nil
}

// Read returns a handler that answers signed-in members from the present state.
func (b *Bridge) Read(read func(*govern.Call, *http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c, err := b.Board.Engine.View(r.Context())
		if err == nil {
			err = b.Tokens.ResumeSession(c, web.Bearer(r))
		}
		switch {
		case govern.AsRefusal(err) != nil:
			b.refuse(w, r, "board_read", govern.Unauthenticated, errors.New("sign in first, with `bylaw board login`"))
		case err != nil:
			web.WriteAnswer(w, govern.AnswerOf(nil, err))
		default:
			web.WriteAnswer(w, govern.AnswerOf(read(c, r)))
		}
	}
}

func listProposals(c *govern.Call, r *http.Request) (any, error) {
	query := r.URL.Query()
	limit, _ := strconv.Atoi(query.Get("limit"))
	state := query.Get("state")
	if state != "" && !slices.Contains(board.Proposals.AllStates(), state) {
		return nil, govern.Refuse(govern.Invalid, "a proposal has no state %.32q", state)
	}
	seat := query.Get("seat")
	if seat != "" && !c.Policy.HasSeat(seat) {
		return nil, govern.Refuse(govern.NotFound, "the policy has no seat %.64q", seat)
	}
	return board.ListOfSeat(c, seat, board.ListInput{State: state, Paging: store.Paging{Limit: min(max(limit, 0), 200), Cursor: query.Get("cursor")}})
}

func (b *Bridge) refuse(w http.ResponseWriter, r *http.Request, name string, code govern.Code, why error) {
	web.WriteAnswer(w, b.record(r.Context(), name, code, why))
}

func (b *Bridge) record(ctx context.Context, name string, code govern.Code, why error) govern.Answer {
	return b.Board.Engine.Do(ctx, authority.Anonymous, name, func(*govern.Call) error { return govern.Refuse(code, "%v", why) })
}
