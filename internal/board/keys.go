package board

import (
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// KeyChange is a key that a policy change puts on the board, or takes off it.
type KeyChange struct {
	Member, Fingerprint string
	// Kind is wallet or passkey.
	Kind    string
	Removed bool
}

// Words says what members should check before they sign.
func (k KeyChange) Words() govern.Sentence {
	if k.Removed {
		return govern.Say("This takes from %s the %s with the fingerprint %s. Its votes on open proposals stop counting.", k.Member, k.Kind, k.Fingerprint)
	}
	return govern.Say("This gives %s a %s with the fingerprint %s. Have them read theirs to you before you sign.", k.Member, k.Kind, k.Fingerprint)
}

// memberChanges returns each member whom the change touches, before and after. One who is absent has no name.
func (r *PolicyReport) memberChanges() (pairs [][2]policy.Member) {
	for _, change := range r.Diff {
		if strings.HasPrefix(change.Path, membersPath) {
			var before, after policy.Member
			_, _ = json.Unmarshal(change.Before, &before), json.Unmarshal(change.After, &after) // either may be absent
			pairs = append(pairs, [2]policy.Member{before, after})
		}
	}
	return pairs
}

func (r *PolicyReport) membersGained() (gained int) {
	for _, pair := range r.memberChanges() {
		if pair[0].Name == "" {
			gained++
		} else if pair[1].Name == "" {
			gained--
		}
	}
	return gained
}

// KeyChanges returns the keys that come and go.
func (r *PolicyReport) KeyChanges() (keys []KeyChange) {
	for _, pair := range r.memberChanges() {
		keys = slices.Concat(keys, keysOnlyOf(pair[1], pair[0], false), keysOnlyOf(pair[0], pair[1], true))
	}
	return keys
}

func keysOnlyOf(member, other policy.Member, removed bool) (keys []KeyChange) {
	for i, fingerprint := range authority.Fingerprints(member) {
		key := KeyChange{Member: member.Name, Fingerprint: fingerprint, Kind: "passkey", Removed: removed}
		if i == 0 && member.Address != "" {
			key.Kind = "wallet"
		}
		if !slices.Contains(authority.Fingerprints(other), fingerprint) {
			keys = append(keys, key)
		}
	}
	return keys
}

// explainKeys adds a warning for each key that comes or goes, and names the key in the headline if it is all that changes.
func (r *PolicyReport) explainKeys(meaning *govern.Meaning) {
	keys := r.KeyChanges()
	for _, key := range keys {
		meaning.Warnings = append(meaning.Warnings, key.Words())
	}
	if len(r.Diff) != 1 || r.membersGained() != 0 {
		return
	}
	switch {
	case len(keys) == 1 && keys[0].Removed:
		meaning.Headline = govern.Say("Remove the %s %s of %s", keys[0].Kind, keys[0].Fingerprint, keys[0].Member)
	case len(keys) == 1:
		meaning.Headline = govern.Say("Add the %s %s for %s", keys[0].Kind, keys[0].Fingerprint, keys[0].Member)
	case len(keys) == 2 && keys[0].Kind == keys[1].Kind && keys[0].Removed != keys[1].Removed:
		meaning.Headline = govern.Say("Replace the %s %s of %s with %s", keys[1].Kind, keys[1].Fingerprint, keys[1].Member, keys[0].Fingerprint)
	}
}
