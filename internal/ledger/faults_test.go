package ledger_test

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/money"
	"github.com/bylaw/bylaw/internal/store"
	"github.com/bylaw/bylaw/internal/testenv"
)

func TestACommitThatIsCutOffHappensExactlyOnce(t *testing.T) {
	d := newDatabase(t)
	proxy := testenv.NewProxy(t, d.url, "cut off")
	p := d.process(proxy.URL)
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
		faults := map[string]testenv.Fault{"lost": testenv.LoseCommit, "halved": testenv.CutCommit, "stored": testenv.StoreCommit}
		if !locking {
			faults["late"] = func(commit []byte, server net.Conn) {
				<-answered
				testenv.StoreCommit(commit, server)
				close(delivered)
			}
		}
		for kind, apply := range faults {
			name := fmt.Sprint("cut off: ", kind, locking)
			for range 2 {
				require.NoError(t, p.commit("warm", decide))
			}
			proxy.Armed.Store(&apply)
			require.NoError(t, p.commit(name, decide))
			require.Nil(t, proxy.Armed.Load(), "the fault must have struck")
			if want["warm"], want[name] = want["warm"]+2, 1; kind == "late" {
				close(answered)
				<-delivered
			}
		}
	}
	require.Equal(t, want, d.chain())
	require.Equal(t, 21, p.count(t))
}
