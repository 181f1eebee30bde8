package board

import (
	"context"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// RecoverInput is the body of a request to replace the sole member, signed with the recovery key.
type RecoverInput struct {
	authority.Claim
	authority.Signed
}

// Recover takes the JSON of a RecoverInput.
func (b *Board) Recover(ctx context.Context, body []byte) govern.Answer {
	in, malformed := Decode[RecoverInput](body)
	return b.Engine.Do(ctx, authority.Anonymous, authority.ActionRecover, func(c *govern.Call) error {
		if malformed != nil {
			return malformed
		}
		recovery, err := FindRecovery(c)
		if err != nil {
			return err
		}
		if recovery == nil {
			return govern.Refuse(govern.Forbidden, "this board has no recovery key")
		}
		request := authority.Request{Action: authority.ActionRecover, Signed: in.Signed}
		if request.Target, err = in.Target(); err != nil {
			return err
		}
		if err := recovery.Key.CheckSigned(c.LedgerID(), request, in.Claim); err != nil {
			return govern.Refuse(govern.Forbidden, "%v", err)
		}
		if err := recovery.CheckUsable(c.Policy.Board.Members); err != nil {
			return govern.Refuse(govern.Forbidden, "%v", err)
		}
		c.SetCaller(authority.System("recovery-key"))
		if err := spendNonce(c, request); err != nil {
			return err
		}
		return b.seat(c, in.Claim)
	})
}

// RecoveryKeyOrder gives the sole member a recovery key, in place of any other.
var RecoveryKeyOrder = DefineOrder(authority.ActionSetRecoveryKey, "/recovery-key",
	func(c *govern.Call, _ string, in authority.RecoveryKey) (authority.RecoveryKey, error) {
		members := c.Policy.Board.Members
		if len(members) != 1 {
			return in, govern.Refuse(govern.Conflict, "only a board's sole member can have a recovery key").
				WithHint("On a larger board, the others replace a lost key by a Class 4 proposal.")
		}
		return in, setRecoveryKey(c, authority.Claim{Member: members[0], RecoveryAddress: in.Address})
	})

func setRecoveryKey(c *govern.Call, owned authority.Claim) error {
	if !common.IsHexAddress(owned.RecoveryAddress) || !strings.HasPrefix(owned.RecoveryAddress, "0x") {
		return govern.Refuse(govern.Invalid, "recovery_address is not an address")
	}
	c.Prove(authority.RecoveryKey{Address: owned.RecoveryAddress})
	return custodies.Put(c.Tx, &custody{Claim: &owned})
}

// FindRecovery returns the last recovery key, followed up to the present board, or nil if none was ever made.
func FindRecovery(c *govern.Call) (*authority.Recovery, error) {
	held, err := custodies.Find(c.Tx, custodyID)
	if err != nil || held == nil || held.Claim == nil {
		return nil, err
	}
	made, err := ledger.LastSuccessOfTools(c.Context(), c.DB(), authority.ActionClaim, authority.ActionRecover, authority.ActionSetRecoveryKey)
	if err != nil {
		return nil, fmt.Errorf("find the record of the recovery key: %w", err)
	}
	seatings, err := seatingsSince(c, made)
	if err != nil {
		return nil, err
	}
	recovery := &authority.Recovery{Key: authority.RecoveryKey{Address: held.Claim.RecoveryAddress}, Owner: held.Claim.Member}
	for _, next := range seatings {
		rekeyed, err := rekeyedBy(c, next.Proposal)
		if err != nil {
			return nil, err
		}
		recovery.Follow(next.Members, rekeyed)
	}
	return recovery, nil
}

// rekeyedBy returns the member whose link to add a key of their own filed the proposal, if one did.
func rekeyedBy(c *govern.Call, proposal string) (string, error) {
	invited, err := requestIn(ledger.SuccessBehindProposal(c.Context(), c.DB(), authority.ActionInvite, proposal, authority.ActionJoin))
	if invited == nil || !invited.InvitesSelf(invited.Member) {
		return "", err
	}
	return invited.Member, err
}
