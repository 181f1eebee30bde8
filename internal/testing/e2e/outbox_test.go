package e2e

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox"
	"github.com/bylaw/bylaw/outbox/notice"
)

var forumKey = strings.Repeat("7", 64)

// badForum is the sandbox's forum behind every kind of fault. A post's title is a
// script, with a letter for each request: drop, stall, 429, 500, keep (store, then fail).
type badForum struct {
	*forum.Forum
	mu     sync.Mutex
	bodies map[string][]string // by nonce
}

func (f *badForum) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var post forum.Signed
	if json.Unmarshal(body, &post) != nil {
		return // cut short by the kill
	}
	f.mu.Lock()
	f.bodies[post.Nonce] = append(f.bodies[post.Nonce], string(body))
	number := len(f.bodies[post.Nonce])
	f.mu.Unlock()

	r.Body = io.NopCloser(bytes.NewReader(body))
	switch (post.Title + strings.Repeat(".", number))[number-1] {
	case 'd':
		panic(http.ErrAbortHandler)
	case 's':
		f.Forum.ServeHTTP(httptest.NewRecorder(), r)
		<-r.Context().Done()
	case '4':
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case 'k':
		f.Forum.ServeHTTP(httptest.NewRecorder(), r)
		fallthrough
	case '5':
		w.WriteHeader(http.StatusInternalServerError)
	default:
		f.Forum.ServeHTTP(w, r)
	}
}

func startBadForum(t *testing.T) (*badForum, []string) {
	real, err := forum.New(new(bytes.Buffer))
	require.NoError(t, err)
	f := &badForum{Forum: real, bodies: map[string][]string{}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	return f, []string{"FORUM_API_BASE=" + server.URL + "/api", "COMPANY_FORUM_PRIVATE_KEY=" + forumKey, "OUTBOX_RETRY_DELAYS=50ms", "OUTBOX_TIMEOUT=3s"}
}

func TestPostsSurviveABadForumAndAKill(t *testing.T) {
	t.Parallel()
	f, env := startBadForum(t)
	c := up(t, setup{env: env})
	growth := c.seat("growth")
	const posts, hopeless = 200, "5555555555"
	scripts := []string{".", "d", "s", "4", "5", "k", "dk4", "s5", ".", hopeless}
	for i := range posts {
		growth.create("forum_post", args{"title": scripts[i%len(scripts)], "body": fmt.Sprint("Post ", i)})
	}
	eventually(t, func() error { return unless(len(f.Posts()) > posts/3, "the forum has few posts") })
	c.kill()
	require.Less(t, len(f.Posts()), posts*9/10, "the kill came too late to test anything")
	c.start()
	list := func(filter args) []*outbox.View {
		return decode[store.Page[outbox.View]](t, growth.call("forum_list", filter).Result).Items
	}
	eventually(t, func() error { return unless(len(list(args{"state": "pending", "limit": 1})) == 0, "posts are pending") })

	stored, recorded := map[string]int{}, map[string]int{}
	for _, post := range f.Posts() {
		stored[post.Nonce]++
	}
	for _, record := range c.records(func(r records.Record) bool { return r.AgentID == "urn:bylaw:system:forum-deliver" }) {
		recorded[record.ActionDetail.ItemID]++
	}
	all := list(args{"limit": posts})
	require.Len(t, all, posts)
	for _, post := range all {
		nonce := outbox.Nonce(post.ID)
		if post.Title == hopeless {
			require.Equal(t, []any{lifecycle.MessageFailed, 0}, []any{post.State, stored[nonce]})
		} else {
			require.Equal(t, []any{lifecycle.MessageDelivered, 1}, []any{post.State, stored[nonce]}, post.DeliveryError)
		}
		require.Equal(t, post.Attempts, recorded[post.ID])
		// The kill can come between an attempt's first record and its request.
		require.Contains(t, []int{post.Attempts, post.Attempts - 1}, len(f.bodies[nonce]))
		for _, body := range f.bodies[nonce] {
			require.Equal(t, f.bodies[nonce][0], body)
		}
	}
	require.Contains(t, c.run("verify"), "200 forum posts")
	require.NotContains(t, c.service.Log()+c.run("export", "--with-facts"), forumKey)
}

func TestAPostWaitsForAKeyFailsAndIsRequeued(t *testing.T) {
	t.Parallel()
	heard := make(chan string, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		heard <- string(body)
	}))
	t.Cleanup(webhook.Close)
	c := up(t, setup{})
	growth := c.seat("growth")
	id := growth.create("forum_post", args{"title": "55555k", "body": "Hello"})
	workflowID := c.workflowID(outbox.Workflow, id)
	c.awaitIdle(workflowID)
	require.Contains(t, c.run("status"), "COMPANY_FORUM_PRIVATE_KEY is not set")
	c.stop()

	c.Env = []string{"COMPANY_FORUM_PRIVATE_KEY=" + forumKey[1:]}
	refusal := c.fails(1, "up", "--any-ports")
	require.Contains(t, refusal, "COMPANY_FORUM_PRIVATE_KEY")
	require.NotContains(t, refusal, forumKey[:8])

	f, env := startBadForum(t)
	c.Env = append(env, "NOTIFY_WEBHOOK_URL="+webhook.URL, "NOTIFY_WEBHOOK_SECRET=whsec_c2VjcmV0")
	c.start()
	c.finish(workflowID, "failed")
	select {
	case bulletin := <-heard:
		require.Contains(t, bulletin, "delivery.failed")
		require.Contains(t, bulletin, strings.Replace(c.BridgeURL, "127.0.0.1", "localhost", 1)+"/console/items/"+id)
	case <-patient(t).Done():
		t.Fatal("the board was not told")
	}
	c.run("board", "requeue", id, "--key-file", c.board[0].KeyFile)
	growth.await("forum_list", id, string(lifecycle.MessageDelivered))
	c.finish(workflowID, "requeued")
	require.Len(t, f.Posts(), 1)

	c.stop()
	c.Env = env
	c.start()
	c.finish(c.workflowID(notice.Workflow, notice.DigestStateID), "closed")
	c.run("verify")
}
