package console

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/bridge"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/web"
)

// requestLife is how long a member has to sign a request.
const requestLife = 5 * time.Minute

// Practice lets whoever has its link sign with a sandbox's practice keys.
type Practice struct {
	Keys   map[string]*ecdsa.PrivateKey
	secret string
}

// NewPractice returns a Practice with a link of its own.
func NewPractice(keys map[string]*ecdsa.PrivateKey) *Practice {
	return &Practice{Keys: keys, secret: rand.Text()}
}

// Each link keeps its secret in the fragment, which a browser sends to no server or proxy.

// Link returns the link that signs a browser in as a practice member.
func (p *Practice) Link(consoleURL, member string) string {
	return consoleURL + "signin#" + url.Values{"practice": {p.secret}, "name": {member}}.Encode()
}

// ClaimLink returns the link at which the holder of the one-time code claims the board.
func ClaimLink(consoleURL, code string) string { return consoleURL + "claim#code=" + code }

// LoginLink returns the link that signs a browser in, once, with a signed request to log in.
func LoginLink(consoleURL string, login authority.Signed) (string, error) {
	body, err := json.Marshal(login)
	return consoleURL + "signin#login=" + base64.RawURLEncoding.EncodeToString(body), err
}

func (c *Console) mountSigning(mux *http.ServeMux) {
	login := bridge.LoginOrder(c.Bridge.Tokens)
	for _, order := range append([]*board.Order{login, joinOrder}, c.Bridge.Orders...) {
		mux.HandleFunc("POST "+Path+"prepare"+order.Route, answer(func(_ http.ResponseWriter, r *http.Request, body []byte) (any, error) {
			return c.prepare(r.Context(), order, r.PathValue("id"), body)
		}))
	}
	mux.HandleFunc("POST "+Path+"prepare"+votesPath, answerTo(c.prepareVote))
	mux.HandleFunc("POST "+Path+"session", answer(func(w http.ResponseWriter, r *http.Request, body []byte) (any, error) {
		return c.signIn(w, r, body)
	}))
	mux.HandleFunc("GET "+Path+"worker.js", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/worker.js") // a worker serves only the paths beside its own
	})
	mux.HandleFunc("POST "+Path+"signout", answer(c.signOut))
	mux.HandleFunc("POST "+Path+"practice", answerTo(c.signForPractice))
}

// answer serves a request of the console's script.
func answer(take func(w http.ResponseWriter, r *http.Request, body []byte) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := web.ReadBody(w, r)
		if err != nil {
			web.WriteAnswer(w, govern.AnswerOf(nil, govern.Refuse(web.BodyCode(err), "%v", err)))
			return
		}
		web.WriteAnswer(w, govern.AnswerOf(take(w, r, body)))
	}
}

// answerTo is answer for a body of a known shape.
func answerTo[In any](take func(http.ResponseWriter, *http.Request, In) (any, error)) http.HandlerFunc {
	return answer(func(w http.ResponseWriter, r *http.Request, body []byte) (any, error) {
		in, err := board.Decode[In](body)
		if err != nil {
			return nil, err
		}
		return take(w, r, in)
	})
}

// prepared is a request that lacks only its signature.
type prepared struct {
	authority.Signed
	Message string `json:"message"`
}

// prepare words a request for signing, from nothing but what anyone may know.
func (c *Console) prepare(ctx context.Context, order *board.Order, id string, body []byte) (prepared, error) {
	request, _, _, err := order.Read(id, body)
	if err != nil {
		return prepared{}, err
	}
	info, err := c.Bridge.Info(ctx)
	request.Signed = authority.Signed{Nonce: board.NewNonce(info.NoncePrefix), ExpiresAt: info.Now.Add(requestLife).Truncate(time.Second)}
	return prepared{request.Signed, request.Message(info.LedgerID)}, err
}

type practiceInput struct {
	Secret  string `json:"secret" max:"100"`
	Name    string `json:"name" max:"64"`
	Message string `json:"message"`
}

func (c *Console) signForPractice(_ http.ResponseWriter, _ *http.Request, in practiceInput) (any, error) {
	p := c.Practice
	if p == nil || subtle.ConstantTimeCompare([]byte(p.secret), []byte(in.Secret)) != 1 || p.Keys[in.Name] == nil {
		return nil, govern.Refuse(govern.Forbidden, "this browser has no practice key for that member").
			WithHint("Open the link that the sandbox printed when it last started.")
	}
	signature, err := authority.SignText(p.Keys[in.Name], in.Message)
	return authority.Proof{Signature: signature}, err
}
