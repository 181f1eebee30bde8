package authority

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/canon"
	"github.com/bylaw/bylaw/internal/policy"
)

// MaxRequestLife is how far ahead a member's request may expire.
const MaxRequestLife = 15 * time.Minute

// Actions of a Request that the rules of authority depend on.
const (
	ActionPause   = "pause"
	ActionResume  = "resume"
	ActionRecover = "recover"
)

// Request is anything but a vote that a member asks for, and the evidence in the
// record of it. Pausing and resuming are lifecycle records that hold one.
type Request struct {
	Action string `json:"action"`
	// Target spells out, on one line, everything that the action depends on.
	Target string `json:"target"`
	Signed
	// Shared is set instead of a Proof when the bridge's shared secret vouched
	// for the request. It holds the name that the sender claimed.
	Shared string `json:"shared_secret_for,omitzero"`
}

// Signed is the part of a Request that travels in a request's body.
type Signed struct {
	Nonce     string    `json:"nonce,omitzero" max:"128"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Proof
}

// Kind implements Evidence.
func (Request) Kind() string { return "request" }

// Message returns the text that the member signs.
func (r Request) Message(ledgerID string) string {
	return fmt.Sprintf("bylaw request: %s\nTarget: %s\nLedger: %s\nNonce: %s\nExpires: %s",
		r.Action, r.Target, ledgerID, r.Nonce, r.ExpiresAt.UTC().Format(time.RFC3339))
}

// CheckForm reports why a signed request cannot be taken at this time.
func (r Request) CheckForm(now time.Time) error {
	switch {
	case len(r.Nonce) < 16 || strings.ContainsAny(r.Nonce+r.Target, "\r\n"):
		return errors.New("a signed request needs a nonce of 16 characters or more, on one line")
	case r.ExpiresAt.Nanosecond() != 0:
		return errors.New("expires_at is signed in whole seconds, so it must have no fraction")
	case !now.Before(r.ExpiresAt):
		return errors.New("the signed request has expired")
	case r.ExpiresAt.Sub(now) > MaxRequestLife:
		return fmt.Errorf("a signed request may expire at most %v ahead", MaxRequestLife)
	}
	return nil
}

// Claim is the evidence that a sole member took the board: with the one-time code
// while it had no members, or else with the recovery key, in which case the record
// also holds that key's Request. The PolicyChange beside it changes nothing but
// the members.
type Claim struct {
	Member policy.Member `json:"member"`
	// RecoveryAddress may replace Member for as long as the board is that member alone.
	RecoveryAddress string `json:"recovery_address"`
}

// Kind implements Evidence.
func (Claim) Kind() string { return "claim" }

// Target returns the target of the Request that recovers the board with this claim.
func (c Claim) Target() (string, error) {
	text, err := canon.Marshal(c)
	return string(text), err
}

// AllowsRecovery reports why the request may not replace this claim with next.
func (c Claim) AllowsRecovery(ledgerID string, now *policy.Policy, request Request, next Claim) error {
	if members := now.Board.Members; len(members) != 1 || members[0].Name != c.Member.Name {
		return errors.New("the recovery key works only while the member who claimed the board is its only member")
	}
	target, err := next.Target()
	if err != nil {
		return err
	}
	signer, err := RecoverAddress(request.Message(ledgerID), request.Signature)
	if err != nil {
		return err
	}
	if request.Action != ActionRecover || request.Target != target || !strings.EqualFold(signer, c.RecoveryAddress) {
		return errors.New("the recovery key did not sign this request")
	}
	return nil
}
