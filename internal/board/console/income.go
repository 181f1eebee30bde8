package console

import (
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
)

func init() {
	register(kind[payments.Income]{
		Table: &payments.Incomes, Name: "income", Plural: "income", Icon: "money", Section: "company",
		Entry: func(v *visit, income *payments.Income) (entry, error) {
			headline := sentence("%s %s from %s", income.Amount, income.Currency, govern.Quoted(income.Payer))
			return entry{Headline: headline, By: "As " + v.nameOf(income.RecordedBy) + " reports it", At: income.ReceivedAt}, nil
		},
		Page: func(v *visit, income *payments.Income, it *item) error {
			it.fact("Payer", quoted(income.Payer))
			it.fact("Reference", quoted(income.SourceRef))
			it.moment("Received", income.ReceivedAt)
			it.fact("Reported by", "<b>"+v.nameOf(income.RecordedBy)+"</b>. Nothing vouches for it, so it raises no budget.")
			it.text("Memo", income.Memo)
			return nil
		},
	})
}
