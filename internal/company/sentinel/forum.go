package sentinel

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/server/outgoing"
)

const (
	defaultFeedPath = "/posts?after={cursor}"
	maxReplySize    = 16 << 20
	maxIDLength     = 200
)

var httpClient = &http.Client{Transport: outgoing.Transport, CheckRedirect: outgoing.NoRedirects}

// Forum is where posts are read from.
type Forum struct {
	base *url.URL
	path string
}

// NewForum takes a path in which {cursor} stands for the id of the last post that was read.
func NewForum(base *url.URL, path string) (*Forum, error) {
	path = cmp.Or(path, defaultFeedPath)
	if _, err := url.ParseRequestURI(path); err != nil || !strings.HasPrefix(path, "/") || !strings.Contains(path, "{cursor}") {
		return nil, errors.New("FORUM_FEED_PATH must be a path that starts with / and has {cursor} in it, such as " + defaultFeedPath)
	}
	return &Forum{base, path}, nil
}

// name tells forums apart, and has no secret in it.
func (f *Forum) name() string { return f.base.Host + strings.TrimSuffix(f.base.Path, "/") }

// arrival is a post as the forum gives it.
type arrival struct {
	ID        jsontext.Value `json:"id"`
	Address   string         `json:"address"`
	Nonce     string         `json:"nonce"`
	Title     string         `json:"title"`
	Body      string         `json:"body"`
	Signature string         `json:"signature"`

	id, hash string
}

// isSigned reports whether the address signed the post, in the form that bylaw's own posts have by default.
func (a *arrival) isSigned() bool {
	text, err := canon.Marshal(struct {
		Address string `json:"address"`
		Body    string `json:"body"`
		Nonce   string `json:"nonce"`
		Title   string `json:"title"`
	}{a.Address, a.Body, a.Nonce, a.Title})
	if err != nil {
		return false
	}
	signer, err := authority.RecoverAddress(string(text), a.Signature)
	return err == nil && strings.EqualFold(signer, a.Address)
}

// fetch returns the posts after the cursor, oldest first. Its errors hold none of the forum's words.
func (f *Forum) fetch(ctx context.Context, cursor string) ([]*arrival, error) {
	path, query, _ := strings.Cut(strings.ReplaceAll(f.path, "{cursor}", outgoing.EscapeURL(cursor)), "?")
	target := f.base.JoinPath(path)
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query, "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, errors.New("the forum's address is not a URL")
	}
	request.Header.Set("User-Agent", "bylaw")
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from the forum: %s", outgoing.Excerpt(outgoing.Cause(err).Error()))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the forum answered %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	switch {
	case err != nil:
		return nil, errors.New("the forum's answer broke off")
	case len(body) > maxReplySize:
		return nil, fmt.Errorf("the forum's answer is over %d MiB: have FORUM_FEED_PATH ask for fewer posts", maxReplySize>>20)
	}
	return readPosts(body)
}

// readPosts takes what it can of each post, so that one author cannot block the feed.
func readPosts(body []byte) (arrivals []*arrival, err error) {
	lenient := json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	var list []jsontext.Value
	if json.Unmarshal(body, &list, lenient) != nil {
		return nil, errors.New("the forum's answer is not a JSON list of posts")
	}
	for _, text := range list {
		post := &arrival{hash: canon.Hash(text)}
		if json.Unmarshal(text, post, lenient) != nil {
			var only struct {
				ID jsontext.Value `json:"id"`
			}
			_ = json.Unmarshal(text, &only, lenient) // without an id, the next check refuses it
			*post = arrival{ID: only.ID, Title: "(a post that bylaw could not read)", hash: post.hash}
		}
		if post.id = string(post.ID); post.ID.Kind() != '0' && (post.ID.Kind() != '"' || json.Unmarshal(post.ID, &post.id) != nil) {
			post.id = ""
		}
		if post.id == "" || len(post.id) > maxIDLength {
			return nil, fmt.Errorf("a post has no id: the forum must give each a text or a number of up to %d characters", maxIDLength)
		}
		arrivals = append(arrivals, post)
	}
	return arrivals, nil
}
