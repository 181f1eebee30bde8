package board

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// custody says how an empty board can be taken, and a board of one taken back.
type custody struct {
	// CodeHash is set while the board is unclaimed. The code itself is kept nowhere.
	CodeHash string `json:"code_hash,omitzero"`
	// Claim holds the recovery address, and its owner as seated when it was set.
	Claim *authority.Claim `json:"claim,omitzero"`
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

// Claim takes the JSON of a ClaimInput.
func (b *Board) Claim(ctx context.Context, body []byte) govern.Answer {
	in, malformed := Decode[ClaimInput](body)
	return b.Engine.Do(ctx, authority.Anonymous, authority.ActionClaim, func(c *govern.Call) error {
		if malformed != nil {
			return malformed
		}
		if err := CheckClaimCode(c, in.Code); err != nil {
			return err
		}
		return b.seat(c, in.Claim)
	})
}

// CheckClaimCode refuses a code that would not claim the board.
func CheckClaimCode(c *govern.Call, code string) error {
	held, err := custodies.Find(c.Tx, custodyID)
	switch {
	case err != nil:
		return err
	case len(c.Policy.Board.Members) > 0:
		return govern.Refuse(govern.Conflict, "the board has already been claimed")
	case held == nil || subtle.ConstantTimeCompare([]byte(held.CodeHash), []byte(hashCode(code))) != 1:
		return govern.Refuse(govern.Forbidden, "that is not the claim code").WithHint("Each start of `bylaw up` prints a new one.")
	}
	return nil
}

// seat stages a board of the claim's one member.
func (b *Board) seat(c *govern.Call, claim authority.Claim) error {
	if err := CheckName(claim.Member.Name); err != nil {
		return err
	}
	next, err := c.Policy.WithMembers([]policy.Member{claim.Member})
	if err != nil {
		return govern.Refuse(govern.Invalid, "%v", err)
	}
	c.SetCaller(authority.Member(claim.Member.Name))
	c.Prove(claim)
	if err := b.setPolicy(c, next); err != nil {
		return err
	}
	c.WakeAll(Workflow)
	if err := setRecoveryKey(c, claim); err != nil {
		return err
	}
	return c.Answer(claim)
}
