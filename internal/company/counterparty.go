package company

import (
	"cmp"
	"time"

	"github.com/bylaw/bylaw/internal/args"
	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/canon"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rail"
	"github.com/bylaw/bylaw/internal/store"
)

func init() { register(counterpartyCreate, counterpartyUpdate, counterpartyList) }

// Counterparty is someone whom the company can pay.
type Counterparty struct {
	rail.Payee
	UpdatedAt time.Time `json:"updated_at"`
	// Cosigned maps each name and details that the board has co-signed, by their
	// fingerprint, to the first payment in which it did.
	Cosigned map[string]string `json:"cosigned,omitempty"`
}

// Counterparties is every counterparty.
var Counterparties = store.Table[Counterparty]{
	Kind:  "counterparty",
	Index: func(p *Counterparty) store.Meta { return store.Meta{ID: p.ID} },
}

func fingerprint(payee rail.Payee) string {
	return canon.Hash([]byte(payee.Name), []byte{0}, []byte(payee.Details.String()))
}

func (p *Counterparty) isCosigned() bool { return p.Cosigned[fingerprint(p.Payee)] != "" }

// CounterpartyView is a counterparty as agents and members see it.
type CounterpartyView struct {
	rail.Payee
	Cosigned  bool      `json:"cosigned"`
	UpdatedAt time.Time `json:"updated_at"`
}

func (p *Counterparty) view() *CounterpartyView {
	return &CounterpartyView{p.Payee, p.isCosigned(), p.UpdatedAt}
}

type counterpartyCreateInput struct {
	Name    string    `json:"name" max:"200"`
	Details args.Free `json:"details,omitzero" max:"8192" doc:"What the payment system needs to pay them, such as an account."`
}

var counterpartyCreate = govern.Define(govern.Spec{
	Name:        "counterparty_create",
	Description: "Add someone whom the company can pay. The first payment to them needs a board member's co-signature, however small.",
}, func(c *govern.Call, in counterpartyCreateInput) (*CounterpartyView, error) {
	party := &Counterparty{Payee: rail.Payee{ID: store.NewID(), Name: in.Name, Details: in.Details}, UpdatedAt: c.Now}
	c.About(party.ID)
	return party.view(), Counterparties.Insert(c.Tx, party)
})

type counterpartyUpdateInput struct {
	govern.ByID
	Name    string    `json:"name,omitzero" max:"200"`
	Details args.Free `json:"details,omitzero" max:"8192" doc:"Replaces the present details as a whole."`
}

var counterpartyUpdate = govern.Define(govern.Spec{
	Name: "counterparty_update", Overwrites: true, Replaces: true,
	Description: "Change a counterparty's name or details. The next payment then needs a co-signature again. " +
		"A payment that was already executed keeps the old details, and one that was only proposed must be proposed again.",
}, func(c *govern.Call, in counterpartyUpdateInput) (*CounterpartyView, error) {
	party, err := Counterparties.Get(c.Tx, in.ID)
	if err != nil {
		return nil, err
	}
	party.Name, party.UpdatedAt = cmp.Or(in.Name, party.Name), c.Now
	if !in.Details.IsZero() {
		party.Details = in.Details
	}
	c.About(party.ID)
	if err := reviewProposedPayments(c, party.ID); err != nil {
		return nil, err
	}
	return party.view(), Counterparties.Put(c.Tx, party)
})

// reviewProposedPayments tells the proposals to pay a counterparty that its details may have changed.
func reviewProposedPayments(c *govern.Call, partyID string) error {
	intents, err := Payments.All(c.Tx, store.Query{States: store.Only(authority.PaymentCreated)})
	var ids []string
	for _, p := range intents {
		if p.CounterpartyID == partyID {
			ids = append(ids, p.ID)
		}
	}
	if len(ids) > 0 {
		board.ReviewProposalsAbout(c, ids...)
	}
	return err
}

var counterpartyList = govern.Define(govern.Spec{
	Name: "counterparty_list", Read: true,
	Description: "List counterparties, newest first. cosigned says whether the board has signed a payment to their present details.",
}, func(c *govern.Call, in store.Paging) (store.Page[CounterpartyView], error) {
	page, err := Counterparties.List(c.Tx, store.Query{Paging: in})
	return mapPage(page, (*Counterparty).view), err
})

// vouchFor stages that the board has co-signed the payment's payee or, after an
// objection, takes back what that payment alone vouched for.
func vouchFor(c *govern.Call, p *Payment, vouched bool) error {
	party, err := Counterparties.Find(c.Tx, p.CounterpartyID)
	if party == nil || err != nil {
		return err
	}
	switch key := fingerprint(*p.Payee); {
	case vouched && party.Cosigned == nil:
		party.Cosigned = map[string]string{key: p.ID}
	case vouched && party.Cosigned[key] == "":
		party.Cosigned[key] = p.ID
	case !vouched && party.Cosigned[key] == p.ID:
		delete(party.Cosigned, key)
	default:
		return nil
	}
	return Counterparties.Put(c.Tx, party)
}
