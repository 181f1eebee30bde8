// Package board holds what the human board decides: proposals and votes, the
// pause, and who is on the board.
package board

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
)

// Board runs what members ask for.
type Board struct {
	Engine     *govern.Engine
	Privileges govern.Privileges
	// Resolvers end an unknown outcome, by the kind of the item that has it.
	Resolvers map[string]Resolver
}

// Orders returns the orders of this package.
func (b *Board) Orders() []*Order {
	return []*Order{b.PauseOrder(), WithdrawOrder, LiftOrder, ProposeOrder, ProposeCallOrder, RecoveryKeyOrder, CancelInvitationOrder, RevokeStandingOrder, b.ExecuteOrder(), b.ResolveOrder()}
}

// Decode reads a request's body as strictly as a tool's arguments.
func Decode[T any](body []byte) (value T, refusal error) {
	object, err := args.Parse(body)
	if err == nil {
		value, _, err = args.Decode[T](object)
	}
	if err != nil {
		return value, govern.Refuse(govern.Invalid, "%v", err)
	}
	return value, nil
}
