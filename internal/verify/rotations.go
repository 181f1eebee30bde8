package verify

import (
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
	from, to, err := rotation.Open(r.pins.LedgerID)
	switch {
	case err != nil:
		return err
	case !from.Equal(r.chain.Signer()):
		return errors.New("it retires a key that is not the ledger's")
	case r.policy != nil && rotation.Policy != r.policy.Digest:
		return errors.New("its new key vouches for a policy that is not in force")
	}
	r.seen++
	return r.chain.Rotate(to)
}

func (r *rotations) finish(report *Report) error {
	if r.seen > 0 {
		report.checked("%s: the old and the new key both signed, and the old one signed nothing later", count(r.seen, "key rotation"))
	}
	return nil
}
