package witness

import (
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
)

// Mark is evidence that a checkpoint to anchor ends with this record. It tells a
// verifier which roots to keep as it streams.
type Mark struct{}

// Kind names the evidence in records.
func (Mark) Kind() string { return "anchor_mark" }

// Kind names the evidence in records.
func (Transaction) Kind() string { return "anchor_transaction" }

// Kind names the evidence in records.
func (Receipt) Kind() string { return "anchor_receipt" }

// Checksummed returns an address as an Account spells it, or "" if it is none.
func Checksummed(address string) string {
	if !common.IsHexAddress(address) {
		return ""
	}
	return common.HexToAddress(address).Hex()
}

// Account is an address on one chain.
type Account struct {
	ChainID uint64 `json:"chain_id"`
	Address string `json:"address"` // with its EIP-55 checksum
}

// Transaction is a signed anchor transaction, recorded before it is sent. All
// but Raw repeats what is in it.
type Transaction struct {
	Account
	Nonce uint64        `json:"nonce"`
	Hash  string        `json:"hash"`
	Raw   hexutil.Bytes `json:"raw"`
}

// Receipt says that a witness holds a checkpoint.
type Receipt struct {
	Witness string `json:"witness"`
	// Checkpoint is the signed note.
	Checkpoint string `json:"checkpoint"`
	Mined      *Mined `json:"mined,omitzero"`
	// Token is an RFC 3161 timestamp token over the note, in DER.
	Token []byte `json:"token,omitempty"`
	// File is the note's name in the folder.
	File string `json:"file,omitzero"`
}

// Mined is where a chain holds a transaction.
type Mined struct {
	Account
	Nonce       uint64 `json:"nonce"`
	Transaction string `json:"transaction"`
	Block       uint64 `json:"block"`
}

// Independent reports whether someone other than the operator holds the checkpoint.
func (r Receipt) Independent() bool {
	return len(r.Token) > 0 || r.Mined != nil && r.Mined.ChainID != PracticeChainID
}

// Note returns the checkpoint that the transaction carries, having checked that
// it is an anchor, signed by its account, and as its other fields describe it.
func (t Transaction) Note() (string, error) {
	signed, err := t.decode()
	if err != nil {
		return "", err
	}
	described, err := describe(signed)
	if err != nil {
		return "", err
	}
	if described.Account != t.Account || described.Nonce != t.Nonce || described.Hash != t.Hash {
		return "", errors.New("the transaction's account, nonce or hash is not what its signed bytes say")
	}
	if to := signed.To(); to == nil || to.Hex() != t.Address || signed.Value().Sign() != 0 {
		return "", errors.New("the transaction is not a zero-value one from the account to itself")
	}
	return string(signed.Data()), nil
}

func (t Transaction) decode() (*types.Transaction, error) {
	signed := new(types.Transaction)
	if err := signed.UnmarshalBinary(t.Raw); err != nil {
		return nil, fmt.Errorf("not a signed transaction: %w", err)
	}
	return signed, nil
}

func describe(signed *types.Transaction) (Transaction, error) {
	chainID := signed.ChainId()
	if signed.Type() != types.DynamicFeeTxType || chainID.Sign() <= 0 || !chainID.IsUint64() {
		return Transaction{}, errors.New("not an EIP-1559 transaction")
	}
	sender, err := types.Sender(types.NewLondonSigner(chainID), signed)
	if err != nil {
		return Transaction{}, fmt.Errorf("the transaction's signature: %w", err)
	}
	raw, err := signed.MarshalBinary()
	return Transaction{
		Account: Account{ChainID: chainID.Uint64(), Address: sender.Hex()},
		Nonce:   signed.Nonce(), Hash: signed.Hash().Hex(), Raw: raw,
	}, err
}
