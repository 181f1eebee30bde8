package authority

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Payment is the evidence in each record that moves a payment on, from its
// execution to its end. The amount is among the facts kept beside the record, and
// members sign it and the payee through their proposal's digest.
type Payment struct {
	ID string `json:"id"`
	// State is the one that the payment is in after the record.
	State lifecycle.PaymentState `json:"state"`
	// ProposalID is the co-signature that it waits for, in PaymentAwaitingCosign.
	ProposalID string `json:"proposal_id,omitzero"`
	// WindowEndsAt is set in PaymentObjectionWindow.
	WindowEndsAt time.Time `json:"window_ends_at,omitzero"`
}

// Kind implements Evidence.
func (Payment) Kind() string { return "payment" }

// ReadPaymentTerms returns the amount and the purpose in what members sign about a payment, which is canonical JSON.
func ReadPaymentTerms(refers []byte) (policy.PaymentFacts, error) {
	var terms struct {
		Amount   money.Amount `json:"amount"`
		Currency string       `json:"currency"`
		Payee    struct {
			ID      string         `json:"id"`
			Name    string         `json:"name"`
			Details jsontext.Value `json:"details"`
		} `json:"payee"`
		Memo      string `json:"memo"`
		SourceRef string `json:"source_ref"`
	}
	if err := json.Unmarshal(refers, &terms); err != nil {
		return policy.PaymentFacts{}, err
	}
	if terms.Payee.Details == nil {
		terms.Payee.Details = jsontext.Value("{}")
	}
	payee, err := canon.Marshal(terms.Payee)
	return policy.PaymentFacts{Amount: terms.Amount, Currency: terms.Currency, Purpose: policy.PaymentPurpose{
		Payee: terms.Payee.Name, PayeeDigest: canon.Hash(payee), Memo: terms.Memo, SourceRef: terms.SourceRef,
	}}, err
}
