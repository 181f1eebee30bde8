package board

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/canon"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/policy"
	"github.com/bylaw/bylaw/internal/store"
)

// custody says how a board that was founded empty can be taken or taken back.
type custody struct {
	// CodeHash is set while the board is unclaimed. The code itself is kept nowhere.
	CodeHash string           `json:"code_hash,omitzero"`
	Claim    *authority.Claim `json:"claim,omitzero"`
}

const custodyID = "00000000-0000-8000-8000-000000000002"

var custodies = store.Table[custody]{
	Kind: "custody", Unlisted: true,
	Index: func(*custody) store.Meta { return store.Meta{ID: custodyID} },
}

func hashCode(code string) string {
	return canon.Hash([]byte(strings.ToUpper(strings.TrimSpace(code))))
}

// NewClaimCode returns the code that makes its holder the chair, and voids any
// earlier one. It is empty if the board has members.
func (b *Board) NewClaimCode(ctx context.Context) (string, error) {
	return govern.Do(ctx, b.Engine, authority.Operator, "claim_code", func(c *govern.Call) (string, error) {
		if len(c.Policy.Board.Members) > 0 {
			return "", nil
		}
		code := rand.Text()
		return code, custodies.Put(c.Tx, &custody{CodeHash: hashCode(code)})
	})
}

// ClaimInput is the body of a request to claim the board.
type ClaimInput struct {
	Code string `json:"code" max:"100"`
	authority.Claim
}

// RecoverInput is the body of a request to replace the sole member, signed with the recovery key.
type RecoverInput struct {
	authority.Claim
	authority.Signed
}

// Claim takes the JSON of a ClaimInput.
func (b *Board) Claim(ctx context.Context, body []byte) govern.Answer {
	in, malformed := Decode[ClaimInput](body)
	return b.Engine.Do(ctx, authority.Anonymous, "claim", func(c *govern.Call) error {
		if malformed != nil {
			return malformed
		}
		held, err := custodies.Find(c.Tx, custodyID)
		switch {
		case err != nil:
			return err
		case len(c.Policy.Board.Members) > 0:
			return govern.Refuse(govern.Conflict, "the board has already been claimed")
		case held == nil || subtle.ConstantTimeCompare([]byte(held.CodeHash), []byte(hashCode(in.Code))) != 1:
			return govern.Refuse(govern.Forbidden, "that is not the claim code").WithHint("Each start of `bylaw up` prints a new one.")
		}
		return seat(c, in.Claim)
	})
}

// Recover takes the JSON of a RecoverInput.
func (b *Board) Recover(ctx context.Context, body []byte) govern.Answer {
	in, malformed := Decode[RecoverInput](body)
	return b.Engine.Do(ctx, authority.Anonymous, authority.ActionRecover, func(c *govern.Call) error {
		if malformed != nil {
			return malformed
		}
		held, err := custodies.Find(c.Tx, custodyID)
		if err != nil {
			return err
		}
		if held == nil || held.Claim == nil {
			return govern.Refuse(govern.Forbidden, "this board has no recovery key")
		}
		request := authority.Request{Action: authority.ActionRecover, Signed: in.Signed}
		if request.Target, err = in.Target(); err != nil {
			return err
		}
		if err := held.Claim.AllowsRecovery(c.LedgerID(), c.Policy, request, in.Claim); err != nil {
			return govern.Refuse(govern.Forbidden, "%v", err)
		}
		c.Caller = authority.System("recovery-key")
		if err := spendNonce(c, request); err != nil {
			return err
		}
		return seat(c, in.Claim)
	})
}

// seat stages a board of the claim's one member.
func seat(c *govern.Call, claim authority.Claim) error {
	if !common.IsHexAddress(claim.RecoveryAddress) || !strings.HasPrefix(claim.RecoveryAddress, "0x") {
		return govern.Refuse(govern.Invalid, "recovery_address is not an address")
	}
	next, err := c.Policy.WithMembers([]policy.Member{claim.Member})
	if err != nil {
		return govern.Refuse(govern.Invalid, "%v", err)
	}
	c.Caller = authority.Member(claim.Member.Name)
	c.Prove(claim)
	if err := c.SetPolicy(next); err != nil {
		return err
	}
	c.WakeAll(Workflow)
	if err := custodies.Put(c.Tx, &custody{Claim: &claim}); err != nil {
		return err
	}
	return c.Answer(claim)
}
