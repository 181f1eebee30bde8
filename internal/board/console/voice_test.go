package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestAMemberAnswersInstructsAndCommentsInABrowser(t *testing.T) {
	f := start(t, apptest.Options{})
	latest := func(seat string) *news.News {
		found, err := news.Latest(f.View().Tx, authority.Seat(seat))
		require.NoError(t, err)
		require.NotNil(t, found)
		return found
	}
	open := f.id("growth", "board_ask", args{"question": "<b>Which</b> market first?"})
	choice := f.id("finance", "board_ask", args{"question": "Which bank?", "options": []string{"North", "South"}})
	report := f.id("integrator", "board_report", args{"title": "Week 2", "text": "Sales are up."})
	f.reads("", "growth asks the board", "<b>Which</b> market first?", "Answer", "integrator reports to the board", "Week 2")
	f.reads("items/"+report, "Week 2", "Sales are up.", "Reply")

	b := f.signedIn("chair", "")
	b.click("#item-" + open)
	b.click("#answer")
	long := strings.Repeat("Japan, then France. ", 30) + "Go."
	b.until(`document.querySelector("#long-field textarea").maxLength >= %d`, len(long))
	b.fill("#long-field textarea", long)
	b.confirm("wallet")
	b.sees("#answered", "chair answered")
	b.photograph("question")
	require.Equal(t, []string{open, long}, []string{latest("growth").ItemID, latest("growth").Text})

	f.act("items/"+choice, "option-2")
	require.Equal(t, "South", latest("finance").Text)
	require.NotContains(t, f.page(""), "asks the board")

	b.open(f.url + "tell")
	b.click("#tell-delivery")
	b.fill("#long-field textarea", "Ship the guide\nin French too")
	b.fill("#due input", "2001-01-01")
	b.click("#ways [value=wallet]")
	b.until(`document.activeElement.matches("#due input:invalid")`)
	b.photograph("tell-dialog")
	b.click("#signing [data-close]")
	b.click("#tell-delivery")
	due := f.Writer.Now().AddDate(0, 0, 5).UTC().Format(time.DateOnly)
	b.fill("#due input", due)
	b.confirm("wallet")
	b.sees("#given", "Ship the guide")
	b.photograph("tell")
	instruction := latest("delivery").ItemID
	require.Equal(t, "Ship the guide\nin French too", latest("delivery").Text)
	require.Contains(t, f.page("items/"+instruction), due+"T23:59:59Z")
	f.id("delivery", "handoff_complete", args{"id": instruction, "deliverable_refs": args{"proof": "trust me"}})
	f.reads("", "delivery has completed an instruction")

	b.open(f.url + "items/" + instruction)
	b.click("#send-back")
	b.fill("#long-field textarea", "Show me the page")
	b.confirm("wallet")
	b.sees("#history", "Show me the page")
	b.photograph("instruction")
	require.Equal(t, "sent_back", latest("delivery").State)

	issue := f.id("growth", "issue_create", args{"title": "Churn"})
	f.id("customer", "issue_update", args{"id": issue, "comment": "Two left <i>today</i>"})
	f.reads("items/"+issue, "Comments and history", "customer", "Two left <i>today</i>")
	require.Contains(t, f.page("items/"+issue), `id="comment"`)
	f.Verify()
}
