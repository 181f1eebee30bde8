package backup_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/config"
	"github.com/bylaw/bylaw/internal/server/recovery"
	"github.com/bylaw/bylaw/internal/server/recovery/backup"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/outbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type (
	args = apptest.Args
	item struct {
		ID    string `json:"id"`
		State string `json:"state"`
	}
)

// onARail makes payments leave the books. No test lets one be sent.
var onARail = apptest.Settings{"PAYMENT_WEBHOOK_URL": "http://127.0.0.1:1", "PAYMENT_WEBHOOK_SECRET": "whsec_" + "c2VjcmV0IG9mIGEgdGVzdCwgYW5kIG5vIG90aGVy"}

func backUp(t *testing.T, c *apptest.Company) string {
	var archive bytes.Buffer
	_, err := backup.Write(t.Context(), c.Pool, c.DataDir, &archive)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "backup.zip")
	require.NoError(t, os.WriteFile(file, archive.Bytes(), 0o600))
	return file
}

func restoreInto(t *testing.T, file string, config app.Config) error {
	archive, err := backup.Open(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	pool, err := ledger.Connect(t.Context(), config.DatabaseURL)
	require.NoError(t, err)
	defer pool.Close()
	return archive.Restore(t.Context(), pool, config.DataDir)
}

func elsewhere(t *testing.T, settings *config.Config) app.Config {
	return app.Config{Settings: settings, DataDir: t.TempDir(), DatabaseURL: testenv.Database(t), Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

// restore returns the company that a backup of c becomes, before any process has run on it.
func restore(t *testing.T, c *apptest.Company, file string) *apptest.Company {
	config := elsewhere(t, c.Settings)
	require.NoError(t, restoreInto(t, file, config))
	return apptest.Open(t, config, c.Wallets)
}

func openGap(t *testing.T, c *apptest.Company) *authority.Gap {
	state, err := recovery.Read(c.View().Tx)
	require.NoError(t, err)
	return state.Open
}

func acknowledge(t *testing.T, c *apptest.Company, open *authority.Gap) error {
	statement, err := open.Acknowledgement()
	require.NoError(t, err)
	_, err = member.Order[recovery.Acknowledged](t.Context(), c.Member("treasurer"), recovery.AcknowledgeOrder(), open.ID, statement)
	return err
}

func pay(c *apptest.Company, budget, payee, amount string) item {
	payment := apptest.Call[item](c, "finance", "payment_intent_create", args{"budget_id": budget, "counterparty_id": payee, "amount": amount, "currency": "USD"})
	c.Approve(apptest.Call[payments.PaymentView](c, "finance", "payment_intent_execute", args{"id": payment.ID}).ProposalID)
	return payment
}

func TestARestoreStartsPausedWithTokensVoidAndEffectsUnknown(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Settings: onARail})
	budget := apptest.Pass[item](c, "finance", "budget_set", args{"name": "Hosting", "amount": "500", "currency": "USD"})
	payment := pay(c, budget.ID, apptest.Call[item](c, "finance", "counterparty_create", args{"name": "Host"}).ID, "20")
	posts := [2]item{}
	for i := range posts {
		posts[i] = apptest.Call[item](c, "growth", "forum_post", args{"title": "News", "body": "A tab\t, a \\N and a line\n\\.\n"})
	}
	proposal := c.Propose("finance", "budget_set", args{"name": "Travel", "amount": "50", "currency": "USD"})
	_, credential, err := tokens.Connect(t.Context(), c.Engine, "growth", "laptop")
	require.NoError(t, err)
	token := c.Token("growth")
	session, err := c.Tokens.Session(authority.Member("chair"), c.Writer.Now(), time.Hour)
	require.NoError(t, err)

	r := restore(t, c, backUp(t, c))
	r.Advance(2 * time.Second)
	for range 2 {
		require.NoError(t, r.Recover(t.Context()))
	}
	r.Refused(govern.Paused, "growth", "forum_post", args{"title": "More", "body": "news"})
	apptest.RequireRefusal(t, govern.Unauthenticated, r.TryWith(token, "issue_list", nil).Err())
	_, err = r.Tokens.Exchange(t.Context(), r.Engine, credential)
	apptest.RequireRefusal(t, govern.Unauthenticated, err)
	_, err = r.Tokens.SessionHolder(r.View(), session)
	apptest.RequireRefusal(t, govern.Unauthenticated, err)
	report := r.Verify()
	require.Len(t, report.Gaps, 1)
	require.Contains(t, report.String(), "NOT ACKNOWLEDGED")

	r.SetPaused(false)
	doubted, err := payments.Payments.Get(r.View().Tx, payment.ID)
	require.NoError(t, err)
	require.Equal(t, lifecycle.PaymentUnknown, doubted.State)
	for id, want := range map[string]string{payment.ID: string(lifecycle.PaymentSettled), posts[0].ID: string(lifecycle.MessageDelivered)} {
		resolved, err := member.Order[item](t.Context(), r.Member("chair"), r.Board.ResolveOrder(), id, board.ResolveInput{Outcome: "done"})
		require.NoError(t, err)
		require.EqualValues(t, want, resolved.State)
	}
	requeued, err := member.Order[outbox.View](t.Context(), r.Member("chair"), outbox.RequeueOrder, posts[1].ID, govern.NoInput{})
	require.NoError(t, err)
	require.Equal(t, "A tab\t, a \\N and a line\n\\.\n", requeued.Body)
	require.Equal(t, lifecycle.ProposalExecuted, r.Approve(proposal.ID).State, "what has no outside effect goes on")

	require.NoError(t, acknowledge(t, r, openGap(t, r)))
	require.Contains(t, r.Verify().String(), "Acknowledged by treasurer")
	_, err = r.Pool.Exec(t.Context(), `delete from ledger`)
	require.ErrorContains(t, err, "is refused", "the triggers must be back on")
}

// anchorNow does what the anchor workflow does, after some work, and returns any alarm.
func anchorNow(t *testing.T, c *apptest.Company) string {
	apptest.Call[item](c, "growth", "issue_create", args{"title": "Something to anchor"})
	plan, err := c.Anchors.Prepare(t.Context())
	require.NoError(t, err)
	for _, witness := range plan.Witnesses {
		require.Eventually(t, func() bool {
			held, err := c.Anchors.Publish(t.Context(), witness, plan.Size)
			return held && err == nil
		}, time.Minute, 20*time.Millisecond)
	}
	return plan.Alarm
}

func verifyAgainstWitnesses(t *testing.T, c *apptest.Company, quick bool) *verify.Report {
	pins, err := app.Pins(t.Context(), c.Pool, c.Keys)
	require.NoError(t, err)
	options := verify.Options{Live: true, Quick: quick}
	options.Node, err = witness.NewNode(c.Settings.Chain.RPCURL)
	require.NoError(t, err)
	files, err := witness.Folder(c.Settings.AnchorDir).Files()
	require.NoError(t, err)
	for _, file := range files {
		note, err := witness.ReadNote(file)
		require.NoError(t, err)
		checkpoint, err := pins.OpenCheckpoint(note)
		require.NoError(t, err)
		options.Checkpoints = append(options.Checkpoints, verify.Outside{Checkpoint: checkpoint, Source: file, Witnessed: true})
	}
	return c.VerifyWith(pins, options)
}

func TestALedgerBehindItsWitnessesAnchorsAgainOnlyOnceAMemberHasSigned(t *testing.T) {
	for _, cause := range []string{authority.GapRestored, authority.GapBehindWitness} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			anvil := witnesstest.StartAnvil(t)
			c := apptest.New(t, apptest.Options{Settings: apptest.Settings{
				"ANCHOR_RPC_URL": anvil.URL, "ANCHOR_PRIVATE_KEY": hexutil.Encode(crypto.FromECDSA(anvil.Key)), "ANCHOR_CONFIRMATIONS": "1", "ANCHOR_DIR": t.TempDir(),
			}})
			require.Empty(t, anchorNow(t, c))
			file := backUp(t, c)
			require.Empty(t, anchorNow(t, c))
			require.Empty(t, anchorNow(t, c))

			r := restore(t, c, file)
			if cause == authority.GapBehindWitness { // as if Postgres's own tools had restored it, and nobody had said so
				_, err := r.Pool.Exec(t.Context(), `delete from items where kind = 'restore_mark'`)
				require.NoError(t, err)
			}
			require.NoError(t, r.Recover(t.Context()))
			require.True(t, r.View().Company.Paused)
			open := openGap(t, r)
			require.Equal(t, cause, open.Cause)
			require.EqualValues(t, 3, open.Loss.Nonces)
			require.Len(t, open.Loss.Roots, 2)
			require.NotEmpty(t, anchorNow(t, r))
			require.False(t, verifyAgainstWitnesses(t, r, false).Valid)

			understated := *open
			understated.Loss.Roots = understated.Loss.Roots[:1]
			apptest.RequireRefusal(t, govern.Conflict, acknowledge(t, r, &understated))
			require.NoError(t, acknowledge(t, r, open))
			for range 3 { // until the ledger has outgrown all that was lost
				require.True(t, verifyAgainstWitnesses(t, r, true).Valid)
				require.Empty(t, anchorNow(t, r))
			}
			report := verifyAgainstWitnesses(t, r, false)
			require.True(t, report.Valid, report.String())
			require.Equal(t, []verify.Gap{{Gap: *open, Record: report.Gaps[0].Record, Acknowledged: true, Member: "treasurer"}}, report.Gaps)
			require.Equal(t, 6, anvil.Nonce("latest"))
		})
	}
}

func TestTheServersKeyAloneCannotAcknowledgeAGap(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	r := restore(t, c, backUp(t, c))
	require.NoError(t, r.Recover(t.Context()))
	require.NoError(t, r.Engine.Do(t.Context(), authority.Member("chair"), authority.ActionAcknowledge, func(c *govern.Call) error {
		c.MustRecord()
		return nil
	}).Err())
	pins, err := app.Pins(t.Context(), r.Pool, r.Keys)
	require.NoError(t, err)
	require.Contains(t, r.VerifyWith(pins, verify.Options{}).String(), "without a member's signature")
}

func TestARestoreThatCannotSucceedChangesNothing(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	file := backUp(t, c)
	require.ErrorIs(t, restoreInto(t, file, c.Config), backup.ErrOccupied)

	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	flipped := bytes.Clone(whole)
	flipped[bytes.Index(whole, []byte("tables/ledger"))+400] ^= 1
	config := elsewhere(t, c.Settings)
	for complaint, content := range map[string][]byte{"cut short": whole[:len(whole)/2], "damaged": flipped} {
		bad := filepath.Join(t.TempDir(), "bad.zip")
		require.NoError(t, os.WriteFile(bad, content, 0o600))
		require.ErrorContains(t, restoreInto(t, bad, config), complaint)
	}
	require.NoError(t, restoreInto(t, file, config))

	_, err = c.Pool.Exec(t.Context(), `insert into goose_db_version (version_id, is_applied) values (9999, true)`)
	require.NoError(t, err)
	require.ErrorContains(t, restoreInto(t, backUp(t, c), elsewhere(t, c.Settings)), "upgrade bylaw")
	require.ErrorContains(t, ledger.CheckSchema(t.Context(), c.Pool), "upgrade bylaw")
}

func TestOnlyTheCompanysOwnCheckpointOnAChainShowsALoss(t *testing.T) {
	for name, node := range map[string]struct{ hidesState, hidesBlocks bool }{"archive": {}, "pruned": {true, false}, "blind": {true, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			anvil := witnesstest.StartAnvil(t)
			url := anvil.Proxy(func(r *witnesstest.Request) {
				if node.hidesState && r.Method == "eth_getTransactionCount" && r.Params[1] != "latest" ||
					node.hidesBlocks && r.Method == "eth_getBlockByNumber" && r.Params[1] == true {
					r.Refuse(-32000, "missing trie node")
				}
			})
			c := apptest.New(t, apptest.Options{Settings: apptest.Settings{
				"ANCHOR_RPC_URL": url, "ANCHOR_PRIVATE_KEY": hexutil.Encode(crypto.FromECDSA(anvil.Key)), "ANCHOR_CONFIRMATIONS": "1",
			}})
			require.Empty(t, anchorNow(t, c))
			file := backUp(t, c)
			require.Empty(t, anchorNow(t, c))
			anvil.Mine(20)
			anvil.Send("something else")
			anvil.Mine(20)

			undeclared := restore(t, c, file)
			_, err := undeclared.Pool.Exec(t.Context(), `delete from items where kind = 'restore_mark'`)
			require.NoError(t, err)
			require.NoError(t, undeclared.Recover(t.Context()))
			require.Equal(t, !node.hidesBlocks, undeclared.View().Company.Paused)

			declared := restore(t, c, file)
			require.NoError(t, declared.Recover(t.Context()))
			require.EqualValues(t, 3, openGap(t, declared).Loss.Nonces)
			require.NoError(t, acknowledge(t, declared, openGap(t, declared)))
			require.Empty(t, anchorNow(t, declared))
		})
	}
}
