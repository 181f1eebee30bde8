package console

import (
	"cmp"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"strings"

	"github.com/bylaw/bylaw/internal/board/bridge"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/server/web"
)

// signedInAnswer holds the session's token if the page must keep it itself.
type signedInAnswer struct {
	Token string `json:"token,omitzero"`
}

// cookieName differs by company, since all ports of a name share their cookies.
func (c *Console) cookieName() string { return "bylaw-" + c.engine().Writer().ID()[:8] }

func (c *Console) session(r *http.Request) string {
	if cookie, err := r.Cookie(c.cookieName()); err == nil {
		return cmp.Or(web.Bearer(r), cookie.Value)
	}
	return web.Bearer(r)
}

func (c *Console) setCookie(w http.ResponseWriter, r *http.Request, token string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: c.cookieName(), Value: token, Path: Path, MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}

func (c *Console) dropCookie(w http.ResponseWriter, r *http.Request) {
	if _, err := r.Cookie(c.cookieName()); err == nil {
		c.setCookie(w, r, "", -1)
	}
}

// signIn starts a session. A browser sends a cookie to every port of its host, and any
// program can listen on this machine. So there the page keeps the token, in storage
// that belongs to its own port, and static/worker.js adds it to each request.
func (c *Console) signIn(w http.ResponseWriter, r *http.Request, login []byte) (signedInAnswer, error) {
	answer := c.Bridge.Board.HandleSignedRequest(r.Context(), bridge.LoginOrder(c.Bridge.Tokens), "", login, "")
	if err := answer.Err(); err != nil {
		return signedInAnswer{}, err
	}
	var grant tokens.Grant
	if err := json.Unmarshal(answer.Result, &grant); err != nil {
		return signedInAnswer{}, err
	}
	if page, err := url.Parse(r.Header.Get("Origin")); err == nil && (web.IsLoopback(page.Host) || strings.HasSuffix(page.Hostname(), ".localhost")) {
		c.dropCookie(w, r)
		return signedInAnswer{grant.Token}, nil
	}
	c.setCookie(w, r, grant.Token, int(grant.ExpiresIn))
	return signedInAnswer{}, nil
}

// signOut ends the session itself, and not only this browser's copy of it.
func (c *Console) signOut(w http.ResponseWriter, r *http.Request, _ []byte) (any, error) {
	call, err := c.engine().View(r.Context())
	if err != nil {
		return nil, err
	}
	holder, err := c.Bridge.Tokens.SessionHolder(call, c.session(r))
	if err == nil {
		_, err = c.Bridge.Tokens.Revoke(r.Context(), c.engine(), holder, c.session(r))
	} else if govern.AsRefusal(err) != nil {
		err = nil // it has ended already
	}
	if err == nil {
		c.dropCookie(w, r)
	}
	return struct{}{}, err
}
