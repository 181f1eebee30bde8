package payments

import (
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/dates"
	"github.com/bylaw/bylaw/internal/rules/money"
)

func init() { register(incomeRecord) }

// Income is money that an agent says came in. It raises no budget, as nothing vouches for it.
type Income struct {
	ID         string       `json:"id"`
	Amount     money.Amount `json:"amount"`
	Currency   string       `json:"currency"`
	Payer      string       `json:"payer"`
	SourceRef  string       `json:"source_ref"`
	Memo       string       `json:"memo,omitzero"`
	ReceivedAt time.Time    `json:"received_at"`
	RecordedBy string       `json:"recorded_by"`
}

// Incomes is all income. An entry's id follows from its payer and its reference, so each is recorded once.
var Incomes = store.Table[Income]{
	Kind:  "income",
	Index: func(i *Income) store.Meta { return store.Meta{ID: i.ID} },
}

type incomeInput struct {
	Amount     money.Amount `json:"amount" doc:"Negative to correct."`
	Currency   string       `json:"currency" max:"32"`
	Payer      string       `json:"payer" max:"200"`
	SourceRef  string       `json:"source_ref" max:"200"`
	Memo       string       `json:"memo,omitzero" max:"500"`
	ReceivedAt args.Moment  `json:"received_at,omitzero"`
}

func (in *incomeInput) Validate() error {
	switch {
	case in.Amount.IsZero():
		return errors.New("amount: must not be zero")
	case canon.Fold(in.Payer) == "":
		return errors.New("payer: must not be blank")
	case canon.Fold(in.SourceRef) == "":
		return errors.New("source_ref: must not be blank")
	}
	return NormalizeCurrency(&in.Currency)
}

var incomeRecord = govern.Define(govern.Spec{
	Name: "income_record", Description: "Record money that came in, once for each payer and source_ref.",
}, func(c *govern.Call, in incomeInput) (*Income, error) {
	income := &Income{
		ID: Incomes.NamedID(canon.Fold(in.Payer), canon.Fold(in.SourceRef)), Amount: in.Amount, Currency: in.Currency,
		Payer: in.Payer, SourceRef: in.SourceRef, Memo: in.Memo, ReceivedAt: c.Now, RecordedBy: c.Caller().String(),
	}
	if !in.ReceivedAt.IsZero() {
		income.ReceivedAt = in.ReceivedAt.Start(c.Policy.Location())
	}
	if income.ReceivedAt.After(c.Now) {
		return nil, govern.Refuse(govern.Invalid, "received_at: must not be in the future")
	}
	c.About(income.ID)
	if first, err := Incomes.Find(c.Tx, income.ID); err != nil {
		return nil, err
	} else if first != nil {
		return nil, govern.Refuse(govern.Conflict, "%q from %q is already recorded, for %s %s", first.SourceRef, first.Payer, first.Amount, first.Currency).
			WithHint("To correct it, record the difference under another source_ref.")
	}
	return income, Incomes.Put(c.Tx, income)
})

// IncomePage is a page of income, with each currency's sum over all pages.
type IncomePage struct {
	store.Page[Income]
	Totals map[string]money.Amount `json:"totals"`
}

// listIncome goes by when money was received, and takes the payee filter for the payer.
func listIncome(c *govern.Call, in paymentListInput) (*IncomePage, error) {
	span := dates.Span{Start: in.Since.Start(c.Policy.Location()), End: in.Until.After(c.Policy.Location())}
	wanted := func(i *Income) bool {
		return span.Contains(i.ReceivedAt) && nameHolds(i.Payer, in.Payee)
	}
	// Nothing is recorded before it is received.
	query := store.Query{Paging: in.Paging, Since: span.Start}
	all, err := Incomes.All(c.Tx, query)
	if err != nil {
		return nil, err
	}
	page := &IncomePage{Totals: map[string]money.Amount{}}
	for _, income := range all {
		if wanted(income) {
			page.Totals[income.Currency] = page.Totals[income.Currency].Add(income.Amount)
		}
	}
	page.Page, err = listWhere(c, &Incomes, query, wanted)
	return page, err
}
