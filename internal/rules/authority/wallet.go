package authority

import (
	"crypto/ecdsa"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Proof is a member's signature over a text.
type Proof struct {
	// Signature is EIP-191 (personal_sign), in hex.
	Signature string `json:"signature,omitzero" max:"200"`
	// Assertion stands in its place when a passkey signed.
	Assertion Assertion `json:"assertion,omitzero"`
}

// Absent reports whether nothing was signed.
func (p Proof) Absent() bool { return p == Proof{} }

// Signer returns the member of the policy's board who signed the text.
func (p Proof) Signer(board *policy.Policy, text string) (policy.Member, error) {
	return p.SignerAmong(board.Board.Members, text)
}

// SignerAmong returns the one of these members who signed the text.
func (p Proof) SignerAmong(members []policy.Member, text string) (policy.Member, error) {
	if p.Assertion != (Assertion{}) {
		if p.Signature != "" {
			return policy.Member{}, errors.New("send a signature or an assertion, not both")
		}
		return p.Assertion.signer(members, text)
	}
	address, err := RecoverAddress(text, p.Signature)
	if err != nil {
		return policy.Member{}, err
	}
	for _, member := range members {
		if strings.EqualFold(member.Address, address) {
			return member, nil
		}
	}
	return policy.Member{}, errors.New("no member of the board signed this text")
}

// SignText signs as a wallet's personal_sign does.
func SignText(key *ecdsa.PrivateKey, text string) (string, error) {
	signature, err := crypto.Sign(textHash(text), key)
	if err != nil {
		return "", err
	}
	signature[crypto.RecoveryIDOffset] += 27
	return "0x" + hex.EncodeToString(signature), nil
}

// ParseKey reads a wallet's private key in hex, with or without 0x. Its error never quotes the text.
func ParseKey(text string) (*ecdsa.PrivateKey, error) {
	key, err := crypto.HexToECDSA(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x"))
	if err != nil {
		return nil, errors.New("a private key is 64 hex digits")
	}
	return key, nil
}

// FormatKey spells a private key for ParseKey.
func FormatKey(key *ecdsa.PrivateKey) string { return "0x" + hex.EncodeToString(crypto.FromECDSA(key)) }

// Address returns a key's address, with its checksum.
func Address(key *ecdsa.PrivateKey) string { return crypto.PubkeyToAddress(key.PublicKey).Hex() }

// RecoverAddress returns the address that signed the text with EIP-191. Wallets
// spell one signature in several ways, so count signers and never signatures.
func RecoverAddress(text, signatureHex string) (string, error) {
	signature, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(signatureHex), "0x"))
	switch {
	case err == nil && len(signature) == 64: // EIP-2098 keeps the recovery bit on top of s
		signature = append(signature, signature[32]>>7)
		signature[32] &= 0x7f
	case err != nil || len(signature) != 65:
		return "", errors.New("a signature is 65 bytes in hex, or 64 in the compact form")
	case signature[64] == 27 || signature[64] == 28:
		signature[64] -= 27
	case signature[64] >= 35: // some devices fold a chain id in, as for a transaction
		signature[64] = (signature[64] - 35) % 2
	}
	key, err := crypto.SigToPub(textHash(text), signature)
	if err != nil {
		return "", errors.New("the signature is not valid")
	}
	return crypto.PubkeyToAddress(*key).Hex(), nil
}

// textHash is accounts.TextHash, whose package would bring most of a node into the verifier.
func textHash(text string) []byte {
	return crypto.Keccak256(fmt.Appendf(nil, "\x19Ethereum Signed Message:\n%d%s", len(text), text))
}
