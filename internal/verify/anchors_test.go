package verify_test

import (
	"bytes"
	"context"
	"math/big"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

// anchored is a company whose witnesses record into its ledger.
type anchored struct {
	*Company
	witness.Ledger // what these tests' witnesses never ask
	sent           map[uint64][]witness.Sent
}

func (a *anchored) Transactions(_ context.Context, _ witness.Account, nonce uint64) ([]witness.Sent, error) {
	return a.sent[nonce], nil
}

func (a *anchored) Record(_ context.Context, transaction witness.Transaction, _ int) error {
	a.sent[transaction.Nonce] = append(a.sent[transaction.Nonce], witness.Sent{Transaction: transaction, At: time.Now()})
	a.note(transaction)
	return nil
}

func (a *anchored) note(evidence authority.Evidence) {
	a.Write(Step(authority.System("anchor"), "anchor"), evidence)
}

func (a *anchored) anchor(t *testing.T, target witness.Witness) (receipt *witness.Receipt) {
	a.Write(Call("growth", "issue_create", 0))
	a.note(witness.Mark{})
	for checkpoint := a.Checkpoint(); receipt == nil; {
		receipt = Must(target.Publish(t.Context(), a, checkpoint))
	}
	if a.note(*receipt); receipt.Mined != nil {
		a.sent[receipt.Mined.Nonce][0].Confirmed = true
	}
	return receipt
}

func TestAnchorsOnAChain(t *testing.T) {
	anvil := witnesstest.StartAnvil(t)
	node := Must(witness.NewNode(anvil.URL))
	target := &witness.EVM{Node: node, Key: anvil.Key, ChainID: witnesstest.AnvilChainID, Confirmations: 1, MaxFee: big.NewInt(1e11), ReplaceAfter: time.Hour}
	a := &anchored{Company: founded(), sent: map[uint64][]witness.Sent{}}
	a.Pins.ChainID, a.Pins.AnchorAddress = target.ChainID, anvil.Address
	forged := &anchored{Company: &Company{Trail: a.Fork(), Export: bytes.Clone(a.Export), Last: a.Last}}
	a.anchor(t, target)
	older, olderSize := bytes.Clone(a.Export), a.Last+1
	var snapshot string
	anvil.Call(&snapshot, "evm_snapshot")
	a.anchor(t, target)

	for _, quick := range []bool{false, true} {
		report := judge(t, a.Company, a.Export, verify.Options{Node: node, Quick: quick})
		require.True(t, report.Valid && report.Independent, report.String())
		require.Contains(t, report.String(), "2 anchors by "+anvil.Address)
		require.EqualValues(t, 2, report.Unanchored)
	}
	require.Contains(t, requireValid(t, a.Company).String(), "pass --rpc")

	report := judge(t, a.Company, older, verify.Options{Node: node})
	require.Equal(t, verify.Incomplete, report.Verdict)
	require.Contains(t, report.Later[0], "1 later anchor")
	requireFault(t, judge(t, a.Company, older, verify.Options{Node: node, Live: true}), olderSize, "an older database was restored")

	anvil.Call(nil, "evm_revert", snapshot)
	requireFault(t, judge(t, a.Company, a.Export, verify.Options{Node: node}), a.Last-1, "is not on chain 31337")

	_, err := verify.Ledger(t.Context(), bytes.NewReader(a.Export), a.Pins,
		verify.Options{Node: Must(witness.NewNode(witnesstest.StartAnvil(t, "--chain-id", "5").URL))})
	require.ErrorContains(t, err, "the node is on chain 5")

	// History is rewritten, and the old transactions are passed off as its anchors.
	forged.Write(Call("critic", "issue_create", 0))
	forged.note(witness.Mark{})
	forged.note(a.sent[0][0].Transaction)
	requireFault(t, judge(t, a.Company, forged.Export, verify.Options{}), forged.Last, "is not of this ledger's first 4 records")
}

func TestTimestamps(t *testing.T) {
	authority := witnesstest.StartAuthority(t)
	a := &anchored{Company: founded()}
	a.Now = time.Now().UTC().Add(-48 * time.Hour)
	backdated := &anchored{Company: &Company{Trail: a.Fork(), Export: bytes.Clone(a.Export), Last: a.Last}}
	backdated.anchor(t, Must(witness.NewTimestamper(authority.URL)))
	a.Now = time.Now().UTC()
	first := a.anchor(t, Must(witness.NewTimestamper(authority.URL)))
	report := requireValid(t, a.Company)
	require.False(t, report.Independent)
	require.Contains(t, report.String(), "whose root the keys do not pin")

	a.Pins.TimestampRoots = []string{string(Must(os.ReadFile(authority.RootFile)))}
	report = requireValid(t, a.Company)
	require.True(t, report.Independent)
	require.Regexp(t, `1 timestamp under the pinned roots, .* the last by "CN=test tsa"`, report.String())
	requireFault(t, judge(t, a.Company, backdated.Export, verify.Options{}), backdated.Last, "it was written later")

	a.note(witness.Mark{})
	a.note(witness.Receipt{Witness: witness.NameTimestamp, Checkpoint: a.Checkpoint().Note, Token: first.Token})
	requireFault(t, judge(t, a.Company, a.Export, verify.Options{}), a.Last, "a timestamp of something else")
}

func TestAFolderIsNoIndependentAnchor(t *testing.T) {
	a := &anchored{Company: founded()}
	a.anchor(t, witness.Folder(t.TempDir()))
	report := judge(t, a.Company, a.Export, verify.Options{Checkpoints: []verify.Outside{{Checkpoint: a.Checkpoint()}}})
	require.True(t, report.Valid)
	require.Contains(t, report.String(), "newer than it: 1.\nThis ledger is not independently anchored")
}
