package attest

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// claimLabel starts the label of a claim's commitment in an artifact.
const claimLabel = "claim:"

// sealedClaim is an attested value, in canonical JSON, and the salt of its commitment.
type sealedClaim struct {
	Value jsontext.Value `json:"value"`
	Salt  []byte         `json:"salt"`
}

// commitment is to a string's own text, and to any other value's JSON.
func (c sealedClaim) commitment() string {
	content := []byte(c.Value)
	if text, err := jsontext.AppendUnquote(nil, c.Value); err == nil {
		content = text
	}
	return canon.Hash(content, c.Salt)
}

func sealClaims(given args.Free, disclosure authority.Disclosure) (map[string]sealedClaim, error) {
	var values map[string]jsontext.Value
	if err := json.Unmarshal([]byte(given.String()), &values); err != nil || len(values) == 0 {
		return nil, err
	}
	claims := map[string]sealedClaim{}
	for _, id := range slices.Sorted(maps.Keys(values)) {
		if _, known := disclosure.Rule(id); !known {
			return nil, govern.Refuse(govern.Invalid, "claims: %.64q is not in the taxonomy", id).WithHint("list_claims has the ids.")
		}
		claims[id] = sealedClaim{Value: values[id], Salt: govern.NewSalt()}
	}
	return claims, nil
}

// sameClaims reports whether some claims say nothing that others did not.
func sameClaims(some, before map[string]sealedClaim) bool {
	for id, claim := range some {
		if !bytes.Equal(claim.Value, before[id].Value) {
			return false
		}
	}
	return true
}

type claimList struct {
	Items []authority.ClaimRule `json:"items"`
}

func (s *Service) listClaimsTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "list_claims", Read: true,
		Description: "List the claims that you can attest and disclose, with the modes that each allows and its substitutes.",
	}, func(c *govern.Call, _ govern.NoInput) (claimList, error) {
		line, err := s.lineageOf(c, c.Caller())
		if len(line) > 0 && line[0].artifact != nil {
			return claimList{line[0].artifact.Disclosure.Taxonomy}, nil
		}
		return claimList{authority.DisclosureOf(c.Policy).Taxonomy}, err
	})
}

type claimInput struct {
	ClaimID     string `json:"claim_id" max:"200"`
	Mode        string `json:"mode,omitzero" enum:"PROOF_ONLY,REVEAL_MIN,REVEAL_FULL" doc:"The commitment, the value (the default), or the value and its salt."`
	RequesterID string `json:"requester_id,omitzero" max:"200" doc:"Whom the answer is for."`
}

// Disclosure is the result of request_claim.
type Disclosure struct {
	Permitted bool   `json:"permitted"`
	Reason    string `json:"reason,omitzero"`
	Mode      string `json:"mode"`
	// ClaimID and Value are null unless it is permitted. In PROOF_ONLY, the value is the commitment.
	ClaimID        *string        `json:"disclosed_claim_id"`
	Value          jsontext.Value `json:"disclosed_value"`
	Salt           string         `json:"salt,omitzero"`
	WasSubstituted bool           `json:"was_substituted"`
	Substitution   jsontext.Value `json:"substitution_receipt"`
	// Artifact is the signed home of the Commitment.
	Commitment string         `json:"commitment,omitzero"`
	Artifact   jsontext.Value `json:"artifact,omitzero"`
}

type substitution struct {
	ReceiptID    string    `json:"receipt_id"`
	ArtifactHash string    `json:"artifact_hash"`
	OriginalID   string    `json:"original_claim_id"`
	SubstituteID string    `json:"substitute_claim_id"`
	Mode         string    `json:"mode"`
	RequesterID  string    `json:"requester_id,omitzero"`
	At           time.Time `json:"timestamp"`
}

func (s *Service) requestClaimTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "request_claim", KeyOptional: true, Private: true,
		Description: "Disclose a claim that you attested. If its sensitivity forbids the mode, the first attested substitute that allows it " +
			"is disclosed instead, with a signed receipt of the substitution.",
	}, s.requestClaim)
}

func (s *Service) requestClaim(c *govern.Call, in claimInput) (*Disclosure, error) {
	line, err := s.ownLineage(c)
	if err != nil {
		return nil, err
	}
	own, taxonomy := line[0], line[0].artifact.Disclosure
	result := &Disclosure{Mode: cmp.Or(in.Mode, authority.RevealMin)}
	if _, known := taxonomy.Rule(in.ClaimID); !known {
		result.Reason = "the claim is not in your artifact's taxonomy"
		return result, nil
	}
	held, err := artifacts.Get(c.Tx, artifactID(own.ArtifactHash))
	if err != nil {
		return nil, err
	}
	c.Record.EventType = "DISCLOSURE"
	c.About(PortalID(c.Caller()))
	evidence := authority.Disclosed{ArtifactHash: own.ArtifactHash, RequestedID: in.ClaimID, Mode: result.Mode}
	candidates := taxonomy.Candidates(in.ClaimID, result.Mode)
	first := slices.IndexFunc(candidates, func(id string) bool { return held.Claims[id].Value != nil })
	if first < 0 {
		c.Prove(evidence)
		result.Reason = "you attested no value for the claim, or for a substitute, that allows this mode"
		return result, nil
	}
	evidence.DisclosedID = candidates[first]
	c.Prove(evidence)
	if err := result.reveal(own, evidence.DisclosedID, held.Claims[evidence.DisclosedID]); err != nil || evidence.DisclosedID == in.ClaimID {
		return result, err
	}
	c.Record.EventType, result.WasSubstituted = "SUBSTITUTION", true
	result.Substitution, err = authority.SignObject(substitution{
		ReceiptID: c.Record.RecordID, ArtifactHash: own.ArtifactHash, OriginalID: in.ClaimID, SubstituteID: evidence.DisclosedID,
		Mode: result.Mode, RequesterID: in.RequesterID, At: c.Now,
	}, s.Key)
	return result, err
}

func (d *Disclosure) reveal(own link, id string, claim sealedClaim) (err error) {
	d.Permitted, d.ClaimID, d.Value, d.Commitment = true, &id, claim.Value, claim.commitment()
	if !slices.Contains(own.artifact.Commitments, authority.Commitment{Label: claimLabel + id, Commitment: d.Commitment}) {
		return govern.Refuse(govern.Conflict, "the stored value of %s is not the one that was attested", id)
	}
	switch d.Mode {
	case authority.ProofOnly:
		d.Artifact = own.Artifact
		d.Value, err = json.Marshal(d.Commitment)
	case authority.RevealFull:
		d.Artifact, d.Salt = own.Artifact, hex.EncodeToString(claim.Salt)
	}
	return err
}
