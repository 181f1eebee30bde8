package govern

import (
	"context"
	"encoding/json/jsontext"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Parts is what an engine is built from. The first four are required.
type Parts struct {
	Authenticator Authenticator
	Approvals     Approvals
	Attestation   Attestation
	// Keys returns the ledger's key with a number, from 1.
	Keys func(number int) (*records.Signer, error)

	// Version is bylaw's own, for the records of what it does by itself.
	Version string
	// Observers run after a mutation, to stage more in its transaction.
	Observers []Hook
	// ClockStepped stages more in the record of a clock that went back.
	ClockStepped Hook
	// QuotaReached stages more in the record of an alarm.
	QuotaReached func(*Call, *QuotaAlarm) error
	Watchers     []Watcher
}

// Attestation limits each agent to what it attested to, or was delegated.
type Attestation interface {
	// CheckScope refuses a sub-agent a tool that its seat may use and it may not.
	CheckScope(*Call, *Tool) error
	// Gate runs on each permitted call of an agent, before the pause is checked.
	// What it stages is committed even if the call is then refused.
	Gate(*Call) error
	// HasAttested reports whether the caller ever attested, or is a sub-agent.
	HasAttested(*Call) bool
	// LimitClass runs once a mutation is classed, dry runs included.
	LimitClass(*Call) error
	// CheckStanding says whether work that an agent began earlier may go on. A
	// Quarantined refusal makes it wait for the next ReleaseHeld, and any other ends it.
	CheckStanding(*Call, authority.Agent) error
}

// Authenticator says whose token this is, or returns a Refusal.
type Authenticator interface {
	Authenticate(tx *store.Tx, token string) (Identity, error)
	// Revoked reports whether any token or credential of an origin has been revoked.
	Revoked(tx *store.Tx, origin []string) (bool, error)
	// CredentialName returns the name of the credential in an origin, or "" if it has none.
	CredentialName(tx *store.Tx, origin []string) (string, error)
}

// Approvals is the gate that lets an action run under a proposal.
type Approvals interface {
	// Hold decides a classed call that needs the board and names no proposal.
	Hold(c *Call) error
	// Follow deals with a call that is known to belong to a proposal: by its key, or because it has waited
	// for it. It refuses the call, or calls Replay or Join, or does nothing and so makes it a new request.
	Follow(c *Call, proposalID string, waited bool) error
	// Follows reports whether a call that is past a rate asks after, joins or runs a proposal of its caller.
	Follows(c *Call) (bool, error)
	// Await returns nil once a Pending call has more to learn or do, and otherwise why it still waits
	// when ctx ends. With blocked, that the proposal is approved is no news.
	Await(ctx context.Context, tx *store.Tx, pending *Refusal, blocked bool) *Refusal
	// Leave notes that the caller of a Pending call has hung up, or has cancelled it.
	Leave(c *Call, pending *Refusal, cancelled bool) error
	// Open checks that the call's ProposalID is an approved proposal of this caller
	// for these arguments. If the action has already run, it returns that result.
	Open(c *Call) (*Approval, jsontext.Value, error)
	// Confirm checks the examined call against what was signed, and the signatures.
	Confirm(c *Call) error
	// Spend uses the approval up. A nil result means that an outside effect has yet to report.
	Spend(c *Call, result jsontext.Value) error
	// Conclude stores how an outside effect ended, given a result or a failure. If the
	// effect is to be tried again, it returns the Pending that the caller gets instead.
	Conclude(c *Call, result jsontext.Value, failure *Failure) (pending *Refusal, err error)
	// Refused has a proposal that bylaw itself, or a call that joined it, tried to run either wait or fail.
	Refused(c *Call, refusal *Refusal) error
}

// Approval is the proposal that a call runs under.
type Approval struct {
	Terms authority.Terms
	Salt  []byte
	// SignedContext is what the action referred to when it was filed.
	SignedContext jsontext.Value
	// Origin is that of the call that filed it.
	Origin []string
	// Person is who filed it. It is nil in a proposal from before proposals named one.
	Person *records.Person
	// Cosigns is the id of the item that waits for this approval as its co-signature, if one does.
	Cosigns string
}

// Hook looks at a call and may stage changes or refuse it.
type Hook func(*Call) error
