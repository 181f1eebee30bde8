package testenv

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Fault decides what becomes of the bytes that carry a commit. Its sender's connection has been cut.
type Fault func(commit []byte, server net.Conn)

// LoseCommit keeps the commit from Postgres.
func LoseCommit(_ []byte, server net.Conn) { _ = server.Close() }

// CutCommit gives Postgres half of the commit.
func CutCommit(commit []byte, server net.Conn) { StoreCommit(commit[:len(commit)/2], server) }

// StoreCommit lets Postgres store the commit, and drops its answer.
func StoreCommit(commit []byte, server net.Conn) {
	defer server.Close()
	_, _ = server.Write(commit)
	_ = server.(*net.TCPConn).CloseWrite()
	_, _ = io.Copy(io.Discard, server)
}

// Proxy passes traffic to a test's Postgres, and applies the armed fault to the
// next write that holds its marker.
type Proxy struct {
	// URL is the database's, by way of the proxy.
	URL    string
	Armed  atomic.Pointer[Fault]
	marker []byte
	target atomic.Pointer[string]
}

// NewProxy returns a proxy on loopback that lasts as long as the test.
func NewProxy(t testing.TB, databaseURL, marker string) *Proxy {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &Proxy{marker: []byte(marker)}
	address := p.Follow(t, databaseURL)
	address.Host = listener.Addr().String()
	p.URL = address.String()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return p
}

// Follow sends new connections to a server that has moved.
func (p *Proxy) Follow(t testing.TB, databaseURL string) *url.URL {
	address, err := url.Parse(databaseURL)
	require.NoError(t, err)
	p.target.Store(new(address.Host))
	return address
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", *p.target.Load())
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 1<<20); ; {
		n, err := client.Read(buffer)
		if p.Armed.Load() != nil && bytes.Contains(buffer[:n], p.marker) {
			if apply := p.Armed.Swap(nil); apply != nil {
				_ = client.Close()
				(*apply)(buffer[:n], server)
				return
			}
		}
		if _, failed := server.Write(buffer[:n]); err != nil || failed != nil {
			_ = server.Close()
			return
		}
	}
}
