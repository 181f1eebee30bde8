// Package witnesstest runs other people's witnesses for tests: anvil, an EVM
// node that is not go-ethereum, and OpenSSL's timestamp authority.
package witnesstest

import (
	"bufio"
	"crypto/ecdsa"
	"io"
	"math/big"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// AnvilChainID is the chain that anvil runs unless told otherwise.
const AnvilChainID = 31337

// Anvil is a running node with one account for anchoring.
type Anvil struct {
	URL     string
	Key     *ecdsa.PrivateKey
	Address string

	t      testing.TB
	client *rpc.Client
}

// StartAnvil runs a node until the test ends. It mines each transaction at once,
// unless given --no-mining.
func StartAnvil(t testing.TB, args ...string) *Anvil {
	t.Helper()
	// The binary itself: killing npm's wrapper would leave it running.
	binaries, _ := filepath.Glob(filepath.Join(testenv.NodeTools(t), "node_modules", "@foundry-rs", "anvil-*", "bin", "anvil"))
	require.NotEmpty(t, binaries, "npm installed no anvil for this platform")
	command := exec.CommandContext(t.Context(), binaries[0], append([]string{"--port", "0", "--accounts", "1"}, args...)...)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // it is killed

	a := &Anvil{t: t}
	for lines := bufio.NewScanner(output); a.URL == "" && lines.Scan(); {
		if _, address, found := strings.Cut(lines.Text(), "Listening on "); found {
			a.URL = "http://" + address
		}
	}
	require.NotEmpty(t, a.URL, "anvil did not start")
	go func() { _, _ = io.Copy(io.Discard, output) }()
	a.client, err = rpc.Dial(a.URL)
	require.NoError(t, err)
	a.Key, err = crypto.GenerateKey()
	require.NoError(t, err)
	a.Address = crypto.PubkeyToAddress(a.Key.PublicKey).Hex()
	a.Fund()
	return a
}

// Call makes a JSON-RPC call, and decodes its result unless that is nil.
func (a *Anvil) Call(result any, method string, args ...any) {
	a.t.Helper()
	require.NoError(a.t, a.client.Call(result, method, args...))
}

// Fund gives the account one ether.
func (a *Anvil) Fund() { a.Call(nil, "anvil_setBalance", a.Address, hexutil.Uint64(1e18)) }

// Mine adds blocks.
func (a *Anvil) Mine(blocks uint64) { a.Call(nil, "anvil_mine", hexutil.Uint64(blocks)) }

// Nonce returns how many transactions the account has, "latest" or "pending".
func (a *Anvil) Nonce(tag string) int {
	var count hexutil.Uint
	a.Call(&count, "eth_getTransactionCount", a.Address, tag)
	return int(count)
}

// Send has the account send itself a transaction, as someone else with its key could, and waits until it is mined.
func (a *Anvil) Send(data string) {
	self := crypto.PubkeyToAddress(a.Key.PublicKey)
	raw, err := types.MustSignNewTx(a.Key, types.NewLondonSigner(big.NewInt(AnvilChainID)), &types.DynamicFeeTx{
		Nonce: uint64(a.Nonce("latest")), To: &self, Data: []byte(data), Gas: 100_000, GasFeeCap: big.NewInt(1e11), GasTipCap: big.NewInt(1e9), //nolint:gosec // a count
	}).MarshalBinary()
	require.NoError(a.t, err)
	a.Call(nil, "eth_sendRawTransaction", hexutil.Bytes(raw))
	a.Mine(1)
}
