package authority

import (
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// The events of a hire. All but HireDispatch are receipts.
const (
	HireMandate    = "mandate"
	HireDispatch   = "dispatch"
	HireDelivery   = "delivery"
	HireSettlement = "settlement"
	// HireRefusal ends a hire unpaid.
	HireRefusal = "refusal"
)

// Hire is the evidence of one event of a hire. Its task and its amounts are in the
// mandate, which only a hash stands for here.
type Hire struct {
	ID        string `json:"id"`
	Event     string `json:"event"`
	PaymentID string `json:"payment_id"`

	// These are set in a mandate. Certifier is empty if the board certified the card itself.
	MandateHash string    `json:"mandate_hash,omitzero"`
	CardHash    string    `json:"card_hash,omitzero"`
	SkillHash   string    `json:"skill_hash,omitzero"`
	Certifier   string    `json:"certifier,omitzero"`
	ExpiresAt   time.Time `json:"expires_at,omitzero"`

	DeliveryHash string `json:"delivery_hash,omitzero"`
	// Reason is the state that a refusal leaves the hire in.
	Reason string `json:"reason,omitzero"`
}

// Kind implements Evidence.
func (Hire) Kind() string { return "hire" }

// Certification is the board's verdict on a card. It replaces any earlier one on that card.
type Certification struct {
	CardHash    string    `json:"card_hash"`
	SkillHashes []string  `json:"skill_hashes"`
	ExpiresAt   time.Time `json:"expires_at"`
}

// Kind implements Evidence.
func (Certification) Kind() string { return "certification" }

// Subject is what members sign of the certification in the clear.
func (c Certification) Subject() string {
	return "card " + c.CardHash + " is certified until " + c.ExpiresAt.UTC().Format(time.RFC3339) +
		" for skills " + canon.Hash([]byte(strings.Join(c.SkillHashes, ",")))
}

// SkillHash stands for a skill's id, which an outside agent chose, in records.
func SkillHash(id string) string { return canon.Hash([]byte(id)) }
