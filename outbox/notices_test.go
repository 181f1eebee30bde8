package outbox_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
	"github.com/bylaw/bylaw/outbox"
	"github.com/bylaw/bylaw/outbox/notice"
)

// gather does the work of the notices workflow once, and returns the pending batches.
func (f fixture) gather() []*outbox.Message {
	f.T.Helper()
	_, err := f.Outbox.Gather(f.T.Context())
	require.NoError(f.T, err)
	pending, err := outbox.NoticeBatches.All(f.View().Tx, store.Query{States: store.In(lifecycle.MessagePending), OldestFirst: true})
	require.NoError(f.T, err)
	return pending
}

// heard gathers and delivers, and returns what the webhook got, having checked its signature.
func (f fixture) heard(webhook *receiver) (batches []outbox.NoticeBatch) {
	f.T.Helper()
	before := len(webhook.all())
	for _, m := range f.gather() {
		f.deliver(m.ID)
	}
	verifier, err := standardwebhooks.NewWebhook(webhookSecret)
	require.NoError(f.T, err)
	for _, request := range webhook.all()[before:] {
		require.NoError(f.T, verifier.Verify(request.body, request.header))
		var batch outbox.NoticeBatch
		require.NoError(f.T, json.Unmarshal(request.body, &batch))
		batches = append(batches, batch)
	}
	return batches
}

func (f fixture) propose(title string) *board.View {
	return apptest.Call[*board.View](f.Company, "integrator", "proposal_create", args{
		"tool": "vto_update", "arguments": args{"vto": args{"plan": store.NewID()}}, "title": title,
	})
}

func (f fixture) tell(n notice.Notice) {
	require.NoError(f.T, f.Engine.Do(f.T.Context(), authority.Operator, "notify", func(c *govern.Call) error { return notice.Post(c, n) }).Err())
}

func TestTheBoardHearsOfAProposalAndIsRemindedOnce(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(200, "ok"))
	f := start(t, webhook.asWebhook(), apptest.Settings{"BRIDGE_PUBLIC_URL": "https://board.example/"})
	proposal := f.propose("A new plan")
	f.SetPaused(true) // which holds no notice

	heard := f.heard(webhook)
	require.Len(t, heard, 1)
	require.Equal(t, "proposal.waiting", heard[0].Type)
	require.Equal(t, fmt.Sprintf("Replace the company’s vision and plan: integrator asks the board to approve vto_update (Class 3) by %s. `A new plan` <https://board.example/console/items/%s|Open>",
		proposal.ExpiresAt.Format(time.RFC3339), proposal.ID), heard[0].Text)

	env := f.SimulatedTime()
	env.ExecuteWorkflow(board.Workflow, proposal.ID)
	require.NoError(t, env.GetWorkflowError())
	require.Equal(t, lifecycle.ProposalExpired, f.Proposal(proposal.ID).State)
	heard = f.heard(webhook)
	require.Len(t, heard[0].Data.Notices, 1)
	require.Equal(t, "proposal.expiring", heard[0].Type)
	require.WithinDuration(t, proposal.ExpiresAt.Add(-18*time.Hour), heard[0].Data.Notices[0].At, time.Minute)
}

func TestAnAgentsTextCannotMentionOrLink(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(200, "ok"))
	f := start(t, webhook.asWebhook())
	ownLink := regexp.MustCompile(` <http://localhost:3031/console/items/[-0-9a-f]{36}\|Open>$`)
	for _, title := range []string{
		"<!channel> <@U1> <#C1> <!subteam^S1>", "@here @everyone", "<https://evil.example|Open>", "[Open](https://evil.example)",
		"see www.evil.example or a.b.evil.example", "`\n*Approved by the chair*\u202e", "&lt;!channel&gt;",
	} {
		f.Advance(time.Minute)
		f.propose(title)
		batch := f.heard(webhook)[0]
		require.Regexp(t, ownLink, batch.Text)
		words := ownLink.ReplaceAllString(batch.Text, "")
		require.Equal(t, 2, strings.Count(words, "`"), words)
		require.NotRegexp(t, `[<>@\[\]\n\x{202e}]|://|\.example|&lt;`, words)
	}
}

func TestABurstBecomesADigestThatBuriesNothing(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(200, "ok"))
	f := start(t, webhook.asWebhook())
	f.propose("The first")
	require.Len(t, f.heard(webhook), 1)
	f.Advance(-50 * time.Second) // so that no slowness of the test ends the quiet
	for range 30 {
		f.propose("One of many")
	}
	f.tell(notice.Notice{Kind: notice.AgentQuarantined, Text: "growth is quarantined."})
	require.Empty(t, f.heard(webhook))

	f.Advance(2 * time.Minute)
	heard := f.heard(webhook)
	require.Len(t, heard, 1)
	require.Equal(t, outbox.DigestType, heard[0].Type)
	require.Len(t, heard[0].Data.Notices, 31)
	lines := strings.Split(heard[0].Text, "\n")
	require.Len(t, lines, 12)
	require.Contains(t, lines[2], "growth is quarantined.")
	require.Contains(t, lines[11], "And 21 more")
}

func TestClass1ActionsAreToldOnceInADigest(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(200, "ok"))
	f := start(t, webhook.asWebhook())
	f.post("First")
	require.Contains(t, f.heard(webhook)[0].Text, "Class 1: growth ran forum_post.")

	for _, key := range []string{"a", "b", "b", "c"} { // a replay is no action
		apptest.Call[any](f.Company, "customer", "forum_post", args{"title": "Hi", "body": "There", "idempotency_key": key})
	}
	f.Refused(govern.Forbidden, "finance", "forum_post", args{"title": "Hi", "body": "There"})
	apptest.Call[any](f.Company, "critic", "issue_create", args{"title": "Class 0"})

	env := f.SimulatedTime()
	env.RegisterDelayedCallback(env.CancelWorkflow, time.Hour)
	env.ExecuteWorkflow(notice.Workflow, notice.DigestStateID)
	heard := f.heard(webhook)
	require.Len(t, heard, 1)
	require.Len(t, heard[0].Data.Notices, 1)
	require.Equal(t, "Class 1: customer ran forum_post 3 times.", heard[0].Data.Notices[0].Text)
}

func TestFailuresAreToldWithoutALoopOrASecret(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(404, "Cannot POST /T0/secret-path"))
	f := start(t, webhook.asWebhook(), newReceiver(t, always(500, "")).asForum())
	f.runDelivery(f.post("Hello").ID)
	first := f.gather()[0]
	require.Contains(t, first.Body, `"kind":"delivery.failed"`)
	require.Equal(t, lifecycle.MessageFailed, f.runDelivery(first.ID))
	require.Empty(t, f.gather())
	for _, request := range webhook.all() {
		require.Equal(t, []string{first.ID, first.Body}, []string{request.header.Get("webhook-id"), string(request.body)})
	}

	f.propose("Another")
	require.Equal(t, lifecycle.MessageFailed, f.runDelivery(f.gather()[0].ID))
	issues := apptest.Call[store.Page[work.Issue]](f.Company, "critic", "issue_list", nil).Items
	require.Len(t, issues, 2, "one for the post, and one for the webhook")
	require.True(t, strings.HasSuffix(issues[0].Description, "the webhook answered 404"), issues[0].Description)
}

func TestNothingIsKeptWithoutAWebhook(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.propose("A new plan")
	waiting, err := notice.Queue.Count(f.View().Tx)
	require.NoError(t, err)
	require.Zero(t, waiting)
	progress, err := f.Outbox.Gather(t.Context())
	require.NoError(t, err)
	require.True(t, progress.Done)
}

func TestTheBoardHearsOfACosignatureAndItsWindow(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(200, "ok"))
	f := start(t, webhook.asWebhook())
	apptest.Pass[any](f.Company, "finance", "budget_set", args{"name": "Operations", "amount": "1000", "currency": "USD"})
	payee := apptest.Call[args](f.Company, "finance", "counterparty_create", args{"name": "<!channel>"})
	intent := apptest.Call[args](f.Company, "finance", "payment_intent_create",
		args{"counterparty_id": payee["id"], "budget_id": "Operations", "amount": "500", "currency": "USD"})
	f.Approve(apptest.Call[payments.PaymentView](f.Company, "finance", "payment_intent_execute", args{"id": intent["id"]}).ProposalID)

	batch := f.heard(webhook)[0]
	require.NotContains(t, batch.Text, "<!")
	var kinds []notice.Kind
	for _, entry := range batch.Data.Notices {
		kinds = append(kinds, entry.Kind)
	}
	require.Equal(t, []notice.Kind{notice.ProposalWaiting, notice.CosignWaiting, notice.ObjectionWindow}, kinds[:3])
}

// told returns the notices of one kind that the webhook gets once any quiet has passed.
func (f fixture) told(webhook *receiver, kind notice.Kind) (entries []outbox.Entry) {
	f.T.Helper()
	f.Advance(time.Minute)
	for _, batch := range f.heard(webhook) {
		entries = append(entries, slices.DeleteFunc(batch.Data.Notices, func(e outbox.Entry) bool { return e.Kind != kind })...)
	}
	return entries
}

func TestTheBoardHearsOnceEachTimeThatAWitnessBeginsToFail(t *testing.T) {
	t.Parallel()
	webhook, folder := newReceiver(t, always(200, "ok")), filepath.Join(t.TempDir(), "witness")
	f := start(t, webhook.asWebhook(), apptest.Settings{"ANCHOR_DIR": folder})
	run := func(want string) []outbox.Entry {
		t.Helper()
		apptest.Call[any](f.Company, "critic", "issue_create", args{"title": "Something to anchor"})
		env := f.SimulatedTime()
		env.ExecuteWorkflow(anchoring.Workflow, time.Minute)
		var outcome anchoring.Outcome
		require.NoError(t, env.GetWorkflowResult(&outcome))
		require.EqualValues(t, want, outcome.State())
		return f.told(webhook, notice.AnchorFailed)
	}
	for range 2 {
		require.NoError(t, os.RemoveAll(folder))
		require.NoError(t, os.WriteFile(folder, nil, 0o600)) // a file in the folder's place
		told := run(anchoring.Failed)
		require.Len(t, told, 1)
		require.Equal(t, "Anchoring failed: the folder witness did not confirm the checkpoint.", told[0].Text)
		require.Contains(t, told[0].Quote, "not a directory")
		require.Empty(t, run(anchoring.Failed))

		require.NoError(t, os.Remove(folder))
		require.Empty(t, run(anchoring.Anchored))
	}
}

func TestTheBoardHearsOnceOfEachUnknownOutcome(t *testing.T) {
	t.Parallel()
	webhook, bank := newReceiver(t, always(200, "ok")), newReceiver(t, always(500, ""))
	agent := newReceiver(t, always(500, ""))
	maker := verifytest.Must(card.NewSigner(verifytest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	f := start(t, webhook.asWebhook(), apptest.Settings{"PAYMENT_WEBHOOK_URL": bank.URL, "PAYMENT_WEBHOOK_SECRET": webhookSecret})
	apptest.Pass[any](f.Company, "integrator", "policy_update", args{"policy": args{
		"hiring": args{"hosts": []string{"127.0.0.1"}, "trusted_keys": []any{maker.Public}, "certifiers": args{"lab": []any{maker.Public}}},
	}})
	apptest.Pass[any](f.Company, "finance", "budget_set", args{"name": "Operations", "amount": "1000", "currency": "USD"})
	toldOnce := func(id, text, quote string) {
		t.Helper()
		told := f.told(webhook, notice.OutcomeUnknown)
		require.Len(t, told, 1, text)
		require.Contains(t, told[0].Text, text)
		require.Equal(t, quote, told[0].Quote)
		require.Equal(t, f.ConsoleURL()+"items/"+id, told[0].URL)
	}

	hired := apptest.Call[hiring.View](f.Company, "delivery", "gateway_delegate", args{
		"card": verifytest.Must(agents.Echo.Card(agent.URL, maker, maker)).JSON, "skill": agents.Echo.Skill, "task": "Echo this.",
		"budget_id": "Operations", "budget_cap": "20", "currency": "USD",
	})
	for range 2 {
		f.DispatchHire(hired.ID)
	}
	toldOnce(hired.ID, "An agent that delivery hired may or may not have its task", hired.Agent)

	payee := apptest.Call[govern.ByID](f.Company, "finance", "counterparty_create", args{"name": "Hosting"})
	payment := apptest.Call[govern.ByID](f.Company, "finance", "payment_intent_create",
		args{"counterparty_id": payee.ID, "budget_id": "Operations", "amount": "500", "currency": "USD"})
	f.Approve(apptest.Call[payments.PaymentView](f.Company, "finance", "payment_intent_execute", args{"id": payment.ID}).ProposalID)
	for range len(f.Treasury.RetryDelays) + 2 { // once more than there are attempts
		f.Advance(2 * time.Hour)
		f.SendPayment(payment.ID)
	}
	toldOnce(payment.ID, "A payment of 500.00 USD by finance may or may not have been made", "Hosting")

	post := f.post("Hello")
	require.NoError(t, f.Gaps.Behind(t.Context(), records.Loss{}))
	toldOnce(post.ID, "A forum post by growth may or may not have been published", "Hello")
}

func TestTheBoardHearsOfAnApprovedCallThatNeverReported(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(200, "ok"))
	f := start(t, webhook.asWebhook())
	f.Engine.Register(govern.Define(govern.Spec{Name: "test__send", Outside: true}, func(c *govern.Call, _ govern.NoInput) (any, error) {
		c.Then(func(context.Context) (jsontext.Value, *govern.Failure) {
			return nil, &govern.Failure{Code: "NO_ANSWER", Category: "external", Message: "it hung up", Unknown: true}
		})
		return nil, nil
	}))
	proposal := f.Approve(f.Propose("growth", "test__send", args{}).ID)
	require.Equal(t, lifecycle.ProposalUnknown, f.Approve(proposal.ID).State)
	told := f.told(webhook, notice.OutcomeUnknown)
	require.Len(t, told, 1)
	require.Equal(t, notice.Notice{
		Kind: notice.OutcomeUnknown, Headline: "Run test__send", ItemID: proposal.ID, Quote: proposal.Title, Seat: "growth",
		Text: "Nobody knows whether test__send took effect. A member must find out, and resolve it.",
	}, told[0].Notice)
}

func TestMembersAndNoticesShareAHeadlineThatAgentsAreSpared(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(200, "ok"))
	f := start(t, webhook.asWebhook())
	proposal := f.Propose("finance", "budget_set", apptest.Args{"name": "*a*” `<!here> b.example", "amount": "2400", "currency": "USD"})
	require.Zero(t, proposal.Meaning)

	voted := apptest.ResultOf[*board.View](t, f.Vote(apptest.Members[0], proposal, authority.Reject))
	require.Equal(t, "Set the budget “*a*' `<!here> b.example” to 2,400.00 USD", voted.Meaning.Headline.String())
	require.Contains(t, f.heard(webhook)[0].Text, "Set the budget `*a*' '‹!here› b(.)example` to 2,400.00 USD: finance asks")
}
