package ledger_test

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestACommitThatIsCutOffHappensExactlyOnce(t *testing.T) {
	testenv.Slow(t)
	d := newDatabase(t)
	proxy := testenv.NewProxy(t, d.url, "cut off")
	p, other := d.process(proxy.URL), d.process(d.url)
	want := map[string]int{}
	// Another writer makes this one take the lock first; alone, it commits in one round trip.
	for _, locking := range []bool{false, true} {
		decide := func(tx *store.Tx) error {
			_, _ = tx.Add(ledger.Add{Key: "sum", Delta: money.FromInt(1)})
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
			first := p
			if locking {
				first = other
			}
			require.NoError(t, first.commit("warm", decide))
			require.NoError(t, p.commit("warm", decide))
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
	p.requireCounter(t, "sum", 21)
}

// Callers that keep the writer busy have it sign one batch while the one before is cut off.
func TestABatchSignedAheadOfALostCommitIsSignedAgain(t *testing.T) {
	d := newDatabase(t)
	proxy := testenv.NewProxy(t, d.url, "marked")
	p := d.process(proxy.URL)
	const callers, each = 16, 30
	faults := []testenv.Fault{testenv.LoseCommit, testenv.StoreCommit, testenv.CutCommit}
	var group errgroup.Group
	for caller := range callers {
		group.Go(func() (err error) {
			for i := 0; err == nil && i < each; i++ {
				if caller == 0 && i%3 == 0 {
					proxy.Armed.Store(&faults[i/3%len(faults)])
				}
				err = p.commit("marked", spend(ledger.Add{Key: "sum", Delta: money.FromInt(1)}))
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, map[string]int{"marked": callers * each}, d.chain())
	p.requireCounter(t, "sum", callers*each)
}
