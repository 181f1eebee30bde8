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

// usedKey is an idempotency key that had an effect. It is kept for ever.
type usedKey struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
	Class       int    `json:"class,omitzero"`
	// Result is the answer, unless an outsideAnswer holds it.
	Result jsontext.Value `json:"result,omitzero"`
}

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
	Kind: "idempotency_key", Unlisted: true,
	Index: func(k *usedKey) store.Meta { return store.Meta{ID: k.ID} },
}

var outsideAnswers = store.Table[outsideAnswer]{
	Kind: "outside_answer", Unlisted: true,
	Index: func(a *outsideAnswer) store.Meta { return store.Meta{ID: a.ID, PurgeAt: a.PurgeAt} },
}

func (c *Call) keyID() string { return usedKeys.NamedID(c.caller.URN(), c.IdempotencyKey) }

func (c *Call) fingerprint() string {
	return canon.Hash([]byte(c.keyID()), []byte(c.Name), c.Arguments)
}

func (c *Call) replayKey() (bool, error) {
	if c.IdempotencyKey == "" {
		return false, nil
	}
	// Most keys are new, so the first attempt leaves the look-up to the commit.
	if c.attempt == 0 {
		usedKeys.AssumeAbsent(c.Tx, c.keyID())
		return false, nil
	}
	used, err := usedKeys.Find(c.Tx, c.keyID())
	if used == nil || err != nil {
		return false, err
	}
	answer := Answer{Result: used.Result, Decision: records.DecisionReplayed, Class: used.Class}
	if used.Result == nil {
		if answer.Result, answer.Failure, err = c.awaitOutsideAnswer(); err != nil {
			return false, err
		}
	}
	if used.Fingerprint != c.fingerprint() {
		refusal := Refuse(IdempotencyConflict, "this idempotency_key was already used with other arguments").
			WithHint("Use a new key for a new action.")
		refusal.OriginalResult = answer.Result
		return false, refusal
	}
	if answer.Result == nil && answer.Failure == nil {
		return false, Refuse(Conflict, "a call with this idempotency_key has run, and its answer is not known or no longer kept").
			WithHint("It never runs twice. Check whether it took effect before you try a new key.")
	}
	c.Class, c.answer = used.Class, answer
	return true, nil
}

func (c *Call) awaitOutsideAnswer() (jsontext.Value, *Failure, error) {
	id := outsideAnswers.NamedID(c.keyID())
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
	if c.IdempotencyKey == "" {
		return nil
	}
	if result == nil || c.resultExpires {
		if err := c.rememberOutsideAnswer(outsideAnswer{Result: result, Pending: result == nil}); err != nil {
			return err
		}
		result = nil
	}
	return usedKeys.Put(c.Tx, &usedKey{ID: c.keyID(), Fingerprint: c.fingerprint(), Class: c.Class, Result: result})
}

func (c *Call) rememberOutsideAnswer(answer outsideAnswer) error {
	if c.IdempotencyKey == "" {
		return nil
	}
	answer.ID, answer.PurgeAt = outsideAnswers.NamedID(c.keyID()), c.Now.Add(c.Policy.Upstreams.KeepText.Std())
	return outsideAnswers.Put(c.Tx, &answer)
}
