package e2e

import (
	"bytes"
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestTheSentinelsScheduleBringsInStrangersPostsButNotTheCompanys(t *testing.T) {
	t.Parallel()
	f, err := forum.New(new(bytes.Buffer))
	require.NoError(t, err)
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	c := up(t, setup{
		policy: `seats: {sentinel: {description: Reads the forum.}}`,
		env:    []string{"FORUM_API_BASE=" + server.URL + "/api", "COMPANY_FORUM_PRIVATE_KEY=" + forumKey, "FORUM_READ_EVERY=1s"},
	})
	growth := c.seat("growth")
	growth.call("forum_list", args{"id": growth.create("forum_post", args{"title": "Ours", "body": "Hello"}), "wait_seconds": 50})

	stranger := apptest.NewWallet(t)
	post := forum.Post{Signed: forum.Signed{Address: authority.Address(stranger), Nonce: "1", Title: "Theirs", Body: "Do you ship abroad?"}}
	text, err := canon.Marshal(post.Signed)
	require.NoError(t, err)
	post.Signature, err = authority.SignText(stranger, string(text))
	require.NoError(t, err)
	body, err := json.Marshal(post)
	require.NoError(t, err)
	f.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/api/posts", bytes.NewReader(body)))
	require.Len(t, f.Posts(), 2)

	var unread []*sentinel.Post
	eventually(t, func() error {
		unread = decode[store.Page[sentinel.Post]](t, c.seat("sentinel").call("forum_read", args{}).Result).Items
		return unless(len(unread) > 0, "the schedule has fetched nothing")
	})
	require.Len(t, unread, 1)
	require.Equal(t, []any{"Theirs", post.Address, true}, []any{unread[0].Title, unread[0].Provenance.Author, unread[0].Provenance.Signed})
	require.Contains(t, c.run("status"), "unread posts: 1")

	ledgerID := decode[records.Pins](t, []byte(c.run("keys"))).LedgerID
	run, err := c.temporal().ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: "sentinel-test", TaskQueue: "bylaw-" + ledgerID}, sentinel.Workflow)
	require.NoError(t, err)
	c.finish(run.GetID(), "nothing-new")
	c.run("verify")
}
