package govern

import (
	"context"
	"fmt"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// ledgerKey is the key that signs the records of one epoch.
type ledgerKey struct {
	*records.Signer
	number int
	// rotation brought the key in. It is nil for the first.
	rotation *ledger.Rotation
}

// loadKey returns the key that the last rotation names. A rotation raises the
// epoch, so no decision that was to be signed with an earlier key commits after it.
func (e *Engine) loadKey(tx *store.Tx) (ledgerKey, error) {
	rotations, err := ledger.Rotations(tx.Context(), tx.DB())
	if err != nil {
		return ledgerKey{}, err
	}
	key := ledgerKey{number: len(rotations) + 1}
	if key.Signer, err = e.parts.Keys(key.number); err != nil || len(rotations) == 0 {
		return key, err
	}
	key.rotation = &rotations[len(rotations)-1]
	if _, to, err := key.rotation.Open(tx.LedgerID()); err != nil || !to.Equal(key.Public()) {
		return key, fmt.Errorf("this server's ledger key %d is not the one that record %d rotated to", key.number, key.rotation.Seq)
	}
	return key, nil
}

// KeyNumber counts the ledger's keys so far, and so is that of the present one.
func (c *Call) KeyNumber() int { return c.key.number }

// RotateKey hands the ledger on to the key with this number, which must be the next.
func (e *Engine) RotateKey(ctx context.Context, number int) (authority.KeyRotation, error) {
	next, err := e.parts.Keys(number)
	if err != nil {
		return authority.KeyRotation{}, err
	}
	return Do(ctx, e, authority.Operator, "key_rotate", func(c *Call) (rotation authority.KeyRotation, err error) {
		if number != c.key.number+1 {
			return rotation, Refuse(Conflict, "the ledger is now signed with key %d", c.key.number)
		}
		earlier, err := ledger.Rotations(c.Context(), c.DB())
		if err != nil {
			return rotation, err
		}
		used := next.Public().Equal(c.key.Public())
		for _, r := range earlier {
			used = used || next.Public().Equal(r.From.Key)
		}
		if used {
			return rotation, Refuse(Invalid, "key %d has signed this ledger before, and a rotation needs a new one", number)
		}
		rotation, err = authority.NewKeyRotation(c.LedgerID(), c.Policy.Digest, number, c.key.Public(), next)
		c.Record.ActionType, c.Record.ActionDetail.Event, c.Record.EventType = records.TypeLifecycle, "key_rotation", "KEY_ROTATION"
		c.Prove(rotation)
		c.RaiseEpoch()
		return rotation, err
	})
}
