package witness

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// Bounds on the search for a lost anchor.
const (
	searchTimeout  = 15 * time.Second
	searchedBlocks = 10_000
)

// explainNonce says what it means that the account's last nonce is not in the ledger. The
// count is only the node's word, and other things raise it, so by itself it shows no loss.
func (e *EVM) explainNonce(ctx context.Context, ledger Ledger, at position) error {
	loss := records.Loss{ChainID: at.account.ChainID, Address: at.account.Address, Nonces: at.mined}
	used := fmt.Sprintf("account %s has used nonce %d on chain %d, and the ledger has no record of it", at.account.Address, at.mined-1, at.account.ChainID)
	// The caller's deadline is for a node that does not answer, and this one has.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), searchTimeout)
	defer cancel()
	if e.findLostAnchor(ctx, ledger, at) {
		return &BehindError{loss, fmt.Errorf("%w: %s; the chain holds a checkpoint of this company that the ledger lacks", ErrDiverged, used)}
	}
	return &BehindError{loss, fmt.Errorf("%w: %s. If an older database was restored, stop bylaw and run `bylaw restore --declare`. "+
		"If not, try another node, or anchor from a new account", ErrUnexplained, used)}
}

// findLostAnchor goes back through the account's unrecorded transactions, and reports
// whether one carries a checkpoint that this company signed and the ledger does not extend.
func (e *EVM) findLostAnchor(ctx context.Context, ledger Ledger, at position) bool {
	head, err := e.Node.head(ctx)
	if err != nil {
		return false
	}
	count, number, hasState := at.mined, uint64(head.Number), true
	for scanned := 0; number > 0 && scanned < searchedBlocks; number, scanned = number-1, scanned+1 {
		// No call finds a transaction by its nonce. Old counts lead to its block, and without them each block is read.
		if hasState {
			number, count, hasState = e.Node.lastBlockToRaise(ctx, at.account, count, number)
		}
		sent, err := e.Node.sentIn(ctx, at.account, number)
		if err != nil {
			return false
		}
		for _, transaction := range slices.Backward(sent) {
			if isAccountedFor(ctx, ledger, at.account, transaction.Nonce) {
				return false
			}
			if note, err := transaction.Note(); err == nil && errors.Is(ledger.Extends(ctx, note), ErrDiverged) {
				return true
			}
			count = min(count, transaction.Nonce)
		}
		if count == 0 || isAccountedFor(ctx, ledger, at.account, count-1) {
			return false
		}
	}
	return false
}

func isAccountedFor(ctx context.Context, ledger Ledger, account Account, nonce uint64) bool {
	sent, err := ledger.Transactions(ctx, account, nonce)
	return err != nil || len(sent) > 0
}

// lastBlockToRaise returns the first block, up to latest, after which the account had sent count
// transactions, and the count before it. If the node lacks that state, the block is the oldest that it has.
func (n *Node) lastBlockToRaise(ctx context.Context, account Account, count, latest uint64) (number, before uint64, hasState bool) {
	before, hasState = 0, true
	for earlier := uint64(0); earlier+1 < latest; {
		middle := earlier + (latest-earlier)/2
		switch then, err := n.number(ctx, "eth_getTransactionCount", account.Address, hexutil.Uint64(middle)); {
		case err != nil:
			earlier, before, hasState = middle, count, false
		case then < count:
			earlier, before, hasState = middle, then, true
		default:
			latest = middle
		}
	}
	return latest, before, hasState
}

// sentIn returns the transactions in a block that the account's key signed.
func (n *Node) sentIn(ctx context.Context, account Account, number uint64) (sent []Transaction, err error) {
	var found struct {
		Transactions []jsontext.Value `json:"transactions"`
	}
	if err := n.call(ctx, &found, "eth_getBlockByNumber", hexutil.Uint64(number), true); err != nil {
		return nil, err
	}
	for _, text := range found.Transactions {
		var claimed struct {
			From string `json:"from"`
		}
		signed := new(types.Transaction)
		if json.Unmarshal(text, &claimed) != nil || !strings.EqualFold(claimed.From, account.Address) || signed.UnmarshalJSON(text) != nil {
			continue
		}
		if transaction, err := describe(signed); err == nil && transaction.Account == account {
			sent = append(sent, transaction)
		}
	}
	return sent, nil
}
