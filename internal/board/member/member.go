// Package member is a board member's client of the bridge. It builds every text
// that it signs itself, from what it shows.
package member

import (
	"context"
	"crypto/ecdsa"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/bridge"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/web"
)

const requestLife = 5 * time.Minute

// Client speaks to the bridge for one member.
type Client struct {
	// URL is the bridge's, with no trailing slash.
	URL string
	// Key is needed for all but reading with a Session.
	Key *ecdsa.PrivateKey
	// Session is got with Key when a read first needs it.
	Session string
	// Name is the member's, once Login has found it out.
	Name string
}

// Get reads a path of the bridge, signing in first if need be.
func Get[Result any](ctx context.Context, c *Client, path string) (result Result, err error) {
	if c.Session == "" {
		if _, err := c.Login(ctx); err != nil {
			return result, err
		}
	}
	return web.Ask[Result](ctx, c.URL+path, c.Session, nil)
}

// Login gets a session.
func (c *Client) Login(ctx context.Context) (tokens.Grant, error) {
	session, err := Order[bridge.Session](ctx, c, bridge.LoginOrder(nil), "", struct{}{})
	c.Session, c.Name = session.Token, session.Member
	return session.Grant, err
}

// SignLogin returns a request to log in, for someone else to send.
func (c *Client) SignLogin(ctx context.Context) (authority.Signed, error) {
	return c.sign(ctx, c.Key, authority.Request{Action: bridge.LoginOrder(nil).Action})
}

// Proposal returns a whole proposal.
func (c *Client) Proposal(ctx context.Context, id string) (*board.View, error) {
	view, err := Get[*board.View](ctx, c, "/proposals/"+url.PathEscape(id))
	if err == nil && view == nil {
		err = fmt.Errorf("the bridge sent no proposal for %s", id)
	}
	return view, err
}

// Sign signs a ballot on the proposals exactly as the views show them.
func (c *Client) Sign(ctx context.Context, ballot board.Ballot, shown ...*board.View) (board.Ballot, error) {
	info, err := c.info(ctx)
	if err != nil {
		return ballot, err
	}
	text, err := ballot.Message(info.LedgerID, shown)
	if err != nil {
		return ballot, err
	}
	for _, view := range shown {
		ballot.ProposalIDs = append(ballot.ProposalIDs, view.ID)
	}
	if len(shown) == 1 {
		ballot.ProposalID, ballot.ProposalIDs = shown[0].ID, nil
	}
	ballot.Signature, err = authority.SignText(c.Key, text)
	return ballot, err
}

// Cast signs and sends a vote on one proposal.
func (c *Client) Cast(ctx context.Context, shown *board.View, ballot board.Ballot) (*board.View, error) {
	ballot, err := c.Sign(ctx, ballot, shown)
	if err != nil {
		return nil, err
	}
	return post[*board.View](ctx, c, "/votes", ballot)
}

// CastAll decides two or more proposals with one signature.
func (c *Client) CastAll(ctx context.Context, shown []*board.View, ballot board.Ballot) (board.BatchResult, error) {
	ballot, err := c.Sign(ctx, ballot, shown...)
	if err != nil {
		return board.BatchResult{}, err
	}
	return post[board.BatchResult](ctx, c, "/votes", ballot)
}

// Vote is Cast for a vote that adds nothing to its choice.
func (c *Client) Vote(ctx context.Context, shown *board.View, choice string) (*board.View, error) {
	return c.Cast(ctx, shown, board.Ballot{Vote: choice})
}

// Order signs and sends an order. id is empty for an order whose route has none.
func Order[Result any](ctx context.Context, c *Client, order *board.Order, id string, input any) (result Result, err error) {
	arguments, err := json.Marshal(input)
	if err != nil {
		return result, err
	}
	request, _, _, err := order.Read(id, arguments)
	if err != nil {
		return result, err
	}
	signed, err := c.sign(ctx, c.Key, request)
	if err != nil {
		return result, err
	}
	return post[Result](ctx, c, order.Path(url.PathEscape(id)), struct {
		authority.Signed
		Arguments jsontext.Value `json:",embed"`
	}{signed, arguments})
}

// Claim takes an unclaimed board with the one-time code.
func (c *Client) Claim(ctx context.Context, code string, claim authority.Claim) error {
	_, err := post[authority.Claim](ctx, c, "/claim", board.ClaimInput{Code: code, Claim: claim})
	return err
}

// Recover replaces the board's sole member.
func (c *Client) Recover(ctx context.Context, recoveryKey *ecdsa.PrivateKey, claim authority.Claim) error {
	target, err := claim.Target()
	if err != nil {
		return err
	}
	signed, err := c.sign(ctx, recoveryKey, authority.Request{Action: authority.ActionRecover, Target: target})
	if err == nil {
		_, err = post[authority.Claim](ctx, c, "/recover", board.RecoverInput{Claim: claim, Signed: signed})
	}
	return err
}

func (c *Client) sign(ctx context.Context, key *ecdsa.PrivateKey, request authority.Request) (authority.Signed, error) {
	info, err := c.info(ctx)
	if err != nil {
		return authority.Signed{}, err
	}
	request.Nonce, request.ExpiresAt = board.NewNonce(info.NoncePrefix), info.Now.Add(requestLife).Truncate(time.Second)
	request.Signature, err = authority.SignText(key, request.Message(info.LedgerID))
	return request.Signed, err
}

func (c *Client) info(ctx context.Context) (bridge.Info, error) {
	return web.Ask[bridge.Info](ctx, c.URL+"/ledger", "", nil)
}

func post[Result any](ctx context.Context, c *Client, path string, body any) (result Result, err error) {
	text, err := json.Marshal(body)
	if err != nil {
		return result, err
	}
	return web.Ask[Result](ctx, c.URL+path, "", text)
}
