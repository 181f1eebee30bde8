package payments

import (
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// repeatWindow is how long a payment's memo stands in for a reference. A monthly bill is past it.
const repeatWindow = 20 * 24 * time.Hour

// claim names the item that last took a name or a reference. Its id follows from
// that text, so of two calls that race for it only one commits.
type claim struct {
	ID     string `json:"id"`
	Holder string `json:"holder"`

	lapsesAt time.Time
}

var claims = store.Table[claim]{
	Kind: "books_claim", Unlisted: true,
	Index: func(c *claim) store.Meta { return store.Meta{ID: c.ID, PurgeAt: c.lapsesAt} },
}

func (p *Payment) endedUnpaid() bool {
	return !p.ClosedAt.IsZero() && p.State != lifecycle.PaymentSettled
}

// takeClaim stages a claim, and returns the payment that held it, unless that has ended unpaid.
func takeClaim(c *govern.Call, taken *claim) (*Payment, error) {
	before, err := claims.Find(c.Tx, taken.ID)
	if err != nil {
		return nil, err
	}
	if err := claims.Put(c.Tx, taken); err != nil || before == nil {
		return nil, err
	}
	holder, err := Payments.Get(c.Tx, before.Holder)
	if err != nil || holder.endedUnpaid() {
		return nil, err
	}
	return holder, nil
}

// refuseRepeat refuses an intent that would pay a payee again for the same thing.
func refuseRepeat(c *govern.Call, p *Payment, payee string) error {
	if p.SourceRef != "" {
		first, err := takeClaim(c, &claim{ID: claims.NamedID("invoice", p.CounterpartyID, canon.Fold(p.SourceRef)), Holder: p.ID})
		if err != nil {
			return err
		}
		if first != nil {
			return govern.Refuse(govern.Conflict, "%q of %q already has payment %s, which is %s", first.SourceRef, payee, first.ID, first.State).
				WithHint("Do not pay it again. payment_list with that id shows it; the reference is free again only if that payment ends unpaid.")
		}
	}
	memo := canon.Fold(p.Memo)
	if memo == "" {
		return nil
	}
	first, err := takeClaim(c, &claim{
		ID: claims.NamedID("memo", p.CounterpartyID, p.Amount.String(), p.Currency, memo), Holder: p.ID, lapsesAt: c.Now.Add(repeatWindow),
	})
	if err != nil || first == nil || p.SourceRef != "" || c.Now.Sub(first.CreatedAt) >= repeatWindow {
		return err
	}
	return govern.Refuse(govern.Conflict, "payment %s to %q has the same amount and memo, and is %s", first.ID, payee, first.State).
		WithHint("If this is for another invoice, give its number as source_ref. Otherwise do not pay it again.")
}

// claimName refuses a name that another counterparty has, as an invoice could then be paid to each.
func claimName(c *govern.Call, party *Counterparty) error {
	name := canon.Fold(party.Name)
	if name == "" {
		return govern.Refuse(govern.Invalid, "name: must not be blank")
	}
	// The claim only settles a race. The list decides, since payees that release 1 stored have no claim.
	taken := &claim{ID: claims.NamedID("payee", name), Holder: party.ID}
	if _, err := claims.Find(c.Tx, taken.ID); err != nil {
		return err
	}
	others, err := Counterparties.All(c.Tx, store.Query{})
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.ID != party.ID && canon.Fold(other.Name) == name {
			return govern.Refuse(govern.Conflict, "counterparty %s is already named %q", other.ID, other.Name).
				WithHint("Use that id; counterparty_update changes its details. For someone else, choose a name that tells them apart.")
		}
	}
	return claims.Put(c.Tx, taken)
}
