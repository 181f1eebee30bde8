package mcp

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAStreamOpensOnlyWithAMessageAndDeliversItBeforeTheResponse(t *testing.T) {
	plain := httptest.NewRecorder()
	out := &responder{w: plain}
	out.respond(http.StatusOK, []byte("1"))
	require.False(t, out.send([]byte("late")))
	require.Equal(t, "application/json", plain.Header().Get("Content-Type"))
	require.Equal(t, "1\n", plain.Body.String())

	received := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		out := &responder{w: w}
		out.send([]byte("1"))
		<-received
		out.respond(http.StatusBadRequest, []byte("2"))
	}))
	defer server.Close()
	response, err := http.Get(server.URL)
	require.NoError(t, err)
	defer response.Body.Close()
	events := bufio.NewReader(response.Body)
	first, err := events.ReadString('1')
	close(received)
	require.NoError(t, err)
	rest, err := io.ReadAll(events)
	require.NoError(t, err)
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	require.Equal(t, "event: message\ndata: 1\n\nevent: message\ndata: 2\n\n", first+string(rest))
}

func TestASilentCallIsKeptAliveWithComments(t *testing.T) {
	received := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		out := &responder{w: w}
		defer out.keepAlive(time.Millisecond)()
		<-received
		out.respond(http.StatusOK, []byte("1"))
	}))
	defer server.Close()
	response, err := http.Get(server.URL)
	close(received)
	require.NoError(t, err)
	defer response.Body.Close()
	events, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Regexp(t, `^(:\n\n)+event: message\ndata: 1\n\n$`, string(events))
}
