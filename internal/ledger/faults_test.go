package ledger_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/money"
	"github.com/bylaw/bylaw/internal/store"
)

// A fault decides what becomes of the bytes that carry a commit, after which its sender's connection is cut.
type fault func(commit []byte, server net.Conn)

// faultyProxy passes traffic to Postgres, and applies the armed fault to the next write that holds the marker.
func faultyProxy(t *testing.T, databaseURL, marker string, armed *atomic.Pointer[fault]) string {
	target, err := url.Parse(databaseURL)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(client net.Conn, address string) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(client, server) }()
		for buffer := make([]byte, 1<<20); ; {
			n, err := client.Read(buffer)
			if bytes.Contains(buffer[:n], []byte(marker)) {
				if apply := armed.Swap(nil); apply != nil {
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
	go func(address string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client, address)
		}
	}(target.Host)
	target.Host = listener.Addr().String()
	return target.String()
}

func TestACommitThatIsCutOffHappensExactlyOnce(t *testing.T) {
	d := newDatabase(t)
	var armed atomic.Pointer[fault]
	p := d.process(faultyProxy(t, d.url, "cut off", &armed))
	deliver := func(commit []byte, server net.Conn) {
		defer server.Close()
		_, _ = server.Write(commit)
		_ = server.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, server)
	}
	want := map[string]int{}
	// An add makes the writer take the lock first; without one it commits in one round trip.
	for _, locking := range []bool{false, true} {
		decide := func(tx *store.Tx) error {
			if locking {
				_, _ = tx.Add(ledger.Add{Key: "sum", Delta: money.FromInt(1)})
			}
			return increment(tx)
		}
		answered, delivered := make(chan struct{}), make(chan struct{})
		faults := map[string]fault{
			"lost":   func(_ []byte, server net.Conn) { _ = server.Close() },
			"stored": deliver,
		}
		if !locking {
			faults["late"] = func(commit []byte, server net.Conn) { <-answered; deliver(commit, server); close(delivered) }
		}
		for kind, apply := range faults {
			name := fmt.Sprint("cut off: ", kind, locking)
			for range 2 {
				require.NoError(t, p.commit("warm", decide))
			}
			armed.Store(&apply)
			require.NoError(t, p.commit(name, decide))
			require.Nil(t, armed.Load(), "the fault must have struck")
			if want["warm"], want[name] = want["warm"]+2, 1; kind == "late" {
				close(answered)
				<-delivered
			}
		}
	}
	require.Equal(t, want, d.chain())
	require.Equal(t, 15, p.count(t))
}
