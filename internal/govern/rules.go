package govern

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// ErrNotFounded means that the ledger has no records yet.
var ErrNotFounded = errors.New("no company has been founded here: run `bylaw up` or `bylaw init`")

// Company is the state, beside the policy, that binds every call.
type Company struct {
	Paused   bool      `json:"paused"`
	PausedAt time.Time `json:"paused_at,omitzero"`
	// PausedBy holds the last word of each member who has paused it since it last ran.
	PausedBy []Pauser `json:"paused_by,omitempty"`
	// ResumedAt is when the last pause ended.
	ResumedAt time.Time `json:"resumed_at,omitzero"`
	// ClockStep is set during a pause that a clock which went back has caused.
	ClockStep *authority.ClockStep `json:"clock_step,omitzero"`
	// TimestampFloor is the latest time that such a clock had reached.
	TimestampFloor time.Time `json:"timestamp_floor,omitzero"`
}

// Pauser is a member who paused the company, and why.
type Pauser struct {
	Member string `json:"member"`
	Reason string `json:"reason,omitzero"`
}

// Words is the sentence for other members.
func (p Pauser) Words() Sentence {
	if p.Reason == "" {
		return Say("%s paused it, and gave no reason.", p.Member)
	}
	return append(Say("%s paused it: ", p.Member), Span{Value: p.Reason, Quoted: true}) // Say would shorten it
}

var companies = store.Table[Company]{
	Kind: "company", Unlisted: true, Governing: true,
	Index: func(*Company) store.Meta { return store.Meta{ID: companyID} },
}

const companyID = "00000000-0000-8000-8000-000000000001"

// Privileges changes what binds every call. No Call or Engine leads to it: NewEngine
// returns it, for the wiring to hand on. Its holder checks the authority for a change.
type Privileges interface {
	SetPolicy(*Call, *policy.Policy) error
	SetCompany(*Call, Company) error
}

type privileges struct{}

func (privileges) SetPolicy(c *Call, next *policy.Policy) error { return c.setPolicy(next) }
func (privileges) SetCompany(c *Call, company Company) error    { return c.setCompany(company) }

func (c *Call) setCompany(company Company) error {
	c.Company = company
	return companies.Put(c.Tx, &company)
}

// policyCache spares compiling a policy again when the epoch rose for another reason.
type policyCache struct{ last atomic.Pointer[policy.Policy] }

type rules struct {
	key     ledgerKey
	policy  *policy.Policy
	company Company
}

func (c *Call) loadRules() error {
	type key struct{}
	loaded, err := store.Cached(c.Tx, key{}, func() (loaded rules, err error) {
		if loaded.key, err = c.engine.loadKey(c.Tx); err != nil {
			return loaded, err
		}
		if loaded.policy, err = c.engine.loadPolicy(c.Tx, loaded.key); err != nil {
			return loaded, err
		}
		company, err := companies.Cached(c.Tx, companyID)
		if company != nil {
			loaded.company = *company
		}
		return loaded, err
	})
	c.key, c.Policy, c.Company = loaded.key, loaded.policy, loaded.company
	return err
}

// loadPolicy returns the stored policy only if it is the one that the last signed record of a policy names.
func (e *Engine) loadPolicy(tx *store.Tx, key ledgerKey) (*policy.Policy, error) {
	seq, sealed, document, err := ledger.LastPolicy(tx.Context(), tx.DB())
	if errors.Is(err, ledger.ErrNotFound) {
		return nil, ErrNotFounded
	} else if err != nil {
		return nil, err
	}
	digest, err := key.signedPolicy(tx.LedgerID(), seq, sealed)
	if err != nil {
		return nil, err
	}
	if canon.Hash(document) != digest {
		return nil, fmt.Errorf("the stored policy is not the one that record %d signed, so it was changed outside bylaw", seq)
	}
	if last := e.policies.last.Load(); last != nil && last.Digest == digest {
		return last, nil
	}
	loaded, err := policy.FromJSON(document)
	if err == nil {
		e.policies.last.Store(loaded)
	}
	return loaded, err
}

// signedPolicy returns the digest that the key vouches for, given the last record of a policy.
func (key ledgerKey) signedPolicy(ledgerID string, seq int64, sealed []byte) (string, error) {
	if key.rotation != nil && seq < key.rotation.Seq {
		return key.rotation.Policy, nil
	}
	record, err := records.VerifyRecord(key.Public(), sealed)
	if err != nil {
		return "", fmt.Errorf("record %d, which sets the policy, was not signed by this server's ledger key: %w", seq, err)
	}
	change, err := authority.Find[authority.PolicyChange](record)
	if err != nil || change == nil || record.SequenceNumber != seq || record.SessionID != ledgerID {
		return "", errors.Join(fmt.Errorf("record %d does not set this ledger's policy", seq), err)
	}
	return change.Digest, nil
}

// setPolicy stages a new policy, and the records that hold it.
func (c *Call) setPolicy(next *policy.Policy) error {
	change := authority.PolicyChange{Digest: next.Digest}
	if c.Policy != nil {
		change.Previous = c.Policy.Digest
	}
	// The policy is found by the kind of its record's first evidence.
	c.evidence = append([]authority.Evidence{change}, c.evidence...)
	for _, part := range authority.SplitPolicy(next) {
		record, err := c.Append(authority.System("policy"), "policy_text", part)
		if err != nil {
			return err
		}
		record.EventType = "POLICY_ISSUANCE"
	}
	c.AddPolicy(next.Digest, next.JSON)
	c.ReleaseHeld()
	c.nextPolicy = next
	return nil
}

// Found writes the first records under the given policy, and reports whether it
// did. On a ledger that has records it changes nothing.
func (e *Engine) Found(ctx context.Context, first *policy.Policy) (founded bool, err error) {
	_, err = e.writer.Commit(ctx, func(ctx context.Context, _ int) (*ledger.Change, error) {
		// Founding raises the epoch, so of two processes that see an empty ledger here, one turns out stale.
		c := &Call{Action: &Action{Name: "found"}, Tx: e.store.Begin(ctx), caller: authority.Operator, engine: e, internal: true}
		head, err := e.writer.Refresh(ctx)
		founded = err == nil && head.Size == 0
		if !founded {
			return nil, err
		}
		c.startRecord()
		c.Record.ActionType, c.Record.RecordPhase, c.Record.EventType = records.TypeLifecycle, records.PhaseConcurrent, "GENESIS"
		c.Record.ActionDetail.Event, c.Record.ActionDetail.RecordingMode = "session_start", "independent"
		if err := c.setPolicy(first); err != nil {
			return nil, err
		}
		return c.change()
	})
	return founded && err == nil, err
}
