package authority

import (
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Actions that decide who holds a recovery key, beside ActionRecover. Each also names its record.
const (
	ActionClaim          = "claim"
	ActionSetRecoveryKey = "set_recovery_key"
	ActionInvite         = "invite"
	ActionJoin           = "join"
)

// Claim is the evidence that a sole member took the board: with the one-time code
// while it had no members, or else with the recovery key, in which case the record
// also holds that key's Request. The PolicyChange beside it changes nothing but
// the members.
type Claim struct {
	Member policy.Member `json:"member"`
	// RecoveryAddress is that of Member's recovery key.
	RecoveryAddress string `json:"recovery_address"`
}

// Kind implements Evidence.
func (Claim) Kind() string { return "claim" }

// Target returns the target of the Request that recovers the board with this claim.
func (c Claim) Target() (string, error) {
	text, err := canon.Marshal(c)
	return string(text), err
}

// RecoveryKey is the evidence that the sole member has a new recovery key, which
// replaces any other. It stands beside a Claim, or that member's Request. A Claim
// without it is from the first release, which tied the key to the member's name.
type RecoveryKey struct {
	Address string `json:"recovery_address" max:"42"`
}

// Kind implements Evidence.
func (RecoveryKey) Kind() string { return "recovery_key" }

// Target returns the target of the Request that sets this key.
func (k RecoveryKey) Target() (string, error) {
	text, err := canon.Marshal(k)
	return string(text), err
}

// CheckSigned reports why the request is not this key's, to replace the board by the claim.
func (k RecoveryKey) CheckSigned(ledgerID string, request Request, claim Claim) error {
	target, err := claim.Target()
	if err != nil {
		return err
	}
	signer, err := RecoverAddress(request.Message(ledgerID), request.Signature)
	if err != nil {
		return err
	}
	if request.Action != ActionRecover || request.Target != target || !strings.EqualFold(signer, k.Address) {
		return errors.New("the recovery key did not sign this request")
	}
	return nil
}

// Recovery follows the seat of a recovery key's owner from one board to the next.
type Recovery struct {
	Key RecoveryKey
	// Owner is the member as last seated.
	Owner policy.Member
	// Ended is set for good once a board lacks the owner.
	Ended bool
}

// Follow takes the next board. The owner is still on it as the member who keeps
// one of the owner's keys, since a name can pass to another person. rekeyed, if
// set, names the member whose own invitation brought the change, and who so stays too.
func (r *Recovery) Follow(board []policy.Member, rekeyed string) {
	if r.Ended {
		return
	}
	var heirs []policy.Member
	for _, member := range board {
		keepsKey := SharesKey(member, r.Owner)
		if member.Name == r.Owner.Name && (keepsKey || member.Name == rekeyed) {
			r.Owner = member
			return
		}
		if keepsKey {
			heirs = append(heirs, member)
		}
	}
	if len(heirs) == 1 {
		r.Owner = heirs[0]
	} else {
		r.Ended = true
	}
}

// CheckUsable reports why the key cannot replace the board that it last followed.
func (r *Recovery) CheckUsable(board []policy.Member) error {
	switch {
	case r.Ended:
		return errors.New("the recovery key ended when its owner left the board")
	case len(board) != 1:
		return errors.New("the recovery key works only while its owner is the board's only member")
	}
	return nil
}

// SharesKey reports whether two members have a wallet or a passkey in common.
func SharesKey(a, b policy.Member) bool {
	keys := Fingerprints(a)
	return slices.ContainsFunc(Fingerprints(b), func(key string) bool { return slices.Contains(keys, key) })
}

// InvitesSelf reports whether the request, which this member signed, is for a link to add a key of the member's own.
func (r Request) InvitesSelf(member string) bool {
	var invited struct {
		Name string `json:"name"`
	}
	return r.Action == ActionInvite && json.Unmarshal([]byte(r.Target), &invited) == nil && invited.Name == member
}
