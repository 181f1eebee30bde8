package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"
)

// ErrIndexing means that the node cannot yet say whether a transaction is mined.
var ErrIndexing = errors.New("the node is still indexing transactions")

// ErrNotShown means that the node lacks a block that its chain has, as one that has pruned its history does.
var ErrNotShown = errors.New("the node does not have the block")

// Node reads an EVM chain. It asks for plain JSON, because go-ethereum's typed
// client rejects the blocks of chains that have transaction types of their own.
type Node struct{ client *rpc.Client }

type block struct {
	Number       hexutil.Uint64 `json:"number"`
	BaseFee      *hexutil.Big   `json:"baseFeePerGas"`
	Transactions []string       `json:"transactions"`
}

// NewNode returns a client of the JSON-RPC endpoint. It connects when first used.
func NewNode(url string) (*Node, error) {
	if err := checkURL(url); err != nil {
		return nil, fmt.Errorf("the chain's node: %w", err)
	}
	client, err := rpc.DialOptions(context.Background(), url, rpc.WithHTTPClient(patientClient()))
	return &Node{client}, withoutURL(err)
}

func (n *Node) call(ctx context.Context, result any, method string, args ...any) error {
	err := n.client.CallContext(ctx, result, method, args...)
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), "transaction indexing is in progress") {
		return ErrIndexing
	}
	if refused, ok := errors.AsType[rpc.HTTPError](err); ok {
		err = errors.New(refused.Status) // its body may repeat the URL
	}
	return fmt.Errorf("the chain's node, asked for %s: %w", method, withoutURL(err))
}

func (n *Node) number(ctx context.Context, method string, args ...any) (uint64, error) {
	var number hexutil.Uint64
	err := n.call(ctx, &number, method, args...)
	return uint64(number), err
}

// ChainID returns the id of the node's chain.
func (n *Node) ChainID(ctx context.Context) (uint64, error) { return n.number(ctx, "eth_chainId") }

// MinedCount returns how many of the account's transactions are mined, having
// checked that the node is on the account's chain.
func (n *Node) MinedCount(ctx context.Context, account Account) (uint64, error) {
	chainID, err := n.ChainID(ctx)
	if err != nil {
		return 0, err
	} else if chainID != account.ChainID {
		return 0, fmt.Errorf("the node is on chain %d, but the ledger is anchored on chain %d", chainID, account.ChainID)
	}
	return n.number(ctx, "eth_getTransactionCount", account.Address, "latest")
}

// Find returns the number of the canonical block that holds a transaction, or 0.
// An error, ErrNotShown among them, means that the node cannot say.
// Nodes forget old receipts, so it first looks in the block hinted at, if any.
func (n *Node) Find(ctx context.Context, hash string, hint uint64) (uint64, error) {
	found, unshown := n.within(ctx, hash, hint)
	if found != 0 || unshown != nil && !errors.Is(unshown, ErrNotShown) {
		return found, unshown
	}
	var receipt *struct {
		Block hexutil.Uint64 `json:"blockNumber"`
	}
	if err := n.call(ctx, &receipt, "eth_getTransactionReceipt", hash); err != nil || receipt == nil {
		return 0, cmp.Or(err, unshown)
	}
	// A receipt can outlive its block's place in the chain.
	return n.within(ctx, hash, uint64(receipt.Block))
}

func (n *Node) within(ctx context.Context, hash string, number uint64) (uint64, error) {
	if number == 0 {
		return 0, nil
	}
	var found *block
	err := n.call(ctx, &found, "eth_getBlockByNumber", hexutil.Uint64(number), false)
	switch {
	case err != nil:
		return 0, err
	case found == nil:
		return 0, n.explainMissing(ctx, number)
	case !slices.Contains(found.Transactions, hash):
		return 0, nil
	}
	return number, nil
}

// explainMissing returns nil only if the chain itself has no such block.
func (n *Node) explainMissing(ctx context.Context, number uint64) error {
	head, err := n.number(ctx, "eth_blockNumber")
	if err != nil {
		return err
	}
	var syncing any
	if number <= head || n.call(ctx, &syncing, "eth_syncing") == nil && syncing != false {
		return ErrNotShown
	}
	return nil
}

func (n *Node) head(ctx context.Context) (block, error) {
	var head block
	err := n.call(ctx, &head, "eth_getBlockByNumber", "latest", false)
	return head, err
}

// finalized returns the last block that the chain will not undo, or nil if it has no such notion.
func (n *Node) finalized(ctx context.Context) (*block, error) {
	var final *block
	err := n.call(ctx, &final, "eth_getBlockByNumber", "finalized", false)
	if IsRefusal(err) {
		return nil, nil
	}
	return final, err
}

// IsRefusal reports whether an error is the node's own answer, so that asking again is no use.
func IsRefusal(err error) bool {
	refusal, answered := errors.AsType[rpc.Error](err)
	return answered && !isBusyCode(refusal.ErrorCode()) || errors.Is(err, ErrNotShown)
}
