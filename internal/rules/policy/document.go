package policy

// Document is what a policy says. default.yaml explains each member.
type Document struct {
	Charter     string           `json:"charter"`
	Seats       map[string]Seat  `json:"seats"`
	Board       Board            `json:"board"`
	Proposals   Proposals        `json:"proposals"`
	Handoffs    Handoffs         `json:"handoffs"`
	Payments    Payments         `json:"payments"`
	Tools       map[string]Rule  `json:"tools"`
	Attestation Attestation      `json:"attestation"`
	Claims      map[string]Claim `json:"claims"`
	Cards       Cards            `json:"cards"`
	Hiring      Hiring           `json:"hiring"`
	Upstreams   Upstreams        `json:"upstreams"`
	Hooks       Hooks            `json:"hooks"`
	Quotas      Quotas           `json:"quotas"`
	Trail       Trail            `json:"trail"`

	TimeZone string             `json:"time_zone"`
	Routines map[string]Routine `json:"routines"`
	Runs     Runs               `json:"runs"`
}

// Seat is a role that an agent holds.
type Seat struct {
	Description string   `json:"description"`
	Runs        SeatRuns `json:"runs,omitzero"`
	Quotas      Quotas   `json:"quotas,omitzero"`
}

// Board is the people who sign.
type Board struct {
	Members []Member `json:"members"`
	Quorum  Quorums  `json:"quorum"`
}

// Member is one person on the board, with a wallet address, passkeys, or both.
type Member struct {
	Name     string    `json:"name"`
	Address  string    `json:"address,omitempty"`
	Passkeys []Passkey `json:"passkeys,omitempty"`
}

// Passkey is a WebAuthn credential.
type Passkey struct {
	ID        string `json:"id"`
	PublicKey string `json:"public_key"` // COSE, in base64url
	RPID      string `json:"rp_id"`
	Origin    string `json:"origin"`
	// Label is its owner's name for the device, and Added the day on which it was offered. Neither bears on what it signs.
	Label string `json:"label,omitempty"`
	Added string `json:"added,omitempty"`
}

// Proposals holds the settings of proposals.
type Proposals struct {
	TTL Duration `json:"ttl"`
}

// Handoffs holds the watchdog's timing.
type Handoffs struct {
	RemindBefore  Duration `json:"remind_before"`
	EscalateAfter Duration `json:"escalate_after"`
}

// Payments holds the money boundary.
type Payments struct {
	ObjectionWindow Duration            `json:"objection_window"`
	Limits          map[string]Ceilings `json:"limits"`
}

// Rule says who may call a tool, and at what class.
type Rule struct {
	Seats  []string   `json:"seats"`
	Class  int        `json:"class"`
	Facts  []string   `json:"facts,omitempty"`
	Raise  []Raise    `json:"raise,omitempty"`
	Quotas RuleQuotas `json:"quotas,omitzero"`
}

// Raise lifts a call to Class, or refuses it, when the CEL expression When is true.
type Raise struct {
	When   string `json:"when"`
	Class  int    `json:"class,omitzero"`
	Refuse bool   `json:"refuse,omitzero"`
	Reason string `json:"reason,omitempty"`
}

// Attestation bounds what an agent may choose when it attests or delegates.
type Attestation struct {
	RequireAttestation bool     `json:"require_attestation"`
	Supervisors        []string `json:"supervisors"`
	TTL                Duration `json:"ttl"`
	MaxTTL             Duration `json:"max_ttl"`
	MinCadence         Duration `json:"min_cadence"`
	Triggers           []string `json:"triggers"`
	MeasurementTypes   []string `json:"measurement_types"`
	MaxDelegationDepth int      `json:"max_delegation_depth"`
	KeepCaptured       Duration `json:"keep_captured"`
}

// Claim is one entry of the disclosure taxonomy.
type Claim struct {
	Sensitivity string   `json:"sensitivity"`
	Substitutes []string `json:"substitutes,omitempty"`
}

// Cards holds the templates of the company's own Agent Cards.
type Cards struct {
	Organization string          `json:"organization"`
	URL          string          `json:"url"`
	Faces        map[string]Face `json:"faces"`
}

// Face is the template of one Agent Card.
type Face struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Version     string      `json:"version"`
	URL         string      `json:"url,omitempty"` // Cards.URL if empty
	Skills      []CardSkill `json:"skills"`
}

// CardSkill is a skill that a face advertises.
type CardSkill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
}

// Hiring says which outside agents bylaw may contact and believe.
type Hiring struct {
	Hosts       []string               `json:"hosts"`
	TrustedKeys []PublicKey            `json:"trusted_keys"`
	Certifiers  map[string][]PublicKey `json:"certifiers"`
	TTL         Duration               `json:"ttl"`
	MaxTTL      Duration               `json:"max_ttl"`
}

// PublicKey is a public JWK. It has no private members, so a pasted private key is refused.
type PublicKey struct {
	Kty string `json:"kty"`
	Kid string `json:"kid,omitempty"`
	Alg string `json:"alg,omitempty"`
	Use string `json:"use,omitempty"`
	Crv string `json:"crv,omitempty"`
	X   string `json:"x,omitempty"`
	Y   string `json:"y,omitempty"`
	N   string `json:"n,omitempty"`
	E   string `json:"e,omitempty"`
}

// Upstreams holds the settings of governed MCP servers.
type Upstreams struct {
	KeepText Duration `json:"keep_text"`
}

// Trail says what is kept beside the ledger for members to read.
type Trail struct {
	KeepArguments Duration `json:"keep_arguments"`
}

// Hooks holds what the rules of the host tools draw on.
type Hooks struct {
	RecordOnly bool `json:"record_only"`
	// Lists has patterns by list and by group.
	Lists map[string]map[string][]string `json:"lists"`
}
