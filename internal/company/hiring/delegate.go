package hiring

import (
	"cmp"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// MandateType is the typ of a mandate's JWS.
const MandateType = "bylaw-mandate"

// Mandate is the company's signed promise to pay for one task, if it is delivered in time.
type Mandate struct {
	// ID is the hire's.
	ID        string       `json:"id"`
	LedgerID  string       `json:"ledger_id"`
	CardHash  string       `json:"card_hash"`
	Skill     string       `json:"skill"`
	TaskHash  string       `json:"task_hash"`
	BudgetCap money.Amount `json:"budget_cap"`
	Currency  string       `json:"currency"`
	IssuedAt  time.Time    `json:"issued_at"`
	ExpiresAt time.Time    `json:"expires_at"`
}

// DelegateInput is the input of gateway_delegate.
type DelegateInput struct {
	CardInput
	Skill     string       `json:"skill" max:"200" doc:"The id of one of the card's skills."`
	Task      string       `json:"task" max:"50000" doc:"What to do. It leaves the company, so put no secret in it."`
	BudgetID  string       `json:"budget_id" max:"100" doc:"From budget_list."`
	BudgetCap money.Amount `json:"budget_cap" doc:"The most that the agent is paid."`
	Currency  string       `json:"currency" max:"32" doc:"The budget's currency."`
	ExpiresAt time.Time    `json:"expires_at,omitzero" doc:"No later delivery is paid. If left out, the policy's time, counted from when the hire may start."`
}

// Validate normalises the currency.
func (in *DelegateInput) Validate() error {
	if in.BudgetCap.Sign() <= 0 {
		return errors.New("budget_cap: must be more than zero")
	}
	if err := in.CardInput.Validate(); err != nil {
		return err
	}
	return payments.NormalizeCurrency(&in.Currency)
}

// examineHire returns the hire that a call would make, with its payment.
func (o *Office) examineHire(c *govern.Call, in DelegateInput) (*Hire, *payments.Payment, error) {
	h, p, err := o.draft(c, in)
	if err != nil {
		return nil, nil, err
	}
	return h, p, o.Treasury.Examine(c, p)
}

func (o *Office) draft(c *govern.Call, in DelegateInput) (*Hire, *payments.Payment, error) {
	if longest := c.Policy.Hiring.MaxTTL.Std(); !in.ExpiresAt.IsZero() && (!c.Before(in.ExpiresAt) || in.ExpiresAt.After(c.Now.Add(longest))) {
		return nil, nil, govern.Refuse(govern.Invalid, "expires_at: must be in the future, by at most %s", longest)
	}
	foreign, err := in.read(c)
	if err == nil {
		foreign, err = o.asSigned(c, foreign)
	}
	if err != nil {
		return nil, nil, err
	}
	if _, err := o.certified(c, foreign, in.Skill); err != nil {
		return nil, nil, err
	}
	endpoint, err := chooseEndpoint(c.Policy.Hiring, foreign)
	if err != nil {
		return nil, nil, err
	}
	price, err := foreign.Price(in.Skill, in.Currency)
	if err != nil {
		return nil, nil, govern.Refuse(govern.Invalid, "%v", err)
	}
	price = cmp.Or(price, &in.BudgetCap)
	if price.Cmp(in.BudgetCap) > 0 {
		return nil, nil, govern.Refuse(govern.Invalid, "budget_cap: the card asks %s %s for this skill", price, in.Currency)
	}

	details, err := canon.Marshal(struct {
		Endpoint string             `json:"endpoint"`
		Provider *a2a.AgentProvider `json:"provider,omitzero"`
	}{endpoint.URL, foreign.Provider})
	if err != nil {
		return nil, nil, err
	}
	p, err := payments.Draft(c, payments.PaymentTerms{
		Amount: in.BudgetCap, Currency: in.Currency, BudgetID: in.BudgetID, Memo: "A hire for " + in.Skill + ", paid only on delivery",
		Payee: &rail.Payee{ID: foreign.Hash, Name: foreign.Name, Details: args.Free(details)},
	})
	if err != nil {
		return nil, nil, err
	}
	h := &Hire{Hirer: c.Caller(), Card: foreign.JSON, Endpoint: endpoint, View: View{
		ID: store.NewID(), HiredBy: c.Caller().String(), Agent: foreign.Name, CardHash: foreign.Hash, Skill: in.Skill, Task: in.Task,
		BudgetCap: in.BudgetCap, Price: *price, Currency: in.Currency, PaymentID: p.ID, CreatedAt: c.Now, ExpiresAt: in.ExpiresAt,
	}}
	p.Escrow = &board.Watcher{Workflow: Workflow, ID: h.ID}
	return h, p, nil
}

func chooseEndpoint(hiring policy.Hiring, foreign *card.Card) (a2a.AgentInterface, error) {
	var refusal error = govern.Refuse(govern.Invalid, "the card offers no interface for A2A 1.0 over JSONRPC or HTTP+JSON")
	for _, endpoint := range foreign.Endpoints() {
		if _, refusal = listed(hiring, endpoint.URL); refusal == nil {
			return endpoint, nil
		}
	}
	return a2a.AgentInterface{}, refusal
}

func (o *Office) delegate(c *govern.Call, in DelegateInput) (*View, error) {
	h, p, err := o.examineHire(c, in)
	if err != nil {
		return nil, err
	}
	c.About(h.ID)
	Hires.AssumeAbsent(c.Tx, h.ID)
	h.Class = c.Class
	if err := o.Treasury.Reserve(c, p); err != nil {
		return nil, err
	}
	if err := o.Treasury.Execute(c, p); err != nil || c.DryRun {
		return &h.View, err
	}
	h.ProposalID = p.ProposalID
	if p.State == lifecycle.PaymentHeld {
		return &h.View, o.issueMandate(c, h)
	}
	return &h.View, h.moveTo(c, lifecycle.HireState(p.State), p.Note)
}

// enterObjectionWindow has a hire follow its co-signed payment.
func enterObjectionWindow(c *govern.Call, p *payments.Payment) (any, error) {
	h, err := Hires.Get(c.Tx, p.Escrow.ID)
	if err != nil {
		return nil, err
	}
	c.About(h.ID)
	return &h.View, h.moveTo(c, lifecycle.HireObjectionWindow, p.Note)
}

// stillAllowed checks a hire against the policy and the certifications of now.
func (o *Office) stillAllowed(c *govern.Call, h *Hire) (card.Certification, error) {
	foreign, err := card.Parse(h.Card)
	if err == nil {
		_, err = listed(c.Policy.Hiring, h.Endpoint.URL)
	}
	if err != nil {
		return card.Certification{}, err
	}
	return o.certified(c, foreign, h.Skill)
}

// issueMandate signs for a hire whose payment has passed the board.
func (o *Office) issueMandate(c *govern.Call, h *Hire) error {
	certification, err := o.stillAllowed(c, h)
	if err != nil {
		return err
	}
	h.ExpiresAt = cmp.Or(h.ExpiresAt, c.Now.Add(c.Policy.Hiring.TTL.Std()))
	h.Mandate, err = o.Signer.SignStatement(MandateType, Mandate{
		ID: h.ID, LedgerID: c.LedgerID(), CardHash: h.CardHash, Skill: h.Skill, TaskHash: canon.Hash([]byte(h.Task)),
		BudgetCap: h.BudgetCap, Currency: h.Currency, IssuedAt: c.Now, ExpiresAt: h.ExpiresAt,
	})
	return errors.Join(err, h.moveTo(c, lifecycle.HireMandated, "The task is about to be sent."), h.receipt(c, authority.Hire{
		Event: authority.HireMandate, MandateHash: canon.Hash([]byte(h.Mandate)), CardHash: h.CardHash,
		SkillHash: authority.SkillHash(h.Skill), Certifier: certification.Certifier, ExpiresAt: h.ExpiresAt,
	}))
}
