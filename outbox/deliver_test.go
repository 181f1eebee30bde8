package outbox_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/outbox"
)

// newForum returns the sandbox's forum behind a receiver. If after is set, it may
// answer in the forum's place once the forum has dealt with a request.
func newForum(t *testing.T, after func(w http.ResponseWriter, number int) (answered bool)) (*forum.Forum, *receiver) {
	real, err := forum.New(new(bytes.Buffer))
	require.NoError(t, err)
	return real, newReceiver(t, func(w http.ResponseWriter, r *http.Request, number int, body []byte) {
		answer := httptest.NewRecorder()
		r.Body = io.NopCloser(bytes.NewReader(body))
		if real.ServeHTTP(answer, r); after == nil || !after(w, number) {
			always(answer.Code, answer.Body.String())(w, r, number, body)
		}
	})
}

func TestAPostAtTheSizeLimitIsDeliveredOnce(t *testing.T) {
	t.Parallel()
	real, server := newForum(t, nil)
	f := start(t, server.asForum())
	long := args{"title": strings.Repeat("題", 300), "body": strings.Repeat("😀", 100_000)}
	post := apptest.Call[*outbox.View](f.Company, "customer", "forum_post", long)
	require.Equal(t, lifecycle.MessagePending, post.State)
	require.Empty(t, server.all(), "the call itself sends nothing")

	for range 2 { // as if the workflow were started again
		require.Equal(t, lifecycle.MessageDelivered, f.runDelivery(post.ID))
	}
	require.Len(t, server.all(), 1)
	require.Equal(t, forum.Signed{Address: forumAddress, Nonce: outbox.Nonce(post.ID), Title: post.Title, Body: post.Body}, real.Posts()[0].Signed)
	require.Equal(t, "1", f.get(post.ID).ExternalRef)
	require.Equal(t, []string{success}, f.attempts(post.ID))

	long["body"] = strings.Repeat("a", 100_001)
	f.Refused(govern.Invalid, "customer", "forum_post", long)
}

func TestAStoredPostThatWasAnswered502CountsAsDelivered(t *testing.T) {
	t.Parallel()
	real, server := newForum(t, func(w http.ResponseWriter, number int) bool {
		if number == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
		return number == 1
	})
	f := start(t, server.asForum())
	id := f.post("Hello").ID
	require.Equal(t, 5*time.Second, untilNextAttempt(f.deliver(id)))
	post := f.get(id)
	require.Equal(t, []any{lifecycle.MessagePending, 1, "the forum answered 502"}, []any{post.State, post.Attempts, post.DeliveryError})
	f.deliver(id)
	require.Len(t, server.all(), 1, "an early wake-up makes no attempt")

	// Not even another key changes the bytes, which would get past the forum's registry.
	f.Settings.ForumKey = strings.Repeat("2", 64)
	require.Equal(t, lifecycle.MessageDelivered, fixture{f.Replica()}.runDelivery(id))
	require.Equal(t, server.all()[0].body, server.all()[1].body)
	require.Len(t, real.Posts(), 1)
	require.Equal(t, "dedup:"+outbox.Nonce(id), f.get(id).ExternalRef)
	require.Equal(t, []string{failure, success}, f.attempts(id))
}

func TestFiveFailuresOpenAnIssueAndAMemberCanRequeue(t *testing.T) {
	t.Parallel()
	server := newReceiver(t, func(w http.ResponseWriter, r *http.Request, number int, body []byte) {
		if number <= 6 {
			always(500, "out of\r\ndisk\x00\xff")(w, r, number, body)
		} else {
			always(200, `{"id":77}`)(w, r, number, body)
		}
	})
	f := start(t, server.asForum())
	post := f.post("Hello")
	requeue := func(by *member.Client) error {
		_, err := member.Order[outbox.View](t.Context(), by, outbox.RequeueOrder, post.ID, govern.NoInput{})
		return err
	}
	apptest.RequireRefusal(t, govern.Conflict, requeue(f.Member("chair")))

	require.Equal(t, lifecycle.MessageFailed, f.runDelivery(post.ID))
	post = f.get(post.ID)
	require.Len(t, server.all(), 5, "no layer retries on top of another")
	require.Equal(t, slices.Repeat([]string{failure}, 5), f.attempts(post.ID))
	require.Equal(t, []any{5, "the forum answered 500: out of disk"}, []any{post.Attempts, post.DeliveryError})
	require.WithinDuration(t, post.CreatedAt.Add(5*time.Second+71*time.Minute), post.ClosedAt, time.Minute)
	issues := apptest.Call[store.Page[work.Issue]](f.Company, "critic", "issue_list", nil).Items
	require.Len(t, issues, 1)
	require.Equal(t, []string{post.IssueID, "post:" + post.ID}, []string{issues[0].ID, issues[0].SourceRef})

	apptest.RequireRefusal(t, govern.Forbidden, requeue(&member.Client{URL: f.BridgeURL(), Key: apptest.NewWallet(t)}))
	require.NoError(t, requeue(f.Member("chair")))
	require.Equal(t, lifecycle.MessageDelivered, f.runDelivery(post.ID))
	require.Equal(t, "77", f.get(post.ID).ExternalRef)
	require.Equal(t, server.all()[0].body, server.all()[6].body)
}

func TestWhatCountsAsAFailure(t *testing.T) {
	t.Parallel()
	elsewhere := newReceiver(t, always(201, `{"id":"1"}`))
	waitFor := func(value string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", value)
			w.WriteHeader(429)
		}
	}
	cases := []struct {
		answer  http.HandlerFunc
		problem string
		wait    time.Duration
	}{
		{waitFor("120"), "answered 429", 2 * time.Minute},
		{waitFor("99999999999"), "answered 429", time.Hour},
		{waitFor(time.Now().AddDate(1, 0, 0).UTC().Format(http.TimeFormat)), "answered 429", time.Hour},
		{waitFor("-3"), "answered 429", 5 * time.Second},
		{http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, "redirects are not followed", 5 * time.Second},
		{func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<h1>Welcome</h1>") }, "200 without the post's id", 5 * time.Second},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "no answer from the forum", 5 * time.Second},
		{func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "did not answer in time", 5 * time.Second},
		{func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 64<<10))
			}
		}, "200 without the post's id", 5 * time.Second},
	}
	server := newReceiver(t, func(w http.ResponseWriter, r *http.Request, number int, _ []byte) { cases[number-1].answer(w, r) })
	f := start(t, server.asForum(), apptest.Settings{"OUTBOX_TIMEOUT": "2s"})
	for i, c := range cases {
		id := f.post("Hello").ID
		require.Equal(t, c.wait, untilNextAttempt(f.deliver(id)), c.problem)
		require.Contains(t, f.get(id).DeliveryError, c.problem)
		require.Len(t, server.all(), i+1)
	}
	require.Empty(t, elsewhere.all())
}

func TestAnInterruptedAttemptIsRecordedAndReplayedAtOnce(t *testing.T) {
	t.Parallel()
	ctx, stopWorker := context.WithCancel(t.Context())
	real, server := newForum(t, func(_ http.ResponseWriter, number int) bool {
		if number == 5 {
			stopWorker()
		}
		if number <= 5 {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	f := start(t, server.asForum())
	id := f.post("Hello").ID
	for range 4 {
		f.Advance(untilNextAttempt(f.deliver(id)))
	}
	_, err := f.Outbox.Deliver(ctx, id)
	require.ErrorIs(t, err, context.Canceled)

	require.Equal(t, lifecycle.MessageDelivered, f.deliver(id).State, "even the last attempt is replayed")
	require.Len(t, real.Posts(), 1)
	require.Equal(t, []string{failure, failure, failure, failure, failure, success}, f.attempts(id))
}

func TestPauseHoldsAPostWithoutUsingAttempts(t *testing.T) {
	t.Parallel()
	_, server := newForum(t, nil)
	f := start(t, server.asForum())
	id := f.post("Hello").ID
	f.SetPaused(true)
	f.Refused(govern.Paused, "growth", "forum_post", args{"title": "Another", "body": "Another"})

	env := f.SimulatedTime()
	env.RegisterDelayedCallback(func() {
		require.Empty(t, server.all())
		require.Contains(t, f.get(id).Waiting, "paused")
		f.SetPaused(false)
		env.SignalWorkflow(store.SignalWake, nil)
	}, 30*24*time.Hour)
	env.ExecuteWorkflow(outbox.Workflow, id)
	require.NoError(t, env.GetWorkflowError())
	require.Equal(t, []string{success}, f.attempts(id))
}

func TestPostsWaitForAKeyAndSayWhy(t *testing.T) {
	t.Parallel()
	_, server := newForum(t, nil)
	f := start(t, apptest.Settings{"FORUM_API_BASE": server.URL + "/api"})
	post := f.post("Hello")
	require.Contains(t, post.Waiting, "COMPANY_FORUM_PRIVATE_KEY")
	require.Contains(t, f.deliver(post.ID).Held, "COMPANY_FORUM_PRIVATE_KEY")
	status, err := outbox.ReadStatus(f.View())
	require.NoError(t, err)
	require.Equal(t, outbox.Backlog{Pending: 1, Held: post.Waiting}, status.Posts)

	// Only the worker gets the key, and yet the process that answers agents knows.
	f.Settings.ForumKey = forumKey
	worker := fixture{f.Replica()}
	require.NoError(t, worker.Outbox.Announce(t.Context()))
	require.Empty(t, f.get(post.ID).Waiting)
	var held int
	require.NoError(t, f.Pool.QueryRow(t.Context(), `select count(*) from outbox where due_at = 'infinity'`).Scan(&held))
	require.Zero(t, held, "the waiting workflow is woken")
	require.Equal(t, 1, worker.deliver(post.ID).Attempts)
}
