package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestTheTabAndANotificationSayThatSomethingWaits(t *testing.T) {
	f := start(t, apptest.Options{})
	earlier := f.skillProposal("earlier")
	b := f.signedIn("chair", "")
	b.until(`document.title == "(1) Inbox · bylaw"`)
	b.photographBoth("notify")
	// Nobody can see or press a headless browser's notification, so the page's request for one is what is checked.
	evaluate[bool](b, `document.hasFocus = () => false; window.shown = [];
		window.Notification = class {
			static permission = "default";
			static requestPermission = async () => (this.permission = "granted");
			constructor(title, options) { shown.push(Object.assign(this, options)); }
		}; true`)
	b.click("#notify")
	b.until(`document.getElementById("notify").hidden`)

	arrived := f.Propose("finance", "budget_set", args{"name": "<b>Ops”", "amount": "2400", "currency": "USD"})
	b.until(`document.title == "(2) Inbox · bylaw"`)
	require.NoError(t, f.Vote("chair", earlier, authority.Reject).Err())
	b.until(`document.title == "(1) Inbox · bylaw"`)
	require.Equal(t, []string{"finance: Set the budget “<b>Ops'” to 2,400.00 USD"}, evaluate[[]string](b, `shown.map(({ body }) => body)`))
	evaluate[bool](b, `shown[0].onclick(), true`)
	b.until(`location.pathname == %q && document.getElementById("approve")`, "/console/items/"+arrived.ID)
}
