package board

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// Basis is a digest of each field of an item, as it stood when a proposal to
// replace it was filed. It is empty if there was no such item yet.
type Basis map[string]string

func basisOf(item []byte) (Basis, error) {
	var fields map[string]jsontext.Value
	if item != nil {
		if err := json.Unmarshal(item, &fields); err != nil {
			return nil, err
		}
	}
	basis := Basis{}
	for name, value := range fields {
		// Every change sets these, so they do not show that two changes collide.
		if name != "updated_at" && name != "updated_by" {
			basis[name] = canon.Hash(value)
		}
	}
	return basis, nil
}

// checkBasis refuses a change that would overwrite what another has written since the filing.
func (p *Proposal) checkBasis(change govern.ItemChange) error {
	if p.Basis == nil {
		return p.checkUnchangedSinceFiling(change.Before)
	}
	now, err := basisOf(change.Before)
	if err != nil {
		return err
	}
	next, err := basisOf(change.After)
	if err != nil {
		return err
	}
	fields := maps.Clone(now)
	maps.Copy(fields, p.Basis)
	undone := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool {
		return now[name] == p.Basis[name] || now[name] == next[name] || slices.Contains(change.Derived, name)
	})
	if len(undone) > 0 {
		return p.stale("it would undo a change that was made since it was filed (to " + strings.Join(undone, ", ") + ")")
	}
	return nil
}

// checkUnchangedSinceFiling goes by the item's own date, for a proposal that release 1 stored without a basis.
func (p *Proposal) checkUnchangedSinceFiling(item []byte) error {
	var dates struct {
		UpdatedAt   time.Time `json:"updated_at"`
		PublishedAt time.Time `json:"published_at"`
	}
	if item != nil {
		if err := json.Unmarshal(item, &dates); err != nil {
			return err
		}
	}
	if dates.UpdatedAt.After(p.CreatedAt) || dates.PublishedAt.After(p.CreatedAt) {
		return p.stale("it would undo a change that was made since it was filed")
	}
	return nil
}

func (p *Proposal) stale(why string) error {
	return govern.Refuse(govern.ProposalMismatch, "proposal %s is stale: %s", p.ID, why).WithHint(fileAgain)
}
