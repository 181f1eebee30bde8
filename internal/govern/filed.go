package govern

import (
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// ItemChange is what an action does to the item that it is About.
type ItemChange struct {
	ID string
	// Before and After are its JSON, for a tool that Replaces. Before is nil for a new item.
	Before, After []byte
	// Derived is the tool's DerivedFields.
	Derived []string
}

// StagedItemChange returns what the call's Run has staged for its item.
func (c *Call) StagedItemChange() (change ItemChange, err error) {
	change.ID = c.Record.ActionDetail.ItemID
	if c.Tool.Replaces {
		change.After, change.Derived = c.Staged(change.ID), c.Tool.DerivedFields
		change.Before, err = c.Stored(change.ID)
	}
	return change, err
}

// PreviewFiled is Preview for the action of an open proposal, as its requester would
// run it once approved. A tool that reaches outside is only permitted, and not tried out.
func (c *Call) PreviewFiled(requester authority.Agent, action *Action, approval *Approval) (preview *Call, err error) {
	preview = c.previewOf(action)
	preview.caller, preview.Origin, preview.Approval = requester, nil, approval
	err = c.Unguarded(func() error {
		if err := preview.actAsFiler(approval); err != nil {
			return err
		}
		if action.Tool.Outside {
			return preview.permit(action.Tool)
		}
		return preview.runPreview()
	})
	return preview, err
}

// KeepFacts keeps facts beside the record of a step, which is not classed.
func (c *Call) KeepFacts(facts policy.Facts) error {
	c.Facts = facts
	return c.recordFacts()
}

// PresentItem returns an item's JSON with what the call has staged, or nil. It leaves no guard.
func (c *Call) PresentItem(id string) (item []byte, err error) {
	if item = c.Staged(id); item != nil {
		return item, nil
	}
	err = c.Unguarded(func() error { item, err = c.Stored(id); return err })
	return item, err
}

// NextPolicy returns the policy that is in force once the call has committed.
func (c *Call) NextPolicy() *policy.Policy {
	if c.nextPolicy != nil {
		return c.nextPolicy
	}
	return c.Policy
}

// PolicyWithDigest returns a policy that is, or once was, in force.
func (c *Call) PolicyWithDigest(digest string) (*policy.Policy, error) {
	if digest == c.Policy.Digest {
		return c.Policy, nil
	}
	type key struct{ digest string }
	return store.Cached(c.Tx, key{digest}, func() (*policy.Policy, error) {
		document, err := ledger.PolicyDocument(c.Context(), c.DB(), digest)
		switch {
		case errors.Is(err, ledger.ErrNotFound):
			return nil, Refuse(NotFound, "this company never had a policy with the digest %.64q", digest)
		case err != nil:
			return nil, err
		case canon.Hash(document) != digest:
			return nil, fmt.Errorf("the stored policy %s was changed outside bylaw", digest)
		}
		return policy.FromJSON(document)
	})
}
