package authority

import (
	"errors"
	"fmt"
	"strings"
	"time"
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
