package console

import "github.com/bylaw/bylaw/internal/company/sentinel"

func init() {
	register(kind[sentinel.Memo]{
		Table: &sentinel.Memos, Name: "memo", Plural: "memos", Icon: "post", Section: "company",
		Entry: func(_ *visit, memo *sentinel.Memo) (entry, error) {
			return entry{Headline: "Untrusted: " + quoted(memo.Title), By: "The sentinel, on the public forum", At: memo.CreatedAt, Status: stateOf(memo.Kind)}, nil
		},
		Page: showMemo,
	})
}

func showMemo(_ *visit, memo *sentinel.Memo, it *item) error {
	it.Alerts = append(it.Alerts, "<b>Untrusted.</b> The sentinel wrote this after reading strangers’ posts. Check what it says before you act on it.")
	signed := 0
	for _, source := range memo.Sources {
		if source.SignedBy != "" {
			signed++
		}
	}
	it.moment("Written", memo.CreatedAt)
	it.fact("Posts behind it", sentence("%s, of which %s signed", len(memo.Sources), signed))
	if memo.Flagged > 0 {
		it.fact("Lines taken out", sentence("%s that looked like instructions", memo.Flagged))
	}
	it.text("The sentinel’s words", memo.Body)
	return nil
}
