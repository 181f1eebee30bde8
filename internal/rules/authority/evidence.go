package authority

import (
	"encoding/json/v2"
	"fmt"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Evidence is what a record carries in the clear so that authority can be
// checked offline. It holds no text that an agent chose.
type Evidence interface {
	// Kind names the type in records, for ever. The verifier lists the kinds that it knows.
	Kind() string
}

// Encode returns evidence as a record holds it.
func Encode(evidence Evidence) (records.Evidence, error) {
	body, err := canon.Marshal(evidence)
	return records.Evidence{Kind: evidence.Kind(), Body: body}, err
}

// Find returns a record's first evidence of type E, or nil if it has none.
func Find[E Evidence](record *records.Record) (*E, error) {
	var found E
	for _, evidence := range record.ActionDetail.Evidence {
		if evidence.Kind == found.Kind() {
			if err := json.Unmarshal(evidence.Body, &found); err != nil {
				return nil, fmt.Errorf("read %s evidence: %w", evidence.Kind, err)
			}
			return &found, nil
		}
	}
	return nil, nil
}

// PolicyChange says that a policy takes effect. Its document follows at once, in
// records that hold a PolicyPart each. It stands in the first record, in the
// record of a Claim or a recovery, and in that of an approved policy_update.
type PolicyChange struct {
	Digest string `json:"digest"`
	// Previous is the digest of the policy that this one replaces; empty at founding.
	Previous string `json:"previous,omitzero"`
}

// Kind implements Evidence.
func (PolicyChange) Kind() string { return "policy" }

// PolicySubject is the Subject of a proposal to replace one policy with another.
func PolicySubject(change PolicyChange) string {
	return "policy " + change.Previous + " becomes " + change.Digest
}

// PolicyMerge stands beside a PolicyChange when other changes took effect between
// the filing and the run, so that the board's change was made to a later policy.
type PolicyMerge struct {
	// Signed is the change that the proposal's Subject names.
	Signed PolicyChange `json:"signed"`
	// Members is the order of the board in the signed policy, which its digest depends on.
	Members []string `json:"members"`
}

// Kind implements Evidence.
func (PolicyMerge) Kind() string { return "policy_merge" }

// PolicyPart is a piece of a policy's canonical JSON.
type PolicyPart struct {
	Index int    `json:"index"`
	Count int    `json:"count"`
	Text  string `json:"text"`
}

// Kind implements Evidence.
func (PolicyPart) Kind() string { return "policy_part" }

// Escaping at most doubles canonical JSON, so a part this long fits in a record.
const policyPartSize = 24 << 10

// SplitPolicy cuts a policy into parts that each fit in a record.
func SplitPolicy(p *policy.Policy) []PolicyPart {
	var parts []PolicyPart
	for rest := p.JSON; len(rest) > 0; {
		end := min(len(rest), policyPartSize)
		for end < len(rest) && !utf8.RuneStart(rest[end]) {
			end--
		}
		parts, rest = append(parts, PolicyPart{Index: len(parts), Text: string(rest[:end])}), rest[end:]
	}
	for i := range parts {
		parts[i].Count = len(parts)
	}
	return parts
}
