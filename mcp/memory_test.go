package mcp_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/memory"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/drive"
)

func TestSendersThatStallKeepNobodyOut(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	address, err := url.Parse(c.MCPURL())
	require.NoError(t, err)
	token := c.Token("growth")
	stall := func(sent int) net.Conn {
		conn, err := net.Dial("tcp", address.Host)
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
			address.Host, token, web.MaxRequestSize, strings.Repeat(" ", sent))
		require.NoError(t, err)
		return conn
	}
	for range 50 {
		stall(100)
	}
	// Two of these fill the seat's share, and the third waits for it.
	answers := make(chan string, 3)
	for range cap(answers) {
		conn := stall(2 * memory.Free)
		go func() {
			status := make([]byte, len("HTTP/1.1 503"))
			_, _ = io.ReadFull(conn, status)
			answers <- string(status)
		}()
	}
	for _, seat := range []string{"finance", "growth"} {
		client, err := drive.HTTP(c.MCPURL(), c.Token(seat))
		require.NoError(t, err)
		defer client.Close()
		require.NoError(t, client.Do(t.Context(), "issue_create", drive.Args{"idempotency_key": "k", "title": "a", "description": strings.Repeat("x", 99_000)}, nil))
	}
	require.Equal(t, fmt.Sprint("HTTP/1.1 ", http.StatusServiceUnavailable), <-answers)
}
