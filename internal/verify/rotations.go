package verify

import (
	"crypto/ecdsa"
	"errors"

	"github.com/bylaw/bylaw/internal/rules/authority"
)

func init() { registerIntegrity(func(l *ledger) rule { return &rotations{ledger: l} }) }

// rotations follows the ledger from key to key.
type rotations struct {
	*ledger
	seen int64
}

func (r *rotations) check(s *step) error {
	rotation, err := evidence[authority.KeyRotation](s)
	if rotation == nil {
		return err
	}
	to, err := r.nextKey(rotation, r.chain.Signer())
	if err != nil {
		return err
	}
	r.seen++
	return r.chain.Rotate(to)
}

// nextKey returns the key that a rotation, in a record by signer, hands the ledger on to.
func (l *ledger) nextKey(rotation *authority.KeyRotation, signer *ecdsa.PublicKey) (*ecdsa.PublicKey, error) {
	from, to, err := rotation.Open(l.pins.LedgerID)
	switch {
	case err != nil:
		return nil, err
	case !from.Equal(signer):
		return nil, errors.New("it retires a key that is not the ledger's")
	case l.policy != nil && rotation.Policy != l.policy.Digest:
		return nil, errors.New("its new key vouches for a policy that is not in force")
	}
	return to, nil
}

func (r *rotations) finish(report *Report) error {
	if r.seen > 0 {
		report.checked("%s: the old and the new key both signed, and the old one signed nothing later", count(r.seen, "key rotation"))
	}
	return nil
}
