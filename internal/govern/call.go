package govern

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Call is one attempt at an action: who asks, under which rules, and what has
// been staged so far.
type Call struct {
	*Action
	*store.Tx
	// Origin holds the ids of the seat token and credential that the caller's token stems from.
	// Under a proposal, it also holds those of the call that filed it.
	Origin []string
	// Policy and Company are what is in force. Only Privileges can change that.
	Policy  *policy.Policy
	Company Company

	// Facts is what the classifier sees. Examine may add to it.
	Facts policy.Facts
	// SignedContext is what the arguments point to, such as a payment's terms. The
	// board sees and signs it with them. Examine sets it with SetSignedContext.
	SignedContext jsontext.Value
	// Subject is Terms.Subject, set by Examine: one line, with no agent's text.
	Subject string
	// ReasonDetail, if Examine sets it, is added to the Reason.
	ReasonDetail string
	// Class and Reason are set before Run.
	Class  int
	Reason string
	// Approval is set, before Examine, when the call runs under a proposal.
	Approval *Approval
	// DryRun is set when Run is only asked whether the action could succeed.
	DryRun bool
	// DryRunChange is what a Preview's dry run did to the item that it is About.
	DryRunChange ItemChange
	// Unattended is set when bylaw runs an approved proposal, with no caller waiting.
	Unattended bool

	// Record is the call's own record. Change its type, phase or event if another
	// fits better; the pipeline fills in the rest.
	Record *records.Record

	caller   authority.Agent
	person   records.Person
	engine   *Engine
	key      ledgerKey
	shared   *shared
	attempt  int
	internal bool // a step or a view, and no tool's call

	entries  []*ledger.Entry // the call's own entry, then any appended
	evidence []authority.Evidence
	// commitPoint and commitLog mark what commits even if the call is refused.
	commitPoint store.Savepoint
	commitLog   struct{ entries, evidence int }
	effect      Effect
	answer      Answer
	// standingID names the standing approval that the call runs under, if any.
	standingID string
	// nextPolicy is set once the call has staged a policy.
	nextPolicy *policy.Policy
	// resultExpires is set if the answer holds an upstream call's text.
	resultExpires bool
	// recorded is set if the call is recorded even though it stages nothing.
	recorded bool
	// silent is set if a refusal repeats one that has its record.
	silent bool
	// countedAs is set if the call is counted in place of a record.
	countedAs countKey
	// attended is set in an agent's own call, and in the report of its effect.
	attended bool
}

// shared is the state that all attempts at one call have in common.
type shared struct {
	callerCtx context.Context //nolint:containedctx // lives within one call
	once      map[string]any
	admitted  *bool
	quota     quotaState
	// draining is set once Drain waits for the call.
	draining bool
}

// Caller returns who asks.
func (c *Call) Caller() authority.Agent { return c.caller }

// SetCaller names who asks, once a step or a view has checked a signature or a
// credential. It panics in a tool's call, whose caller only the pipeline decides.
func (c *Call) SetCaller(caller authority.Agent) {
	if !c.internal {
		panic("a tool cannot change its caller")
	}
	c.caller = caller
}

// Catalogue returns the engine's tools.
func (c *Call) Catalogue() *Catalogue { return &c.engine.Catalogue }

// Revoked is Authenticator.Revoked.
func (c *Call) Revoked(origin []string) (bool, error) {
	return c.engine.parts.Authenticator.Revoked(c.Tx, origin)
}

// CheckStanding is Attestation.CheckStanding.
func (c *Call) CheckStanding(agent authority.Agent) error {
	return c.engine.parts.Attestation.CheckStanding(c, agent)
}

// Reread returns a transaction for reading what was committed after the call began.
func (c *Call) Reread() *store.Tx { return c.engine.store.Begin(c.Context()) }

// SetSignedContext sets what the call's arguments point to.
func (c *Call) SetSignedContext(to any) (err error) {
	c.SignedContext, err = canon.Marshal(to)
	return err
}

// About names the item that the call's record concerns, so that the item's story can be found.
func (c *Call) About(id string) { c.Record.ActionDetail.ItemID = id }

// Salt returns the salt of the hashes in the call's record.
func (c *Call) Salt() []byte { return c.entries[0].Salt }

// Prove puts evidence in the call's record.
func (c *Call) Prove(evidence ...authority.Evidence) { c.evidence = append(c.evidence, evidence...) }

// CommitEvenIfRefused makes all that is staged and proved so far commit even if the call is refused.
func (c *Call) CommitEvenIfRefused() {
	c.commitPoint, c.commitLog.entries, c.commitLog.evidence = c.Savepoint(), len(c.entries), len(c.evidence)
}

// MustRecord has Do record the call even though it stages nothing.
func (c *Call) MustRecord() { c.recorded = true }

// SkipRecord drops a refused call of bylaw's own, with all that it staged. It is for a retry that changes nothing.
func (c *Call) SkipRecord() { c.silent = c.Unattended }

// CallerListens reports whether an agent made the call, and is still there to hear its answer.
func (c *Call) CallerListens() bool { return c.attended && c.shared.callerCtx.Err() == nil }

// ExpireResult has the call's idempotency key keep its answer only as long as the
// policy allows. It is for an answer that quotes an upstream call's text.
func (c *Call) ExpireResult() { c.resultExpires = true }

// Answer sets the result that Engine.Do returns, whose hash goes in the record.
func (c *Call) Answer(result any) (err error) {
	c.answer.Result, err = json.Marshal(result, json.Deterministic(true))
	return err
}

// Once returns what slow gave for this key in an earlier attempt at the call, or
// calls it. It is for waiting, and for reading from outside the database. ctx
// ends when the caller hangs up.
func Once[T any](c *Call, key string, slow func(ctx context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	known, ok := c.shared.once[key].(outcome)
	if !ok {
		ctx, cancel := context.WithCancel(c.Context())
		defer cancel()
		if c.shared.callerCtx != nil {
			defer context.AfterFunc(c.shared.callerCtx, cancel)()
		}
		known.value, known.err = slow(ctx)
		if c.shared.once == nil {
			c.shared.once = map[string]any{}
		}
		c.shared.once[key], c.Now = known, c.engine.writer.Now()
	}
	return known.value, known.err
}
