package e2e

import (
	"bytes"
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

const (
	instruction = "Plan the launch of our testing service."
	launchTitle = "Build the launch page"
	forumTitle  = "Do you test on phones?"
)

// weekScripts is what each seat's model does. Finance calls crash in the middle of paying.
func weekScripts(crash func()) map[string]func(*scriptedRun) {
	tomorrow := time.Now().Add(24 * time.Hour)
	return map[string]func(*scriptedRun){
		"integrator": func(r *scriptedRun) {
			r.onNews(func(n news.News, _ answer) {
				if n.Kind == news.Instruction {
					assert.Contains(r.t, r.request, instruction)
					r.call("handoff_accept", args{"id": n.ItemID})
					r.call("handoff_create", args{"to_seat": "delivery", "title": launchTitle, "due_at": tomorrow})
					r.call("handoff_create", args{"to_seat": "finance", "title": "Pay invoice INV-1042", "due_at": tomorrow})
				}
			})
			if strings.Contains(r.request, "Run the weekly meeting") {
				memo := r.call("memo_list", args{}).Items[0]
				r.call("board_report", args{"title": "The week", "text": "We launched. From the forum: " + memo.Title})
				r.call("handoff_complete", args{"id": r.call("get_context", args{}).Open.Instructions[0].ID, "deliverable_refs": args{"report": "The week"}})
			}
		},
		"delivery": func(r *scriptedRun) {
			assert.NotContains(r.t, r.request, launchTitle, "a prompt holds no agent's text")
			r.onNews(func(n news.News, context answer) {
				switch {
				case n.Kind == news.Answer:
					r.call("handoff_complete", args{"id": context.Open.Handoffs[0].ID, "deliverable_refs": args{"page": n.Text + ", trust me"}})
				case n.State == "sent_back":
					r.call("handoff_complete", args{"id": n.ItemID, "deliverable_refs": args{"commit": "4f2a9c1"}})
				default:
					r.call("handoff_accept", args{"id": n.ItemID})
					r.call("board_ask", args{"question": "Which language?", "options": []string{"English", "French"}})
				}
			})
		},
		"critic": func(r *scriptedRun) {
			if strings.Contains(r.request, "daily sweep") {
				for _, handoff := range r.call("handoff_list", args{"state": "completed"}).Items {
					if handoff.ToSeat == "delivery" {
						r.call("handoff_update", args{"id": handoff.ID, "send_back": true, "comment": "There is no evidence."})
					}
				}
			}
		},
		"finance": func(r *scriptedRun) {
			r.onNews(func(n news.News, _ answer) {
				if n.Kind != news.Handoff {
					return
				}
				payee := r.call("counterparty_create", args{"name": "Example Hosting", "details": args{"account": "DEMO-1"}})
				invoice := args{"counterparty_id": payee.ID, "budget_id": "Operations", "amount": "80", "currency": "USD", "memo": "Hosting", "source_ref": "INV-1042"}
				payment := r.call("payment_intent_create", invoice)
				crash()
				invoice["source_ref"] = " inv-1042"
				if again := r.try("payment_intent_create", invoice).Error; assert.NotNil(r.t, again) {
					assert.Equal(r.t, "CONFLICT", again.Code)
				}
				r.call("payment_intent_execute", args{"id": payment.ID})
				r.call("handoff_complete", args{"id": n.ItemID, "deliverable_refs": args{"payment": payment.ID}})
			})
		},
		"sentinel": func(r *scriptedRun) {
			assert.NotContains(r.t, r.request, forumTitle)
			for _, post := range r.call("forum_read", args{}).Items {
				r.call("memo_create", args{"kind": "memo", "title": "Someone wants tests on phones", "body": post.Title, "post_ids": []string{post.ID}})
			}
		},
	}
}

// Only the board's part is played by the test. Every seat is a real client, started by `bylaw run` as docs/running.md says.
func TestACompanyRunsUnattendedAndAcrossACrash(t *testing.T) {
	t.Parallel()
	testenv.NodeTools(t)
	c := up(t, setup{
		// No routine comes by the clock while the test runs.
		policy: `
seats: {sentinel: {description: Reads the forum.}}
payments: {objection_window: 1s}
routines: {heartbeat: null, quarterly_rocks: null, daily_sweep: {schedule: "@every 3000d"}, weekly_meeting: {schedule: "@every 3000d"}}
`,
		env: []string{"FORUM_API_BASE=" + forumWithAPost(t), "FORUM_READ_EVERY=2s", "COMPANY_FORUM_PRIVATE_KEY=" + forumKey},
	})
	chair := func(arguments ...string) string {
		return c.run(append([]string{"board", "--key-file", c.board[0].KeyFile, "--yes"}, arguments...)...)
	}
	inbox := func() work.Inbox { return decode[work.Inbox](t, []byte(c.run("board", "list", "--json"))) }
	trigger := func(routine string) {
		handle := c.temporal().ScheduleClient().GetHandle(t.Context(), c.scheduleID(routine))
		eventually(t, func() error { return handle.Trigger(t.Context(), client.ScheduleTriggerOptions{}) })
	}
	reader := c.seat("board")
	handoff := func(id string) *work.Handoff {
		return decode[store.Page[work.Handoff]](t, reader.call("handoff_list", args{"id": id}).Result).Items[0]
	}
	chair("propose", "budget_set", `{"name": "Operations", "amount": "1000", "currency": "USD"}`, "--approve")

	paying, killed := make(chan struct{}), make(chan struct{})
	user := c.withClients(serveSeats(t, weekScripts(func() {
		close(paying)
		select {
		case <-killed:
		case <-t.Context().Done():
		}
	})))
	keys := decode[map[string]string](t, []byte(c.run("connect", "--runner", "--seat", "finance,critic", "--json")))
	elsewhere := program{user.Program, t}
	elsewhere.Env = slices.Concat(user.Env, []string{"BYLAW_DATA=" + t.TempDir(), "BYLAW_URL=" + keys["BYLAW_URL"], "BYLAW_SEAT_KEY=" + keys["BYLAW_SEAT_KEY"]})
	documented := exampleCommands(t, "docs/running.md", "Start")
	require.Equal(t, []string{"bylaw up", "bylaw run -- claude"}, documented[:2])
	runners := []runner{
		c.startRunner(user, "--seat", "integrator,growth,delivery,customer,sentinel", "--", "claude"),
		c.startRunner(elsewhere, "--", "codex"),
	}
	c.awaitRunners(7)

	t.Log("a member instructs the integrator, and bylaw is killed while finance pays")
	tell := strings.Replace(documented[2], "chair.json", c.board[0].KeyFile, 1)
	order := decode[item](t, []byte(c.typed(tell+" --yes --json 2>/dev/null"))).ID
	select {
	case <-paying:
	case <-patient(t).Done():
		t.Fatal("finance never began to pay")
	}
	c.kill()
	close(killed)
	c.start()

	t.Log("delivery asks the board, is answered and completes")
	eventually(t, func() error { return unless(len(inbox().Questions) == 1, "the board has no question") })
	chair("answer", inbox().Questions[0].ID, "French")
	var first *runs.Run
	for _, run := range c.runs().Items {
		if run.Seat == "delivery" {
			first = run
		}
	}
	launch := first.News[0].ItemID
	delay := first.StartedAt.Sub(handoff(launch).CreatedAt)
	t.Logf("the receiver's run began %v after the handoff", delay)
	require.Less(t, delay, 2*time.Second)
	reader.await("handoff_list", launch, "completed")
	require.Contains(t, jsonText(t, handoff(launch).DeliverableRefs), "French")

	t.Log("the critic's sweep sends it back once")
	trigger("daily_sweep")
	c.awaitRun("critic", "daily_sweep")
	reader.await("handoff_list", launch, "completed")
	require.Contains(t, jsonText(t, handoff(launch).DeliverableRefs), "4f2a9c1")
	require.Equal(t, 1, strings.Count(jsonText(t, handoff(launch)), `"sent_back"`))

	t.Log("the invoice is paid once")
	c.awaitRun("finance", "news")
	payments := decode[store.Page[struct {
		ID         string `json:"id"`
		ProposalID string `json:"proposal_id"`
	}]](t, reader.call("payment_list", nil).Result).Items
	require.Len(t, payments, 1)
	chair("vote", payments[0].ProposalID, "approve")
	reader.await("payment_list", payments[0].ID, "settled")

	t.Log("the forum's post becomes a memo, and the weekly summary reaches the board")
	c.awaitRun("sentinel", "news")
	require.Len(t, decode[store.Page[sentinel.Memo]](t, reader.call("memo_list", nil).Result).Items, 1)
	trigger("weekly_meeting")
	c.awaitRun("integrator", "weekly_meeting")
	require.Contains(t, jsonText(t, inbox().Reports), "From the forum: Someone wants tests on phones")
	require.Equal(t, lifecycle.HandoffCompleted, handoff(order).State)

	eventually(t, func() error {
		return unless(!slices.ContainsFunc(c.runs().Items, func(run *runs.Run) bool { return run.EndedAt.IsZero() }), "a run is open")
	})
	for _, runner := range runners {
		runner.stop()
	}
	for _, run := range c.runs().Items {
		if run.State != lifecycle.RunStopped {
			require.Len(t, run.Attempts, 1, "%s had to be tried again", run.Seat)
			require.Positive(t, run.Tokens, run.Seat)
			require.Equal(t, run.Last().Who == "", run.USD.Sign() > 0, "Claude Code reports a price, and Codex none")
		}
	}
	require.Contains(t, c.run("verify"), "one at a time for a seat")
}

// forumWithAPost returns the API of a forum on which a stranger has posted.
func forumWithAPost(t *testing.T) string {
	f, err := forum.New(new(bytes.Buffer))
	require.NoError(t, err)
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	stranger := apptest.NewWallet(t)
	post := forum.Post{Signed: forum.Signed{Address: authority.Address(stranger), Nonce: "1", Title: forumTitle, Body: "We would pay for that."}}
	text, err := canon.Marshal(post.Signed)
	require.NoError(t, err)
	post.Signature, err = authority.SignText(stranger, string(text))
	require.NoError(t, err)
	body, err := json.Marshal(post)
	require.NoError(t, err)
	f.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/api/posts", bytes.NewReader(body)))
	require.Len(t, f.Posts(), 1)
	return server.URL + "/api"
}
