package attest

import (
	"cmp"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// maxBoundsSize keeps an artifact's terms within one record.
const maxBoundsSize = 32 << 10

// sign completes an artifact, stages it with its claims, and loads it into an active portal.
func (s *Service) sign(c *govern.Call, a *authority.Artifact, claims map[string]sealedClaim, portal *Portal) error {
	if bounds, err := json.Marshal(a.Bounds); err != nil {
		return err
	} else if len(bounds) > maxBoundsSize {
		return govern.Refuse(govern.Invalid, "the baseline and the list of tools come to more than %d KiB", maxBoundsSize>>10)
	}
	a.SchemaVersion, a.ProtocolVersion, a.Issuer, a.Agent = authority.ArtifactVersion, authority.ArtifactVersion, s.issuerHex(), portal.Agent
	a.PolicyReference, a.SealSalt, a.IssuedAt, a.EffectiveAt = c.Policy.Digest, hex.EncodeToString(govern.NewSalt()), c.Now, c.Now
	a.SealedHash, a.Enforcement.ReAttestationRequired = a.Seal(), true
	version, err := ledger.CountPolicies(c.Context(), c.DB())
	if err != nil {
		return err
	}
	a.PolicyVersion = version
	for _, id := range slices.Sorted(maps.Keys(claims)) {
		a.Commitments = append(a.Commitments, authority.Commitment{Label: claimLabel + id, Commitment: claims[id].commitment()})
	}
	signed, err := authority.SignObject(a, s.Key)
	if err != nil {
		return err
	}
	disclosure, err := canon.Marshal(a.Disclosure)
	if err != nil {
		return err
	}
	portal.State, portal.Cause, portal.Reason, portal.Since = lifecycle.PortalActive, "", "", c.Now
	portal.Cleanup = nil
	portal.Artifact, portal.ArtifactHash = signed, canon.Hash(signed)
	c.Prove(authority.Attestation{
		Agent: a.Agent, ArtifactHash: portal.ArtifactHash, ParentHash: a.ParentHash, Subject: a.Subject,
		DisclosureHash: canon.Hash(disclosure), Bounds: a.Bounds,
	})
	return errors.Join(Portals.Put(c.Tx, portal), artifacts.Insert(c.Tx, &issued{
		Agent: a.Agent, Hash: portal.ArtifactHash, SealedHash: a.SealedHash, Subject: a.Subject, Artifact: signed, Claims: claims, Stops: portal.Stops,
	}))
}

// withExpiry returns the terms for an artifact that lives for ttl seconds, or until a limit if that is sooner.
func withExpiry(c *govern.Call, bounds authority.Bounds, ttl int64, limits ...time.Time) authority.Bounds {
	bounds.ExpiresAt = slices.MinFunc(append(limits, c.Now.Add(time.Duration(ttl)*time.Second)), time.Time.Compare)
	bounds.Enforcement.TTLSeconds = max(1, int64(bounds.ExpiresAt.Sub(c.Now)/time.Second))
	return bounds
}

// Responses is the part of a tool's input that narrows how an agent is watched.
type Responses struct {
	Triggers         []string `json:"enforcement_triggers,omitempty" max:"4" enum:"QUARANTINE,TERMINATE,SAFE_STATE,ALERT_ONLY" doc:"On drift, the first applies."`
	MeasurementTypes []string `json:"measurement_types,omitempty" max:"32"`
}

func (in Responses) applyTo(e *authority.Enforcement) {
	if len(in.Triggers) > 0 {
		e.Triggers = in.Triggers
	}
	if len(in.MeasurementTypes) > 0 {
		e.MeasurementTypes = in.MeasurementTypes
	}
}

type evidenceItem struct {
	Label   string `json:"label" max:"200"`
	Content string `json:"content" max:"1000000"`
}

type attestInput struct {
	// Content and Metadata are those of a SubjectInput, and are both left out of a plain renewal.
	Content    *string             `json:"subject_content,omitzero" max:"4000000" doc:"What defines you, such as your prompt, code or configuration."`
	Metadata   args.Free           `json:"subject_metadata,omitzero" max:"65536" doc:"Such as filename and version. Every key counts."`
	Evidence   []evidenceItem      `json:"evidence_items,omitempty" max:"50" doc:"The artifact holds a salted commitment to each."`
	Baseline   *authority.Baseline `json:"behavioral_baseline,omitzero" doc:"Checked before each of your calls and your sub-agents'. A violation is drift."`
	Claims     args.Free           `json:"claims,omitzero" max:"16384" doc:"Values by the ids of list_claims, for request_claim."`
	TTLSeconds int64               `json:"ttl_seconds,omitzero" min:"1" max:"315360000" doc:"As before, or the policy's, if left out."`
	CadenceMS  int64               `json:"measurement_cadence_ms,omitzero" min:"0" max:"31536000000" doc:"Undertake to call measure_integrity this often. Silence is then drift."`
	Responses
}

// renewing returns the input with the terms that it leaves out taken from the artifact before.
func (in attestInput) renewing(held *authority.Artifact) attestInput {
	in.Baseline, in.CadenceMS = cmp.Or(in.Baseline, held.Baseline), cmp.Or(in.CadenceMS, held.Enforcement.CadenceMS)
	terms := held.Enforcement
	in.applyTo(&terms)
	in.Responses = Responses{Triggers: terms.Triggers, MeasurementTypes: terms.MeasurementTypes}
	return in
}

func (in *attestInput) Validate() error {
	if in.Content == nil && !in.Metadata.IsZero() {
		return errors.New("subject_content: is required with subject_metadata")
	}
	if in.Content != nil && in.Metadata.IsZero() {
		return errors.New("subject_metadata: is required with subject_content")
	}
	if slices.ContainsFunc(in.Evidence, func(item evidenceItem) bool { return strings.HasPrefix(item.Label, claimLabel) }) {
		return fmt.Errorf("evidence_items: labels that start with %q are kept for claims", claimLabel)
	}
	if in.Baseline == nil {
		return nil
	}
	if in.CadenceMS > 0 && !in.Baseline.Permits(authority.ToolMeasure) {
		return errors.New("behavioral_baseline.permitted_tools: must include measure_integrity to keep a cadence")
	}
	if err := in.Baseline.Check(); err != nil {
		return fmt.Errorf("behavioral_baseline: %w", err)
	}
	return nil
}

// application is an attestation that is yet to be signed.
type application struct {
	line     lineage
	artifact authority.Artifact
	claims   map[string]sealedClaim
	// loosens lists why it needs the board.
	loosens []string
}

func (s *Service) apply(c *govern.Call, in attestInput) (*application, error) {
	line, err := s.lineageOf(c, c.Caller())
	if err != nil {
		return nil, err
	}
	a := &application{line: line, artifact: authority.Artifact{Disclosure: authority.DisclosureOf(c.Policy)}}
	var held *authority.Artifact
	if len(line) > 0 {
		held = line[0].artifact
	}
	switch {
	case in.Content != nil:
		a.artifact.Subject = SubjectInput{in.Content, in.Metadata}.identify()
	case held == nil:
		return nil, govern.Refuse(govern.Invalid, "subject_content and subject_metadata are required, as there is no attestation to renew")
	default:
		a.artifact.Subject, in = held.Subject, in.renewing(held)
	}
	if a.artifact.Bounds, err = line.boundsFor(c, in, held); err != nil {
		return nil, err
	}
	if c.Caller().Delegation != "" {
		a.artifact.Disclosure, a.artifact.ParentHash = held.Disclosure, held.ParentHash
	}
	if a.claims, err = sealClaims(in.Claims, a.artifact.Disclosure); err != nil || len(line) == 0 {
		return a, err
	}
	if st := line.stop(c); st.stopped() && !st.lapsed() {
		a.loosens = append(a.loosens, fmt.Sprintf("its portal is %s (%s)", st.state, st.cause))
	}
	if held == nil {
		return a, nil
	}
	return a, a.compareWith(c, held)
}

func (a *application) compareWith(c *govern.Call, held *authority.Artifact) error {
	before, err := artifacts.Get(c.Tx, artifactID(a.line[0].ArtifactHash))
	if err != nil {
		return err
	}
	a.loosens = append(a.loosens, a.artifact.Loosens(&held.Bounds)...)
	switch {
	case a.artifact.Subject != held.Subject:
		a.loosens = append(a.loosens, "its content or metadata is not what it attested before")
	case a.claims == nil:
		a.claims = before.Claims
	case !sameClaims(a.claims, before.Claims):
		a.loosens = append(a.loosens, "it makes other claims than before")
	}
	return nil
}

// boundsFor returns the terms that an agent asks for, if the policy and its grant allow them.
func (line lineage) boundsFor(c *govern.Call, in attestInput, held *authority.Artifact) (bounds authority.Bounds, err error) {
	allowed := c.Policy.Attestation
	maxTTL, ttl := int64(allowed.MaxTTL.Std()/time.Second), int64(allowed.TTL.Std()/time.Second)
	if held != nil {
		ttl = min(held.Enforcement.TTLSeconds, maxTTL)
	}
	switch {
	case in.TTLSeconds > maxTTL:
		return bounds, govern.Refuse(govern.Invalid, "ttl_seconds: the policy allows at most %d", maxTTL)
	case in.CadenceMS > 0 && in.CadenceMS < allowed.MinCadence.Std().Milliseconds():
		return bounds, govern.Refuse(govern.Invalid, "measurement_cadence_ms: the policy needs at least %d", allowed.MinCadence.Std().Milliseconds())
	}
	bounds.Enforcement = authority.Enforcement{Triggers: allowed.Triggers, MeasurementTypes: allowed.MeasurementTypes}
	if c.Caller().Delegation != "" {
		bounds = held.Bounds
	}
	in.applyTo(&bounds.Enforcement)
	bounds.Baseline, bounds.Enforcement.CadenceMS = cmp.Or(in.Baseline, bounds.Baseline), cmp.Or(in.CadenceMS, bounds.Enforcement.CadenceMS)

	ttl = cmp.Or(in.TTLSeconds, ttl)
	if c.Caller().Delegation != "" {
		grant := &line[0].grant.Bounds
		bounds = withExpiry(c, bounds, ttl, grant.ExpiresAt)
		return bounds, refuseExpansion(bounds.Exceeds(grant))
	}
	switch {
	case !authority.Subset(bounds.Enforcement.Triggers, allowed.Triggers):
		err = govern.Refuse(govern.Invalid, "enforcement_triggers: the policy allows %v", allowed.Triggers)
	case !authority.Subset(bounds.Enforcement.MeasurementTypes, allowed.MeasurementTypes):
		err = govern.Refuse(govern.Invalid, "measurement_types: the policy allows %v", allowed.MeasurementTypes)
	}
	return withExpiry(c, bounds, ttl), err
}

func refuseExpansion(found []string) error {
	if len(found) == 0 {
		return nil
	}
	return govern.Refuse(govern.ScopeExpansion, "a sub-agent can have no more than its parent gives: %s", strings.Join(found, "; ")).
		WithHint("Ask for less, or leave an argument out to inherit it.")
}

// Attested is the result of attest_subject.
type Attested struct {
	ArtifactHash string                `json:"artifact_hash"`
	SealedHash   string                `json:"sealed_hash"`
	Subject      authority.Subject     `json:"subject_identifier"`
	PortalState  lifecycle.PortalState `json:"portal_state"`
	Issuer       string                `json:"issuer_public_key"`
	ExpiresAt    time.Time             `json:"expires_at"`
	// EvidenceSalts open the commitments to the evidence items, in their order.
	EvidenceSalts []string `json:"evidence_salts,omitempty"`
}

func (s *Service) attestTool() *govern.Tool {
	return govern.DefineExamined(govern.Spec{
		Name: authority.ToolAttest, KeyOptional: true, Private: true,
		Explain: govern.Means("agent", "Accept new terms for an agent", "",
			"The content below becomes what the agent is measured against, and any quarantine or termination ends."),
		Description: "Seal what you are, and how you will behave, in a signed artifact. It opens your portal, which the other attestation tools need. " +
			"Once you have attested, you can change nothing while it is expired: renew with no arguments. " +
			"Other content, looser terms, or attesting after drift or revocation need the board.",
	}, s.examineAttestation, s.attest)
}

func (s *Service) examineAttestation(c *govern.Call, in attestInput) error {
	a, err := s.apply(c, in)
	if err != nil || len(a.line) == 0 {
		return err
	}
	// The count keeps an approval from before a stop from lifting it.
	c.Subject = fmt.Sprintf("attest %s again; times stopped so far: %d", c.Caller(), a.line[0].Stops)
	c.Facts.Loosens, c.ReasonDetail = len(a.loosens) > 0, strings.Join(a.loosens, "; ")
	return nil
}

func (s *Service) attest(c *govern.Call, in attestInput) (*Attested, error) {
	a, err := s.apply(c, in)
	if err != nil {
		return nil, err
	}
	result := &Attested{Subject: a.artifact.Subject, PortalState: lifecycle.PortalActive, Issuer: s.issuerHex(), ExpiresAt: a.artifact.ExpiresAt}
	for _, item := range in.Evidence {
		salt := govern.NewSalt()
		result.EvidenceSalts = append(result.EvidenceSalts, hex.EncodeToString(salt))
		a.artifact.Commitments = append(a.artifact.Commitments, authority.Commitment{Label: item.Label, Commitment: canon.Hash([]byte(item.Content), salt)})
	}
	portal := &Portal{Agent: c.Caller()}
	if len(a.line) > 0 {
		if portal, err = reopen(c, a.line); err != nil {
			return nil, err
		}
	} else {
		c.RaiseEpoch() // every replica may have cached that the seat has no portal
	}
	portal.Timed = true
	c.Record.EventType = "POLICY_ISSUANCE"
	c.About(PortalID(c.Caller()))
	err = s.sign(c, &a.artifact, a.claims, portal)
	result.ArtifactHash, result.SealedHash = portal.ArtifactHash, a.artifact.SealedHash
	return result, err
}

// reopen readies an agent's portal for a new artifact, and releases the work that waited for one.
func reopen(c *govern.Call, line lineage) (*Portal, error) {
	portal, err := Portals.Get(c.Tx, PortalID(c.Caller()))
	if err != nil {
		return nil, err
	}
	if portal.watched() {
		c.Wake(PortalWorkflow, PortalID(c.Caller()))
	}
	if portal.State == lifecycle.PortalQuarantined {
		portal.ReleasedAt = c.Now
	}
	if cause := line[0].over(c); cause != "" {
		portal.Generation++
		err = newCleanup(c).endDescendants(c.Caller(), cause)
	}
	st := line.stop(c)
	if st.stopped() {
		c.ReleaseHeld()
	}
	if err == nil && st.stopped() && !st.lapsed() {
		err = driftHistories.Put(c.Tx, &driftHistory{ID: driftHistories.NamedID(c.Caller().URN())})
	}
	return portal, err
}
