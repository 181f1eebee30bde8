// Package forum is the sandbox's forum. It recovers each post's signer, keeps a
// registry of nonces, and shows its posts on a page.
package forum

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"html/template"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/server/web"
)

// pageSize is how many of the latest posts the page shows.
const pageSize = 100

// Signed is the part of a post that its signature covers.
type Signed struct {
	Address string `json:"address"`
	Nonce   string `json:"nonce"`
	Title   string `json:"title"`
	Body    string `json:"body"`
}

// Post is a post that the forum has stored.
type Post struct {
	Signed
	Signature string    `json:"signature"`
	ID        string    `json:"id"`
	At        time.Time `json:"at"`
}

// Forum serves its page at /, and its API at /api/posts.
type Forum struct {
	http.Handler

	mu      sync.Mutex
	journal io.Writer
	posts   []Post
	nonces  map[string]bool
}

// New returns a forum with the posts that a journal holds, and appends new ones to it.
func New(journal io.ReadWriter) (*Forum, error) {
	f := &Forum{journal: journal, nonces: map[string]bool{}}
	text, err := io.ReadAll(journal)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		var post Post
		if json.Unmarshal([]byte(line), &post) == nil { // a line that a crash cut was never acknowledged
			f.remember(post)
		}
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", f.showPage)
	routes.HandleFunc("GET /api/posts", f.list)
	routes.HandleFunc("POST /api/posts", f.receive)
	f.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := web.CheckOrigin(r, nil); err != nil {
			refuse(w, http.StatusForbidden, err)
			return
		}
		routes.ServeHTTP(w, r)
	})
	return f, nil
}

// Posts returns all posts, oldest first.
func (f *Forum) Posts() []Post {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.posts)
}

// list gives all posts or, with ?after=ID, a page of those after that one.
func (f *Forum) list(w http.ResponseWriter, r *http.Request) {
	posts := f.Posts()
	if query := r.URL.Query(); query.Has("after") {
		posts = posts[1+slices.IndexFunc(posts, func(p Post) bool { return p.ID == query.Get("after") }):]
		posts = posts[:min(len(posts), pageSize)]
	}
	answer(w, http.StatusOK, posts)
}

func (p Post) nonceKey() string { return strings.ToLower(p.Address) + p.Nonce }

func (f *Forum) remember(post Post) { f.posts, f.nonces[post.nonceKey()] = append(f.posts, post), true }

func (f *Forum) receive(w http.ResponseWriter, r *http.Request) {
	var post Post
	body, err := web.ReadBody(w, r)
	if err != nil || json.Unmarshal(body, &post) != nil || post.Nonce == "" {
		refuse(w, http.StatusBadRequest, errors.New("send a JSON object with address, nonce, title, body and signature"))
		return
	}
	text, _ := canon.Marshal(post.Signed) // it was read from JSON
	if signer, err := authority.RecoverAddress(string(text), post.Signature); err != nil || !strings.EqualFold(signer, post.Address) {
		refuse(w, http.StatusUnauthorized, errors.New("the signature is not that address's"))
		return
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.nonces[post.nonceKey()] {
		refuse(w, http.StatusConflict, errors.New("that nonce has been used"))
		return
	}
	post.ID, post.At = strconv.Itoa(len(f.posts)+1), time.Now().UTC()
	line, _ := json.Marshal(post)
	if _, err := f.journal.Write(append([]byte("\n"), line...)); err != nil {
		refuse(w, http.StatusInternalServerError, errors.New("the post could not be stored"))
		return
	}
	f.remember(post)
	answer(w, http.StatusCreated, jsontext.Value(`{"id":"`+post.ID+`"}`))
}

func refuse(w http.ResponseWriter, status int, why error) {
	answer(w, status, map[string]string{"error": why.Error()})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // a client that has gone needs no answer
}

var page = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Practice forum</title>
<style>
:root { color-scheme: light dark; font: 1rem/1.5 system-ui }
body { max-width: 44rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
article { border-top: 1px solid #8886 } article p { white-space: pre-wrap } footer { margin-bottom: 1rem; opacity: .75; font-size: .875rem }
</style>
<h1>Practice forum</h1>
<p>This is bylaw's sandbox. Nothing here is public. Each post's signer was recovered from its signature.</p>
{{range .}}<article id="{{.ID}}"><h2 dir="auto">{{.Title}}</h2><p dir="auto">{{.Body}}</p>
<footer>Post {{.ID}}, signed by <code>{{.Address}}</code>, {{.At.Format "2006-01-02 15:04 UTC"}}</footer></article>
{{else}}<p>No posts yet. An agent makes one with <code>forum_post</code>.</p>{{end}}
`))

func (f *Forum) showPage(w http.ResponseWriter, _ *http.Request) {
	posts := f.Posts()
	slices.Reverse(posts)
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	_ = page.Execute(w, posts[:min(len(posts), pageSize)]) // fails only if the client has gone
}
