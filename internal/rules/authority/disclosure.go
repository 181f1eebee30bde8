package authority

import (
	"maps"
	"slices"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

// The modes of a disclosure.
const (
	ProofOnly  = "PROOF_ONLY"
	RevealMin  = "REVEAL_MIN"
	RevealFull = "REVEAL_FULL"
)

var modesBySensitivity = map[string][]string{
	"S1_LOW":      {ProofOnly, RevealMin, RevealFull},
	"S2_MODERATE": {ProofOnly, RevealMin},
	"S3_HIGH":     {ProofOnly},
}

// Disclosure says what may be told of an agent's claims.
type Disclosure struct {
	Taxonomy []ClaimRule `json:"claims_taxonomy"`
	// SubstitutionRules is the protocol's, and always empty: each claim lists its substitutes.
	SubstitutionRules []struct{} `json:"substitution_rules"`
}

// ClaimRule is one claim of a taxonomy.
type ClaimRule struct {
	ID             string   `json:"claim_id"`
	Sensitivity    string   `json:"sensitivity"`
	Substitutes    []string `json:"substitutes"`
	InferenceRisks []string `json:"inference_risks"`
	Modes          []string `json:"permitted_modes"`
}

// DisclosureOf returns a policy's taxonomy, in order of id.
func DisclosureOf(p *policy.Policy) (disclosure Disclosure) {
	for _, id := range slices.Sorted(maps.Keys(p.Claims)) {
		claim := p.Claims[id]
		disclosure.Taxonomy = append(disclosure.Taxonomy, ClaimRule{
			ID: id, Sensitivity: claim.Sensitivity, Substitutes: claim.Substitutes, Modes: modesBySensitivity[claim.Sensitivity],
		})
	}
	return disclosure
}

// Rule returns a claim's rule, which for an unknown claim permits no mode.
func (d Disclosure) Rule(id string) (rule ClaimRule, known bool) {
	if i := slices.IndexFunc(d.Taxonomy, func(rule ClaimRule) bool { return rule.ID == id }); i >= 0 {
		return d.Taxonomy[i], true
	}
	return ClaimRule{}, false
}

// Candidates returns the claims that may answer a request, best first: the claim
// itself if it allows the mode, and otherwise those of its substitutes that do.
func (d Disclosure) Candidates(id, mode string) []string {
	forbids := func(id string) bool {
		rule, _ := d.Rule(id)
		return !slices.Contains(rule.Modes, mode)
	}
	if !forbids(id) {
		return []string{id}
	}
	rule, _ := d.Rule(id)
	return slices.DeleteFunc(slices.Clone(rule.Substitutes), forbids)
}

// Disclosed is the evidence of a request for a claim. It never holds the value.
type Disclosed struct {
	ArtifactHash string `json:"artifact_hash"`
	RequestedID  string `json:"requested_claim_id"`
	Mode         string `json:"mode"`
	// DisclosedID is empty if nothing was told.
	DisclosedID string `json:"disclosed_claim_id,omitzero"`
}

// Kind implements Evidence.
func (Disclosed) Kind() string { return "disclosure" }
