package witness_test

import (
	"bytes"
	"errors"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

func evm(t *testing.T, anvil *witnesstest.Anvil) *witness.EVM {
	node, err := witness.NewNode(anvil.URL)
	require.NoError(t, err)
	return &witness.EVM{Node: node, Key: anvil.Key, Confirmations: 1, MaxFee: big.NewInt(200e9), ReplaceAfter: time.Hour}
}

func requirePending(t *testing.T, target witness.Witness, ledger *memoryLedger, checkpoint records.Checkpoint) {
	t.Helper()
	receipt, err := target.Publish(t.Context(), ledger, checkpoint)
	require.NoError(t, err)
	require.Nil(t, receipt)
}

func TestNothingIsSentUnlessRecorded(t *testing.T) {
	anvil, ledger := witnesstest.StartAnvil(t), newLedger()
	ledger.fail = errors.New("the database is down")
	_, err := evm(t, anvil).Publish(t.Context(), ledger, ledger.grow())
	require.ErrorIs(t, err, ledger.fail)
	require.Zero(t, anvil.Nonce("pending"))
}

func TestEmptyAccountLeavesNoNonceGap(t *testing.T) {
	anvil, ledger := witnesstest.StartAnvil(t), newLedger()
	witness := evm(t, anvil)
	witness.ReplaceAfter = 0
	anvil.Call(nil, "anvil_setBalance", anvil.Address, "0x0")
	for range 3 {
		_, err := witness.Publish(t.Context(), ledger, ledger.grow())
		require.ErrorContains(t, err, "needs funds")
	}
	require.Len(t, ledger.sent, 1)

	anvil.Fund()
	witness.ReplaceAfter = time.Hour
	receipt := settle(t, witness, ledger, ledger.grow())
	require.EqualValues(t, 1, receipt.Mined.Nonce)
	require.Len(t, ledger.sent, 2)
	require.Equal(t, 2, anvil.Nonce("latest"))
}

func TestStuckTransactionIsReplacedUpToTheCeiling(t *testing.T) {
	anvil, ledger := witnesstest.StartAnvil(t, "--no-mining"), newLedger()
	witness, checkpoint := evm(t, anvil), ledger.grow()
	witness.ReplaceAfter, witness.MaxFee = 0, big.NewInt(5e9)
	var err error
	for err == nil {
		_, err = witness.Publish(t.Context(), ledger, checkpoint)
	}
	require.ErrorContains(t, err, "over the ceiling")
	require.Greater(t, len(ledger.sent), 2)
	var before *types.Transaction
	for _, sent := range ledger.sent {
		signed := new(types.Transaction)
		require.NoError(t, signed.UnmarshalBinary(sent.Raw))
		require.Zero(t, signed.Nonce())
		require.LessOrEqual(t, signed.GasFeeCap().Int64(), witness.MaxFee.Int64())
		if before != nil {
			require.GreaterOrEqual(t, signed.GasTipCap().Int64()*10, before.GasTipCap().Int64()*11)
			require.GreaterOrEqual(t, signed.GasFeeCap().Int64()*10, before.GasFeeCap().Int64()*11)
		}
		before = signed
	}

	// A miner may still take the first one sent.
	anvil.Call(nil, "anvil_dropAllTransactions")
	anvil.Call(nil, "eth_sendRawTransaction", ledger.sent[0].Raw)
	anvil.Mine(1)
	require.Equal(t, ledger.sent[0].Hash, settle(t, witness, ledger, checkpoint).Mined.Transaction)
}

func TestReorganisationMakesItPendingAgain(t *testing.T) {
	anvil, ledger := witnesstest.StartAnvil(t, "--no-mining"), newLedger()
	witness, checkpoint := evm(t, anvil), ledger.grow()
	witness.Confirmations = 3
	var snapshot string
	anvil.Call(&snapshot, "evm_snapshot")
	requirePending(t, witness, ledger, checkpoint)
	anvil.Mine(2)
	requirePending(t, witness, ledger, checkpoint)

	anvil.Call(nil, "evm_revert", snapshot)
	anvil.Mine(5)
	requirePending(t, witness, ledger, checkpoint)
	anvil.Mine(2)
	requirePending(t, witness, ledger, checkpoint)
	anvil.Mine(1)
	require.EqualValues(t, 6, settle(t, witness, ledger, checkpoint).Mined.Block)
	require.Len(t, ledger.sent, 1)
}

func TestFreshNodeIsPolledUntilItHasIndexed(t *testing.T) {
	anvil, ledger := witnesstest.StartAnvil(t), newLedger()
	target, err := url.Parse(anvil.URL)
	require.NoError(t, err)
	var refusals atomic.Int32
	fresh := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("eth_getTransactionReceipt")) && refusals.Add(1) <= 3 {
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"transaction indexing is in progress"}}`)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer fresh.Close()
	onChain := evm(t, anvil)
	onChain.Node, err = witness.NewNode(fresh.URL)
	require.NoError(t, err)
	settle(t, onChain, ledger, ledger.grow())
	require.Greater(t, refusals.Load(), int32(3))
	require.Len(t, ledger.sent, 1)
}

func TestAnotherChainIsRefused(t *testing.T) {
	anvil, ledger := witnesstest.StartAnvil(t), newLedger()
	witness := evm(t, anvil)
	settle(t, witness, ledger, ledger.grow())

	witness.Node = evm(t, witnesstest.StartAnvil(t, "--chain-id", "5")).Node
	_, err := witness.Publish(t.Context(), ledger, ledger.grow())
	require.ErrorContains(t, err, "on chain 5, but the ledger is anchored on chain 31337")
	require.Len(t, ledger.sent, 1)
}

func TestTransactionMustBeWhatItSays(t *testing.T) {
	anvil, ledger := witnesstest.StartAnvil(t), newLedger()
	checkpoint := ledger.grow()
	settle(t, evm(t, anvil), ledger, checkpoint)
	transaction := ledger.sent[0].Transaction
	note, err := transaction.Note()
	require.NoError(t, err)
	require.Equal(t, checkpoint.Note, note)
	transaction.Nonce++
	_, err = transaction.Note()
	require.ErrorContains(t, err, "not what its signed bytes say")
}
