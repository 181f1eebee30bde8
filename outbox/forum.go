package outbox

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/md5" //nolint:gosec // the forum's nonce only has to be unique
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"text/template"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/outgoing"
)

// What a forum is taken to expect, unless the operator says otherwise.
const (
	defaultPathTemplate = `/posts`
	// The RFC 8785 text of the body's other four members.
	defaultSignedTemplate = `{"address":{{json .Address}},"body":{{json .Body}},"nonce":{{json .Nonce}},"title":{{json .Title}}}`
	defaultBodyTemplate   = `{"address":{{.Address}},"nonce":{{.Nonce}},"title":{{.Title}},"body":{{.Body}},"signature":{{.Signature}}}`
)

// ForumConfig holds the forum's settings. Whatever is empty has a default, but for the key.
type ForumConfig struct {
	Base                                       *url.URL
	PrivateKey                                 string
	PathTemplate, SignedTemplate, BodyTemplate string
}

// Address returns where the forum's API is.
func (c ForumConfig) Address() *url.URL {
	return cmp.Or(c.Base, &url.URL{Scheme: "http", Host: "localhost:3001", Path: "/api"})
}

// Wallet returns the company's address on the forum, or "" if it has no key.
func (c ForumConfig) Wallet() string {
	key, err := authority.ParseKey(strings.TrimSpace(c.PrivateKey))
	if err != nil {
		return ""
	}
	return authority.Address(key)
}

type forum struct {
	base               *url.URL
	key                *ecdsa.PrivateKey
	address            string
	path, signed, body *template.Template
}

// NewForum returns the adapter that signs posts with EIP-191, or nil if there is
// no key. Its errors never repeat the key.
func NewForum(config ForumConfig) (Adapter, error) {
	hexKey := strings.TrimSpace(config.PrivateKey)
	if hexKey == "" {
		return nil, nil
	}
	key, err := authority.ParseKey(hexKey)
	if err != nil {
		return nil, errors.New("COMPANY_FORUM_PRIVATE_KEY is not a secp256k1 private key: give 64 hex digits, with or without 0x")
	}
	f := &forum{base: config.Address(), key: key, address: authority.Address(key)}
	var errs [3]error
	f.path, errs[0] = parseTemplate("FORUM_PATH_TEMPLATE", cmp.Or(config.PathTemplate, defaultPathTemplate))
	f.signed, errs[1] = parseTemplate("FORUM_SIGNED_TEMPLATE", cmp.Or(config.SignedTemplate, defaultSignedTemplate))
	f.body, errs[2] = parseTemplate("FORUM_BODY_TEMPLATE", cmp.Or(config.BodyTemplate, defaultBodyTemplate))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	// A template that cannot work stops the start, and not the first post.
	if _, err := f.Prepare(&Message{ID: forumSetupID, Title: `A "title"`, Body: "Two\nlines"}); err != nil {
		return nil, err
	}
	return f, nil
}

// Name implements Adapter.
func (f *forum) Name() string { return f.address + " at " + f.base.Host }

// Nonce returns the name under which the forum knows a post.
func Nonce(postID string) string { return fmt.Sprintf("%x", md5.Sum([]byte(postID))) } //nolint:gosec // see the import

// postFields is what templates see, each spelled for the place that it goes to.
type postFields[T any] struct{ ID, Address, Nonce, Title, Body, Signature T }

// jsonString is a text that is already spelled as JSON, quotes and all.
type jsonString string

func quoteJSON(text string) jsonString {
	quoted, _ := jsontext.AppendQuote(nil, text) // stored text is valid UTF-8
	return jsonString(quoted)
}

func parseTemplate(setting, text string) (*template.Template, error) {
	return template.New(setting).Funcs(template.FuncMap{"json": func(value any) jsonString {
		if spelled, ok := value.(jsonString); ok {
			return spelled
		}
		return quoteJSON(fmt.Sprint(value))
	}}).Parse(text)
}

func render[T any](t *template.Template, post postFields[string], spell func(string) T) (string, error) {
	var text strings.Builder
	err := t.Execute(&text, postFields[T]{
		spell(post.ID), spell(post.Address), spell(post.Nonce), spell(post.Title), spell(post.Body), spell(post.Signature),
	})
	return text.String(), err
}

// Prepare implements Adapter.
func (f *forum) Prepare(m *Message) (*Request, error) {
	post := postFields[string]{ID: m.ID, Address: f.address, Nonce: Nonce(m.ID), Title: m.Title, Body: m.Body}
	signed, err := render(f.signed, post, func(text string) string { return text })
	if err != nil {
		return nil, err
	}
	// The nonce is what keeps an agent from having the company's wallet sign a text of its own choice.
	if !strings.Contains(signed, post.Nonce) {
		return nil, errors.New("FORUM_SIGNED_TEMPLATE must include {{.Nonce}}, or a signature could be used for something else")
	}
	if post.Signature, err = authority.SignText(f.key, signed); err != nil {
		return nil, err
	}
	request := &Request{}
	if request.Path, err = render(f.path, post, outgoing.EscapeURL); err != nil {
		return nil, err
	}
	if _, err := url.ParseRequestURI(request.Path); err != nil || !strings.HasPrefix(request.Path, "/") {
		return nil, errors.New("FORUM_PATH_TEMPLATE must give a path that starts with /")
	}
	if request.Body, err = render(f.body, post, quoteJSON); err != nil {
		return nil, err
	}
	if !jsontext.Value(request.Body).IsValid() {
		return nil, errors.New("FORUM_BODY_TEMPLATE does not give JSON; a value such as {{.Title}} brings its own quotes")
	}
	return request, nil
}

// Send implements Adapter.
func (f *forum) Send(ctx context.Context, id string, request *Request) Result {
	path, query, _ := strings.Cut(request.Path, "?")
	target := f.base.JoinPath(path)
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query, "&")
	reply := post(ctx, "the forum", target.String(), http.Header{}, []byte(request.Body))
	if reply.status == http.StatusConflict {
		return Result{Reference: "dedup:" + Nonce(id)}
	}
	if reply.status/100 == 2 {
		if reference := referenceIn(reply.body); reference != "" {
			return Result{Reference: reference}
		}
		// Such as a front page at a wrong address. A forum that did store the post answers 409 next time.
		reply.failure.Problem += " without the post's id"
	}
	if said := outgoing.Excerpt(string(reply.body)); said != "" {
		reply.failure.Problem += ": " + said
	}
	return reply.failure
}

// referenceIn returns a reply's id, which forums give as a string or a number.
func referenceIn(reply []byte) string {
	var stored struct {
		ID jsontext.Value `json:"id"`
	}
	if json.Unmarshal(reply, &stored) != nil {
		return ""
	}
	var id string
	if stored.ID.Kind() == '0' {
		id = string(stored.ID)
	} else if json.Unmarshal(stored.ID, &id) != nil {
		return ""
	}
	return outgoing.Excerpt(id)
}
