package forum_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/outbox"
)

func TestTheForumChecksSignersAndRemembersNonces(t *testing.T) {
	signer, err := outbox.NewForum(outbox.ForumConfig{PrivateKey: strings.Repeat("1", 64)})
	require.NoError(t, err)
	post, err := signer.Prepare(&outbox.Message{ID: "1", Title: "<script>alert(1)</script>", Body: "Hello"})
	require.NoError(t, err)
	var journal bytes.Buffer
	f, err := forum.New(&journal)
	require.NoError(t, err)
	ask := func(method, path, body string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		f.ServeHTTP(answer, httptest.NewRequest(method, path, strings.NewReader(body)))
		return answer
	}

	require.Equal(t, http.StatusBadRequest, ask("POST", "/api/posts", "[]").Code)
	require.Equal(t, http.StatusUnauthorized, ask("POST", "/api/posts", strings.Replace(post.Body, "Hello", "Bye", 1)).Code)
	require.Equal(t, http.StatusCreated, ask("POST", "/api/posts", post.Body).Code)

	journal.WriteString("\n{\"cut by a cra")
	f, err = forum.New(&journal)
	require.NoError(t, err)
	require.Equal(t, http.StatusConflict, ask("POST", "/api/posts", post.Body).Code)
	require.Contains(t, ask("GET", "/", "").Body.String(), "&lt;script&gt;alert(1)")
}
