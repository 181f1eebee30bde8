package govern

import (
	"context"
	"encoding/json/jsontext"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// racingCopyWait is how long a copy of a call waits for the original's outside effect.
const racingCopyWait = 25 * time.Second

// usedKey is an idempotency key that had an effect, or whose call has a proposal. All but its result is kept for ever.
type usedKey struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
	Class       int    `json:"class,omitzero"`
	// ProposalID is set if the call was held. That proposal has its answer.
	ProposalID string `json:"proposal_id,omitzero"`
	// Personal is false in a key from before keys belonged to a credential's name, which matches for its whole seat.
	Personal bool `json:"personal,omitzero"`
	// Result is the answer, unless an outsideAnswer holds it. It comes last, for store.Purge to cut off.
	Result jsontext.Value `json:"result,omitzero"`

	resultUntil time.Time
}

// keepResults is how long a retry of one of bylaw's own tools gets the first answer. After that it is only refused.
const keepResults = 30 * 24 * time.Hour

// outsideAnswer is how an outside effect ended, or an answer that quotes one. It is kept for a limited time.
type outsideAnswer struct {
	ID      string         `json:"id"`
	Result  jsontext.Value `json:"result,omitzero"`
	Failure *Failure       `json:"failure,omitzero"`
	// Pending is set from before the effect until it has reported.
	Pending bool      `json:"pending,omitzero"`
	PurgeAt time.Time `json:"purge_at"`
}

var usedKeys = store.Table[usedKey]{
	Kind: store.KeyKind, Unlisted: true,
	Index: func(k *usedKey) store.Meta { return store.Meta{ID: k.ID, PurgeAt: k.resultUntil} },
}

var outsideAnswers = store.Table[outsideAnswer]{
	Kind: "outside_answer", Unlisted: true,
	Index: func(a *outsideAnswer) store.Meta { return store.Meta{ID: a.ID, PurgeAt: a.PurgeAt} },
}

// keyID goes by the credential's name, so that a key outlives a renewal and is nobody else's.
func (c *Call) keyID() string {
	if c.Who() == "" {
		return c.seatKeyID()
	}
	return usedKeys.NamedID(c.caller.URN(), c.IdempotencyKey, c.Who())
}

// seatKeyID is the id of the key for tokens with no credential, and of every key that is not Personal.
func (c *Call) seatKeyID() string { return usedKeys.NamedID(c.caller.URN(), c.IdempotencyKey) }

func (c *Call) fingerprint(keyID string) string {
	return canon.Hash([]byte(keyID), []byte(c.Name), c.Arguments)
}

// findKey returns the earlier use of the call's key, or nil.
func (c *Call) findKey() (*usedKey, error) {
	if err := c.Prefetch(c.keyID(), c.seatKeyID()); err != nil {
		return nil, err
	}
	if used, err := usedKeys.Find(c.Tx, c.keyID()); used != nil || err != nil {
		return used, err
	}
	used, err := usedKeys.Find(c.Tx, c.seatKeyID())
	if used == nil || used.Personal {
		return nil, err
	}
	return used, nil
}

// useKey stages the call's key as used.
func (c *Call) useKey(used usedKey) error {
	used.ID, used.Personal = c.keyID(), true
	used.Fingerprint = c.fingerprint(used.ID)
	if used.Result != nil {
		used.resultUntil = c.Now.Add(keepResults)
	}
	return usedKeys.Put(c.Tx, &used)
}

// hasKey is false for a tool that OnlyPermits, since a key would replay its yes.
func (c *Call) hasKey() bool { return c.IdempotencyKey != "" && !c.Tool.OnlyPermits }

func keyConflict(original jsontext.Value) error {
	refusal := Refuse(IdempotencyConflict, "this idempotency_key was already used with other arguments").
		WithHint("Use a new key for a new action.")
	refusal.OriginalResult = original
	return refusal
}

func (c *Call) replayKey() (bool, error) {
	if !c.hasKey() {
		return false, nil
	}
	// Most keys are new, so the first attempt leaves the look-up to the commit.
	if c.attempt == 0 && c.shared.quota.over == nil {
		usedKeys.AssumeAbsent(c.Tx, c.keyID())
		usedKeys.AssumeAbsent(c.Tx, c.seatKeyID())
		return false, nil
	}
	used, err := c.findKey()
	if used == nil || err != nil {
		return false, err
	}
	if used.ProposalID != "" {
		return c.followKey(used)
	}
	answer := Answer{Result: used.Result, Decision: records.DecisionReplayed, Class: used.Class}
	if used.Result == nil {
		if answer.Result, answer.Failure, err = c.awaitOutsideAnswer(used.ID); err != nil {
			return false, err
		}
	}
	if used.Fingerprint != c.fingerprint(used.ID) {
		return false, keyConflict(answer.Result)
	}
	if answer.Result == nil && answer.Failure == nil {
		return false, Refuse(Conflict, "a call with this idempotency_key has run, and its answer is not known or no longer kept").
			WithHint("It never runs twice. Check whether it took effect before you try a new key.")
	}
	c.Class, c.answer = used.Class, answer
	return true, nil
}

func (c *Call) awaitOutsideAnswer(keyID string) (jsontext.Value, *Failure, error) {
	id := outsideAnswers.NamedID(keyID)
	_, err := Once(c, "racing copy", func(ctx context.Context) (any, error) {
		return nil, outsideAnswers.Await(ctx, c.Tx, id, racingCopyWait, func(a *outsideAnswer) bool { return !a.Pending })
	})
	if err != nil {
		return nil, nil, err
	}
	answer, err := outsideAnswers.Find(c.Tx, id)
	if answer == nil || err != nil {
		return nil, nil, err
	}
	return answer.Result, answer.Failure, nil
}

// rememberKey uses the call's key up. Without a result, an outside effect has yet to report.
func (c *Call) rememberKey(result jsontext.Value) error {
	if !c.hasKey() || c.joined {
		return nil
	}
	if result == nil || c.resultExpires {
		if err := c.rememberOutsideAnswer(outsideAnswer{Result: result, Pending: result == nil}); err != nil {
			return err
		}
		result = nil
	}
	return c.useKey(usedKey{Class: c.Class, Result: result})
}

func (c *Call) rememberOutsideAnswer(answer outsideAnswer) error {
	if !c.hasKey() || c.joined {
		return nil
	}
	answer.ID, answer.PurgeAt = outsideAnswers.NamedID(c.keyID()), c.Now.Add(c.Policy.Upstreams.KeepText.Std())
	return outsideAnswers.Put(c.Tx, &answer)
}

func (c *Call) followKey(used *usedKey) (bool, error) {
	switch {
	case used.Fingerprint != c.fingerprint(used.ID):
		return false, keyConflict(nil)
	case c.ProposalID != "" || c.awaited != "":
		return false, nil
	}
	return c.follow(used.ProposalID, false)
}

// handKeyTo has the call's key, which it has used up to no effect, follow a proposal.
func (c *Call) handKeyTo(proposalID string) error {
	if !c.hasKey() {
		return nil
	}
	return c.useKey(usedKey{ProposalID: proposalID})
}

// HeldKey is the idempotency key of a call that needs the board, without its text.
type HeldKey struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
}

// HeldKeys returns the call's own key, if it has one.
func (c *Call) HeldKeys() []HeldKey {
	if !c.hasKey() {
		return nil
	}
	return []HeldKey{{c.keyID(), c.fingerprint(c.keyID())}}
}

// BindKeys has a retry with any of these keys follow the proposal. A key that has had an effect since stays as it is.
func (c *Call) BindKeys(keys []HeldKey, proposalID string) error {
	for _, key := range keys {
		used, err := usedKeys.Find(c.Tx, key.ID)
		if err != nil {
			return err
		}
		isTaken := used != nil && (used.ProposalID == "" || used.ProposalID == proposalID || used.Fingerprint != key.Fingerprint)
		// The call that files a draft may have the draft's own key, and is about to use it up.
		if isTaken || c.Tool != nil && c.Tool.CreatesProposals && key.ID == c.keyID() {
			continue
		}
		if err := usedKeys.Put(c.Tx, &usedKey{ID: key.ID, Fingerprint: key.Fingerprint, ProposalID: proposalID, Personal: true}); err != nil {
			return err
		}
	}
	return nil
}
