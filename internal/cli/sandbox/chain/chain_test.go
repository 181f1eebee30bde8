package chain

import (
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring/witness"
)

func TestBlocksSurviveRestarts(t *testing.T) {
	key, err := crypto.GenerateKey()
	require.NoError(t, err)
	dir, self := t.TempDir(), crypto.PubkeyToAddress(key.PublicKey)
	var sent []*types.Transaction
	for nonce := range uint64(3) {
		chain, err := Start(dir, self, slog.Default())
		require.NoError(t, err)
		client, err := ethclient.Dial(chain.URL)
		require.NoError(t, err)
		sent = append(sent, types.MustSignNewTx(key, types.NewLondonSigner(big.NewInt(witness.PracticeChainID)),
			&types.DynamicFeeTx{Nonce: nonce, To: &self, Gas: 100_000, GasTipCap: big.NewInt(1e9), GasFeeCap: big.NewInt(9e9)}))
		require.NoError(t, client.SendTransaction(t.Context(), sent[nonce]))
		for _, transaction := range sent {
			require.Eventually(t, func() bool {
				_, err := client.TransactionReceipt(t.Context(), transaction.Hash())
				return err == nil
			}, 20*time.Second, 10*time.Millisecond)
		}
		require.NoError(t, chain.Close())

		// What a kill in the middle of a write leaves.
		blocks, err := os.OpenFile(filepath.Join(dir, "blocks.rlp"), os.O_WRONLY|os.O_APPEND, 0)
		require.NoError(t, err)
		_, err = blocks.Write([]byte{0xf9, 0x03, 0x00, 0x01})
		require.NoError(t, err)
		require.NoError(t, blocks.Close())
	}
}
