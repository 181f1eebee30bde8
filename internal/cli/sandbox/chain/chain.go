// Package chain runs a sandbox's practice chain: go-ethereum in this process,
// mining a block for each transaction. Only the command imports it,
// because it is slow to build and to link.
package chain

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/eth"
	"github.com/ethereum/go-ethereum/eth/catalyst"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/event"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/p2p"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/rlp"
)

// Chain is a running practice chain. Its state is in memory, and is rebuilt at
// each start from a file of its blocks, which a kill cannot corrupt.
type Chain struct {
	// URL is its JSON-RPC endpoint, on loopback.
	URL string

	stack    *node.Node
	backend  *eth.Ethereum
	blocks   *os.File
	arrivals event.Subscription
	stopped  chan struct{}
}

// Start runs the chain kept in dir, on which the funded account has ether.
func Start(dir string, funded common.Address, log *slog.Logger) (_ *Chain, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	c := &Chain{stopped: make(chan struct{})}
	if c.blocks, err = os.OpenFile(filepath.Join(dir, "blocks.rlp"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("start the practice chain: %w", err), c.Close())
		}
	}()
	if c.stack, err = node.New(nodeConfig()); err != nil {
		return nil, err
	}
	if c.backend, err = eth.New(c.stack, chainConfig(funded)); err != nil {
		return nil, err
	}
	if err := c.replay(); err != nil {
		return nil, err
	}
	if err := c.stack.Start(); err != nil {
		return nil, err
	}
	beacon, err := catalyst.NewSimulatedBeacon(0, common.Address{}, c.backend)
	if err != nil {
		return nil, err
	}
	arrived := make(chan core.NewTxsEvent, 1024) // mining waits for the pool, which must not wait for it
	c.arrivals = c.backend.TxPool().SubscribeTransactions(arrived, true)
	go c.mine(beacon, arrived, log)
	c.URL = c.stack.HTTPEndpoint()
	return c, nil
}

// Close stops the chain.
func (c *Chain) Close() (err error) {
	if c.arrivals != nil {
		c.arrivals.Unsubscribe()
		<-c.stopped
	}
	if c.stack != nil {
		err = c.stack.Close()
	}
	return errors.Join(err, c.blocks.Close())
}

func nodeConfig() *node.Config {
	config := node.DefaultConfig
	config.DataDir, config.IPCPath = "", ""
	config.P2P = p2p.Config{NoDiscovery: true, NoDial: true}
	config.HTTPHost, config.HTTPPort, config.HTTPModules = "127.0.0.1", 0, []string{"eth", "net", "web3"}
	return &config
}

func chainConfig(funded common.Address) *ethconfig.Config {
	config := ethconfig.Defaults
	config.Genesis = genesis(config.Miner.GasCeil, funded)
	config.SyncMode = ethconfig.FullSync
	config.Miner.GasPrice = big.NewInt(1)
	config.TxPool.NoLocals, config.LogNoHistory = true, true
	config.DatabaseCache, config.TrieCleanCache, config.TrieDirtyCache, config.SnapshotCache = 1, 1, 1, 0 // MiB
	return &config
}

// genesis is go-ethereum's developer block without the forks after Osaka. Those change
// with each of its releases, and stored blocks must go on descending from the same block.
func genesis(gasLimit uint64, funded common.Address) *core.Genesis {
	block := core.DeveloperGenesisBlock(gasLimit, &funded)
	block.Config.AmsterdamTime, block.Config.BogotaTime = nil, nil
	delete(block.Alloc, params.ValidatorPQRegistrationAddress)
	delete(block.Alloc, params.BuilderPQRegistrationAddress)
	return block
}

// replay imports the stored blocks. It drops a last one that a kill cut short;
// its sender sends the transaction again.
func (c *Chain) replay() error {
	stored, err := io.ReadAll(c.blocks)
	if err != nil {
		return err
	}
	var blocks types.Blocks
	whole := 0
	for whole < len(stored) {
		_, _, rest, err := rlp.Split(stored[whole:])
		if err != nil {
			break
		}
		end, block := len(stored)-len(rest), new(types.Block)
		if err := rlp.DecodeBytes(stored[whole:end], block); err != nil {
			return fmt.Errorf("%s: %w", c.blocks.Name(), err)
		}
		blocks, whole = append(blocks, block), end
	}
	if _, err := c.backend.BlockChain().InsertChain(blocks); err != nil {
		return fmt.Errorf("%s: %w", c.blocks.Name(), err)
	}
	return c.blocks.Truncate(int64(whole))
}

func (c *Chain) mine(beacon *catalyst.SimulatedBeacon, arrived <-chan core.NewTxsEvent, log *slog.Logger) {
	defer close(c.stopped)
	for {
		select {
		case <-c.arrivals.Err(): //nolint:errcheck // the channel only closes
			return
		case <-arrived:
		}
		parent := c.backend.BlockChain().CurrentBlock().Hash()
		if head := beacon.Commit(); head != parent {
			if err := errors.Join(rlp.Encode(c.blocks, c.backend.BlockChain().GetBlockByHash(head)), c.blocks.Sync()); err != nil {
				log.Error("the practice chain could not store a block, and has stopped mining", "error", err)
				c.arrivals.Unsubscribe()
			}
		}
	}
}
