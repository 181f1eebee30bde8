package payments

import (
	"cmp"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func init() { register(counterpartyCreate, counterpartyUpdate, counterpartyList) }

// Counterparty is someone whom the company can pay.
type Counterparty struct {
	rail.Payee
	UpdatedAt time.Time `json:"updated_at"`
	// Trusted maps each name and details, by their fingerprint, to the first
	// co-signed payment to them that outlived its objection window.
	Trusted map[string]string `json:"trusted,omitempty"`
	// Cosigned is what release 1 kept in its place: the first payment that was co-signed, whatever became of it.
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

// isTrusted reports whether the present name and details can be paid without a co-signature.
func (p *Counterparty) isTrusted(tx *store.Tx) (bool, error) {
	key := fingerprint(p.Payee)
	if p.Trusted[key] != "" {
		return true, nil
	}
	first, err := Payments.Find(tx, p.Cosigned[key])
	return first != nil && (first.Attempts > 0 || first.State == lifecycle.PaymentSending || first.State == lifecycle.PaymentSettled), err
}

// CounterpartyView is a counterparty as agents and members see it.
type CounterpartyView struct {
	rail.Payee
	Cosigned  bool      `json:"cosigned"`
	UpdatedAt time.Time `json:"updated_at"`
}

// View says whether it is trusted, too.
func (p *Counterparty) View(tx *store.Tx) (*CounterpartyView, error) {
	trusted, err := p.isTrusted(tx)
	return &CounterpartyView{p.Payee, trusted, p.UpdatedAt}, err
}

type counterpartyCreateInput struct {
	Name    string    `json:"name" max:"200"`
	Details args.Free `json:"details,omitzero" max:"8192" doc:"What the payment system needs to pay them, such as an account."`
}

var counterpartyCreate = govern.Define(govern.Spec{
	Name: "counterparty_create", MembersMayPropose: true,
	Explain: govern.Means("money", "Add the payee %s", "name",
		"No money moves. Payments to this payee need a co-signature until one has outlived its objection window."),
	Description: "Add someone whom the company can pay. Each payment to them needs a co-signature, however small, until one has outlived its objection window.",
}, func(c *govern.Call, in counterpartyCreateInput) (*CounterpartyView, error) {
	party := &Counterparty{ID: store.NewID(), Name: in.Name, Details: in.Details, UpdatedAt: c.Now}
	if err := claimName(c, party); err != nil {
		return nil, err
	}
	c.About(party.ID)
	if err := Counterparties.Insert(c.Tx, party); err != nil {
		return nil, err
	}
	return party.View(c.Tx)
})

type counterpartyUpdateInput struct {
	govern.ByID
	Name    string    `json:"name,omitzero" max:"200"`
	Details args.Free `json:"details,omitzero" max:"8192" doc:"Replaces the present details as a whole."`
}

var counterpartyUpdate = govern.Define(govern.Spec{
	Name: "counterparty_update", MembersMayPropose: true, Overwrites: true, Replaces: true,
	Explain: explainPayeeChange,
	Description: "Change a counterparty's name or details. The next payment then needs a co-signature again. " +
		"A payment that was already executed keeps the old details, and one that was only proposed must be proposed again.",
}, func(c *govern.Call, in counterpartyUpdateInput) (*CounterpartyView, error) {
	party, err := Counterparties.Get(c.Tx, in.ID)
	if err != nil {
		return nil, err
	}
	renamed := in.Name != "" && canon.Fold(in.Name) != canon.Fold(party.Name)
	party.Name, party.UpdatedAt = cmp.Or(in.Name, party.Name), c.Now
	if renamed {
		if err := claimName(c, party); err != nil {
			return nil, err
		}
	}
	if !in.Details.IsZero() {
		party.Details = in.Details
	}
	c.About(party.ID)
	if err := reviewProposedPayments(c, party.ID); err != nil {
		return nil, err
	}
	if err := Counterparties.Put(c.Tx, party); err != nil {
		return nil, err
	}
	return party.View(c.Tx)
})

// reviewProposedPayments tells the proposals to pay a counterparty that its details may have changed.
func reviewProposedPayments(c *govern.Call, partyID string) error {
	intents, err := Payments.All(c.Tx, store.Query{States: store.In(lifecycle.PaymentCreated)})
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
	Description: "List counterparties, newest first. cosigned says whether a co-signed payment to their present details has outlived its objection window.",
}, func(c *govern.Call, in store.Paging) (store.Page[CounterpartyView], error) {
	page, err := Counterparties.List(c.Tx, store.Query{Paging: in})
	views := store.MapPage(page, func(party *Counterparty) (view *CounterpartyView) {
		if err == nil {
			view, err = party.View(c.Tx)
		}
		return view
	})
	return views, err
})

// trustPayee stages that a co-signed payment has outlived its window. A hire has no counterparty, and vouches for none.
func trustPayee(c *govern.Call, p *Payment) error {
	party, err := Counterparties.Find(c.Tx, p.CounterpartyID)
	if party == nil || err != nil {
		return err
	}
	key := fingerprint(*p.Payee)
	if party.Trusted[key] != "" {
		return nil
	}
	if party.Trusted == nil {
		party.Trusted = map[string]string{}
	}
	party.Trusted[key] = p.ID
	return Counterparties.Put(c.Tx, party)
}
