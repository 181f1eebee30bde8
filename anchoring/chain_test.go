package anchoring_test

import (
	"math/big"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/config"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/outbox/notice"
)

type request = witnesstest.Request

// step asks the chain once, and reports whether it holds the checkpoint.
func (f *fixture) step(plan anchoring.Plan) bool {
	f.t.Helper()
	held, err := f.Publish(f.t.Context(), witness.NameEVM, plan.Size)
	require.NoError(f.t, err)
	return held
}

func (f *fixture) plan() anchoring.Plan {
	plan, err := f.Prepare(f.t.Context())
	require.NoError(f.t, err)
	return plan
}

func TestVerifyRetriesABusyNodeAndPassesOverWhatItCannotShow(t *testing.T) {
	anvil := witnesstest.StartAnvil(t)
	f := newFixture(t, onAnvil(anvil), nil)
	f.mustRun()
	anvil.Mine(3)

	var asked atomic.Int32
	busy := anvil.Proxy(func(r *request) {
		switch asked.Add(1) {
		case 1, 5:
			r.Status(http.StatusTooManyRequests)
		case 3:
			r.Refuse(-32005, "limit exceeded")
		}
	})
	require.Contains(t, f.verify(busy).String(), "1 anchor by "+anvil.Address+", found")

	for name, answer := range map[string]func(*request){
		"null":    func(r *request) { r.Reply(`"result":null`) },
		"pruned":  func(r *request) { r.Refuse(4444, "pruned history unavailable") },
		"refused": func(r *request) { r.Status(http.StatusForbidden) },
	} {
		report := f.verify(anvil.Proxy(func(r *request) {
			if r.Method == "eth_getTransactionReceipt" || r.Method == "eth_getBlockByNumber" && r.Params[0] != "latest" {
				answer(r)
			}
		}))
		require.Equal(t, verify.Valid, report.Verdict, name)
		require.Contains(t, report.String(), "1 anchor that the node cannot show", name)
		require.NotContains(t, report.String(), "1 anchor by", name)
	}
}

func TestATransactionThatTheNodeAlreadyHasIsPending(t *testing.T) {
	anvil := witnesstest.StartAnvil(t, "--no-mining")
	var refusal atomic.Value
	settings := onAnvil(anvil)
	settings["ANCHOR_RPC_URL"] = anvil.Proxy(func(r *request) {
		if words, _ := refusal.Load().(string); r.Method == "eth_getTransactionByHash" {
			r.Reply(`"result":null`)
		} else if r.Method == "eth_sendRawTransaction" && words != "" {
			r.Refuse(-32000, words)
		}
	})
	f := newFixture(t, settings, nil)
	plan := f.plan()
	require.False(t, f.step(plan))
	for _, words := range []string{"", "already known", "AlreadyKnown", "Known transaction", "ALREADY_EXISTS", "nonce too low"} {
		refusal.Store(words)
		require.False(t, f.step(plan), words)
	}
	refusal.Store("unknown transaction type")
	_, err := f.Publish(t.Context(), witness.NameEVM, plan.Size)
	require.ErrorContains(t, err, "unknown transaction type")
	anvil.Mine(1)
	require.True(t, f.step(plan))
}

func TestAnAnchorIsFinalWhenItsChainSaysSo(t *testing.T) {
	anvil := witnesstest.StartAnvil(t, "--no-mining")
	var lacksTag atomic.Bool
	settings := onAnvil(anvil)
	delete(settings, "ANCHOR_CONFIRMATIONS")
	settings["ANCHOR_RPC_URL"] = anvil.Proxy(func(r *request) {
		if lacksTag.Load() && r.Method == "eth_getBlockByNumber" && r.Params[0] == "finalized" {
			r.Refuse(-32602, "invalid block tag")
		}
	})
	f := newFixture(t, settings, nil)
	for _, blocks := range []uint64{65, 12} { // anvil finalizes a block 64 later
		f.work()
		plan := f.plan()
		require.False(t, f.step(plan))
		anvil.Mine(blocks - 1)
		require.False(t, f.step(plan))
		anvil.Mine(1)
		require.True(t, f.step(plan))
		lacksTag.Store(true)
	}
}

func TestTheFeeCeilingMayBeUnderOneGwei(t *testing.T) {
	read := func(gwei string) ([]witness.Witness, error) {
		settings := map[string]string{"ANCHOR_RPC_URL": "http://127.0.0.1:1", "ANCHOR_MAX_FEE_GWEI": gwei, "ANCHOR_PRIVATE_KEY": hexutil.Encode(append(make([]byte, 31), 1))}
		return anchoring.ReadWitnesses(config.Parse(settings))
	}
	for gwei, wei := range map[string]int64{"0.05": 5e7, ".5": 5e8, "0.000000001": 1, "3": 3e9, "": 200e9} {
		witnesses, err := read(gwei)
		require.NoError(t, err)
		require.Equal(t, big.NewInt(wei), witnesses[0].(*witness.EVM).MaxFee)
	}
	for _, gwei := range []string{"0", "-1", "0.0000000001", "1/2", "0,5"} {
		_, err := read(gwei)
		require.ErrorContains(t, err, "ANCHOR_MAX_FEE_GWEI", gwei)
	}
}

func TestARaisedNonceIsAnAlarmAndNoMore(t *testing.T) {
	for name, raise := range map[string]func(anvil *witnesstest.Anvil, lies *atomic.Bool, oldNote string){
		"a node that lies": func(_ *witnesstest.Anvil, lies *atomic.Bool, _ string) { lies.Store(true) },
		"a deposit": func(anvil *witnesstest.Anvil, _ *atomic.Bool, _ string) {
			anvil.Call(nil, "anvil_setNonce", anvil.Address, "0x2")
			anvil.Mine(1)
		},
		"an old checkpoint sent again": func(anvil *witnesstest.Anvil, _ *atomic.Bool, oldNote string) { anvil.Send(oldNote) },
		"a forged checkpoint":          func(anvil *witnesstest.Anvil, _ *atomic.Bool, oldNote string) { anvil.Send("x" + oldNote) },
	} {
		t.Run(name, func(t *testing.T) {
			anvil, lies := witnesstest.StartAnvil(t), new(atomic.Bool)
			settings := onAnvil(anvil)
			settings["ANCHOR_RPC_URL"] = anvil.Proxy(func(r *request) {
				if lies.Load() && r.Method == "eth_getTransactionCount" {
					r.Reply(`"result":"0xffffffffff"`)
				}
			})
			c := apptest.New(t, apptest.Options{Settings: settings})
			f := &fixture{Service: c.Anchors, t: t, pool: c.Pool, engine: c.Engine}
			f.mustRun()
			token := c.Token("growth")
			require.NoError(t, c.Engine.Do(t.Context(), authority.Operator, "subscribe", func(c *govern.Call) error { return notice.SetWanted(c, true) }).Err())

			raise(anvil, lies, f.status().Witnesses[0].Checkpoint)
			require.NoError(t, c.Recover(t.Context()))
			require.Contains(t, f.mustRun().Alarm, "has used nonce")
			require.False(t, c.View().Company.Paused)
			require.NoError(t, c.TryWith(token, "todo_list", apptest.Args{}).Err())
			told, err := notice.Queue.Count(c.View().Tx, notice.Waiting)
			require.NoError(t, err)
			require.Equal(t, 1, told)

			if lies.Swap(false) {
				require.Empty(t, f.mustRun().Alarm)
			}
		})
	}
}
