package outbox_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/outbox"
	"github.com/bylaw/bylaw/outbox/notice"
)

func TestEachChatGetsItsOwnForm(t *testing.T) {
	t.Parallel()
	const (
		quoted = "*a* ‹!here› (at)all (x)(b(.)example) {{TIME()}}"
		words  = " to 2,400.00 USD: finance asks the board to approve budget_set (Class 2) by WHEN. "
	)
	inMarkdown := "Set the budget `" + quoted + "`" + strings.ReplaceAll(words, "_", `\\_`) + "`A title` [Open](LINK)"
	for name, test := range map[string]struct {
		path, format string
		limit        int
		want         string
	}{
		"slack":      {"/services/T/B/x", "Slack", 40_000, `{"text":"Set the budget ` + "`" + quoted + "`" + words + "`A title`" + ` <LINK|Open>","unfurl_links":false}`},
		"mattermost": {"/hooks/" + strings.Repeat("a1", 13), "", 16_383, `{"text":"` + inMarkdown + `"}`},
		"discord":    {"/api/webhooks/12/token?thread_id=3", "", 2000, `{"content":"` + inMarkdown + `","allowed_mentions":{"parse":[]},"flags":4}`},
		"ntfy":       {"/board", "ntfy", 4095, "Set the budget “" + quoted + "”" + words + "“A title” Open: LINK"},
		"teams": {"/workflows/1", "teams", 28_000, `{"type":"message","attachments":[{"contentType":"application/vnd.microsoft.card.adaptive","contentUrl":null,"content":` +
			`{"type":"AdaptiveCard","$schema":"http://adaptivecards.io/schemas/adaptive-card.json","version":"1.2","body":[{"type":"RichTextBlock","inlines":[` +
			`{"type":"TextRun","text":"Set the budget "},{"type":"TextRun","text":"“` + strings.ReplaceAll(quoted, "{", "(") + `”","fontType":"monospace"},` +
			`{"type":"TextRun","text":" to 2,400.00 USD: "},{"type":"TextRun","text":"finance asks the board to approve budget_set (Class 2) by WHEN. "},` +
			`{"type":"TextRun","text":"“A title”","fontType":"monospace"},{"type":"TextRun","text":" "}]},` +
			`{"type":"ActionSet","actions":[{"type":"Action.OpenUrl","title":"Open","url":"LINK"}]}]}}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat := newReceiver(t, always(200, "ok"))
			f := start(t, apptest.Settings{"NOTIFY_WEBHOOK_URL": chat.URL + test.path, "NOTIFY_FORMAT": test.format})
			sent := func() received {
				f.Advance(2 * time.Minute)
				require.Equal(t, lifecycle.MessageDelivered, f.deliver(f.gather()[0].ID).State)
				return chat.all()[len(chat.all())-1]
			}
			proposal := apptest.Call[struct {
				ID        string    `json:"id"`
				ExpiresAt time.Time `json:"expires_at"`
			}](f.Company, "finance", "proposal_create", args{
				"tool": "budget_set", "title": "A title", "arguments": args{"name": "*a* <!here> @all [x](b.example) {{TIME()}}", "amount": "2400", "currency": "USD"},
			})
			link, request := "http://localhost:3031/console/items/"+proposal.ID, sent()
			require.Equal(t, strings.NewReplacer("LINK", link, "WHEN", proposal.ExpiresAt.Format(time.RFC3339)).Replace(test.want), string(request.body))
			switch name {
			case "discord":
				require.Equal(t, "/api/webhooks/12/token?thread_id=3&wait=true", request.uri)
			case "ntfy":
				require.Equal(t, []string{link, "text/plain; charset=utf-8"}, []string{request.header.Get("X-Click"), request.header.Get("Content-Type")})
			}

			longest := notice.Notice{Kind: notice.AgentDrifted, Text: strings.Repeat("_", 300), Quote: strings.Repeat("\U000E0041", 300)}
			for _, count := range []int{1, 30} {
				for range count {
					f.tell(longest)
				}
				body := sent().body
				require.LessOrEqual(t, len(body), test.limit)
				require.Contains(t, string(body), "http://localhost:3031/console/")
				require.Equal(t, count > 1, regexp.MustCompile(`And \d+ more`).Match(body))
				require.Zero(t, strings.Count(string(body), "`")%2)
			}
		})
	}
}

func TestAChatIsKnownByItsAddress(t *testing.T) {
	t.Parallel()
	// Only the standard format needs a secret. Nothing is sent.
	for address, isChat := range map[string]bool{
		"https://hooks.slack.com/services/T/B/x":                                             true,
		"https://discord.com/api/v10/webhooks/1/x":                                           true,
		"https://a.webhook.office.com/webhookb2/x":                                           true,
		"https://ntfy.sh/board?auth=x":                                                       true,
		"https://hooks.slack.com.example/services/T/B/x":                                     false,
		"https://board.example/hooks/notices":                                                false,
		"https://prod-1.westus.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke": true,
		"https://a.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/1/triggers/manual/paths/invoke": true,
	} {
		parsed, err := url.Parse(address)
		require.NoError(t, err)
		_, err = outbox.NewWebhook(outbox.WebhookConfig{Address: parsed})
		require.Equal(t, isChat, err == nil, address)
		_, err = outbox.NewWebhook(outbox.WebhookConfig{Address: parsed, Format: "irc"})
		require.ErrorContains(t, err, `NOTIFY_FORMAT is "irc"`)
	}
}

func TestANoticeIsRetriedAsLongAsItsProposalWaits(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	webhook := newReceiver(t, func(w http.ResponseWriter, _ *http.Request, _ int, _ []byte) {
		if !mended.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	f := start(t, webhook.asWebhook(), apptest.Settings{"OUTBOX_RETRY_DELAYS": "10m"})
	f.propose("Still waits")
	waits := f.gather()[0].ID
	var delays []string
	for range 10 {
		delay := untilNextAttempt(f.deliver(waits))
		delays = append(delays, fmt.Sprint(delay.Round(time.Minute).Minutes()))
		f.Advance(delay)
	}
	require.Equal(t, "10 10 10 10 10 20 40 60 60 60", strings.Join(delays, " "))
	require.Len(t, apptest.Call[store.Page[work.Issue]](f.Company, "critic", "issue_list", nil).Items, 1)
	mended.Store(true)
	require.Equal(t, lifecycle.MessageDelivered, f.deliver(waits).State)

	mended.Store(false)
	decided := f.propose("Decided meanwhile")
	id, before := f.gather()[0].ID, len(webhook.all())
	for _, member := range apptest.Members[:2] {
		require.NoError(t, f.Vote(member, decided, authority.Reject).Err())
	}
	require.Equal(t, lifecycle.MessageFailed, f.runDelivery(id))
	require.Len(t, webhook.all(), before+5)
}
