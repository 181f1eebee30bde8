package witness

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// EVM anchors on any chain with EIP-1559: a zero-value transaction from a
// dedicated account to itself, whose data is the checkpoint. The account's
// nonces number the anchors, so none can be hidden from someone who knows it.
type EVM struct {
	Node *Node
	Key  *ecdsa.PrivateKey
	// ChainID is the chain that Node must be on. If zero, it is the chain of the
	// account's last anchor, or the node's own for the first.
	ChainID uint64
	// Confirmations is how many blocks, its own included, make an anchor final.
	// If zero, the chain says when it is, or else defaultConfirmations do.
	Confirmations uint64
	// MaxFee is the most that a unit of gas may cost, in wei.
	MaxFee *big.Int
	// ReplaceAfter is how long a transaction may wait before its fee is raised.
	ReplaceAfter time.Duration
}

const defaultConfirmations = 12

// receiptLag is how long a node may count a new transaction as mined before it has its receipt.
const receiptLag = time.Minute

// position is how far the account has come, on the chain and in the ledger.
type position struct {
	account Account
	mined   uint64 // transactions on the chain
	last    *Sent  // the last one in the ledger
}

// Name implements Witness.
func (*EVM) Name() string { return NameEVM }

// Address returns the account's address.
func (e *EVM) Address() string { return crypto.PubkeyToAddress(e.Key.PublicKey).Hex() }

// Account returns where the next anchor goes.
func (e *EVM) Account(ctx context.Context, ledger Ledger) (Account, error) {
	account := Account{ChainID: e.ChainID, Address: e.Address()}
	if account.ChainID != 0 {
		return account, nil
	}
	var err error
	account.ChainID, err = ledger.LastChain(ctx, account.Address)
	if err == nil && account.ChainID == 0 {
		account.ChainID, err = e.Node.ChainID(ctx)
	}
	return account, err
}

// Check implements Witness.
func (e *EVM) Check(ctx context.Context, ledger Ledger) error {
	_, err := e.locate(ctx, ledger)
	return err
}

func (e *EVM) locate(ctx context.Context, ledger Ledger) (at position, err error) {
	if at.account, err = e.Account(ctx, ledger); err != nil {
		return at, err
	}
	// The chain is read first: whatever it holds was recorded before it was sent.
	at.mined, err = e.Node.MinedCount(ctx, at.account)
	if err != nil || at.mined == 0 {
		return at, err
	}
	sent, err := ledger.Transactions(ctx, at.account, at.mined-1)
	if errors.Is(err, ErrAcknowledged) {
		return at, nil
	} else if err != nil {
		return at, err
	} else if len(sent) == 0 {
		return at, e.explainNonce(ctx, ledger, at)
	}
	at.last = &sent[len(sent)-1]
	return at, nil
}

// Publish implements Witness.
func (e *EVM) Publish(ctx context.Context, ledger Ledger, checkpoint records.Checkpoint) (*Receipt, error) {
	receipt, err := e.publish(ctx, ledger, checkpoint)
	if errors.Is(err, ErrIndexing) || errors.Is(err, ErrNotShown) {
		return nil, nil
	}
	return receipt, err
}

func (e *EVM) publish(ctx context.Context, ledger Ledger, checkpoint records.Checkpoint) (*Receipt, error) {
	at, err := e.locate(ctx, ledger)
	if err != nil {
		return nil, err
	}
	// An unmined nonce comes first, whichever checkpoint it carries: it may have
	// failed to send, be stuck, or have been undone by a reorganisation.
	if waiting, err := ledger.Transactions(ctx, at.account, at.mined); err != nil {
		return nil, err
	} else if len(waiting) > 0 {
		return nil, e.push(ctx, ledger, waiting)
	}
	if at.last != nil {
		carried, err := at.last.Note()
		if err != nil {
			return nil, err
		}
		if records.ClaimedSize(carried) >= checkpoint.Size || !at.last.Confirmed {
			return e.confirm(ctx, ledger, at)
		}
	}
	return nil, e.sign(ctx, ledger, at.account, at.mined, []byte(checkpoint.Note), nil, 0)
}

// confirm returns the receipt of the last mined nonce, once it is deep enough.
func (e *EVM) confirm(ctx context.Context, ledger Ledger, at position) (*Receipt, error) {
	sent, err := ledger.Transactions(ctx, at.account, at.last.Nonce)
	if err != nil {
		return nil, err
	}
	// This is read first, so that depth is not counted on a chain that has
	// since replaced the transaction's block.
	final, err := e.lastFinalBlock(ctx)
	if err != nil {
		return nil, err
	}
	for _, attempt := range slices.Backward(sent) {
		block, err := e.Node.Find(ctx, attempt.Hash, 0)
		if err != nil {
			return nil, err
		} else if block == 0 {
			continue
		} else if block > final {
			return nil, nil
		}
		note, err := attempt.Note()
		return &Receipt{
			Witness: NameEVM, Checkpoint: note,
			Mined: &Mined{Account: at.account, Nonce: attempt.Nonce, Transaction: attempt.Hash, Block: block},
		}, err
	}
	if time.Since(at.last.At) < receiptLag {
		return nil, nil
	}
	return nil, fmt.Errorf("nonce %d is used, but the node shows none of the transactions recorded for it", at.last.Nonce)
}

func (e *EVM) lastFinalBlock(ctx context.Context) (uint64, error) {
	if e.Confirmations == 0 {
		if final, err := e.Node.finalized(ctx); err != nil {
			return 0, err
		} else if final != nil {
			return uint64(final.Number), nil
		}
	}
	head, err := e.Node.head(ctx)
	blocks := uint64(head.Number) + 1
	return blocks - min(blocks, cmp.Or(e.Confirmations, defaultConfirmations)), err
}

// push gets a recorded nonce mined: it sends the transaction again if the node
// lacks it, and replaces it once it has waited too long.
func (e *EVM) push(ctx context.Context, ledger Ledger, waiting []Sent) error {
	latest := waiting[len(waiting)-1]
	signed, err := latest.decode()
	if err != nil {
		return err
	}
	var known *struct{}
	err = e.Node.call(ctx, &known, "eth_getTransactionByHash", latest.Hash)
	if known == nil && (err == nil || errors.Is(err, ErrIndexing)) {
		err = e.send(ctx, latest.Transaction, signed)
	}
	// A higher fee is no cure for an empty account.
	if time.Since(latest.At) < e.ReplaceAfter || errors.Is(err, errNoFunds) {
		return err
	}
	return e.sign(ctx, ledger, latest.Account, latest.Nonce, signed.Data(), signed, len(waiting))
}

// sign records and sends a transaction, which may replace an earlier one.
func (e *EVM) sign(ctx context.Context, ledger Ledger, account Account, nonce uint64, data []byte, replaced *types.Transaction, attempt int) error {
	tip, feeCap, err := e.fees(ctx, replaced)
	if err != nil {
		return err
	}
	gas, err := e.Node.number(ctx, "eth_estimateGas", struct {
		From string        `json:"from"`
		To   string        `json:"to"`
		Data hexutil.Bytes `json:"data"`
	}{account.Address, account.Address, data})
	if err != nil {
		return err
	}
	chainID, self := new(big.Int).SetUint64(account.ChainID), crypto.PubkeyToAddress(e.Key.PublicKey)
	signed, err := types.SignNewTx(e.Key, types.NewLondonSigner(chainID), &types.DynamicFeeTx{
		ChainID: chainID, Nonce: nonce, To: &self, Data: data, GasTipCap: tip, GasFeeCap: feeCap,
		Gas: gas + gas/4, // on a rollup the estimate moves with the price of data
	})
	if err != nil {
		return err
	}
	transaction, err := describe(signed)
	if err != nil {
		return err
	}
	// A crash after this leaves a recorded nonce, which push sends.
	if err := ledger.Record(ctx, transaction, attempt); err != nil {
		return err
	}
	return e.send(ctx, transaction, signed)
}

// fees returns what the node suggests, within the ceiling, and enough to replace
// an earlier transaction: nodes ask for a tenth more on both tip and cap.
func (e *EVM) fees(ctx context.Context, replaced *types.Transaction) (tip, feeCap *big.Int, err error) {
	head, err := e.Node.head(ctx)
	if err != nil {
		return nil, nil, err
	} else if head.BaseFee == nil {
		return nil, nil, errors.New("the chain has no EIP-1559 fees")
	}
	var suggested hexutil.Big
	if err := e.Node.call(ctx, &suggested, "eth_maxPriorityFeePerGas"); err != nil {
		return nil, nil, err
	}
	leastTip, leastCap := new(big.Int), head.BaseFee.ToInt()
	if replaced != nil {
		leastTip, leastCap = raised(replaced.GasTipCap()), larger(leastCap, raised(replaced.GasFeeCap()))
	}
	if leastCap.Cmp(e.MaxFee) > 0 {
		return nil, nil, fmt.Errorf("a transaction now needs %s wei for each unit of gas, which is over the ceiling of %s", leastCap, e.MaxFee)
	}
	tip = larger(suggested.ToInt(), leastTip)
	feeCap = new(big.Int).Lsh(head.BaseFee.ToInt(), 1)
	feeCap = smaller(larger(feeCap.Add(feeCap, tip), leastCap), e.MaxFee)
	return smaller(tip, feeCap), feeCap, nil
}

var errNoFunds = errors.New("the anchor account needs funds")

// alreadyTaken matches the ways in which nodes say that they have a transaction, or have just mined its nonce.
var alreadyTaken = regexp.MustCompile(`(?i)already[ _]?(known|imported|exists|in (the )?mempool)|\bknown[ _]transaction|nonce[ _]too[ _]low|oldnonce`)

func (e *EVM) send(ctx context.Context, transaction Transaction, signed *types.Transaction) error {
	err := e.Node.call(ctx, nil, "eth_sendRawTransaction", transaction.Raw)
	if IsRefusal(err) && alreadyTaken.MatchString(err.Error()) {
		return nil
	}
	// Nodes word their refusals differently, so the balance tells the cause.
	var balance hexutil.Big
	if err != nil && e.Node.call(ctx, &balance, "eth_getBalance", transaction.Address, "latest") == nil && balance.ToInt().Cmp(signed.Cost()) < 0 {
		return fmt.Errorf("%w: %s has %s wei on chain %d, and an anchor may cost %s",
			errNoFunds, transaction.Address, balance.ToInt(), transaction.ChainID, signed.Cost())
	}
	return err
}

// raised returns a fee an eighth higher, and at least 1 wei higher.
func raised(fee *big.Int) *big.Int {
	step := new(big.Int).Rsh(fee, 3)
	return step.Add(step, fee).Add(step, big.NewInt(1))
}

func larger(a, b *big.Int) *big.Int  { return slices.MaxFunc([]*big.Int{a, b}, (*big.Int).Cmp) }
func smaller(a, b *big.Int) *big.Int { return slices.MinFunc([]*big.Int{a, b}, (*big.Int).Cmp) }
