package backup_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"encoding/json/v2"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/cli/demo/sample"
	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
	"github.com/bylaw/bylaw/internal/server/config"
	"github.com/bylaw/bylaw/internal/server/keys"
	"github.com/bylaw/bylaw/internal/server/recovery/backup"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

var saveFixture = flag.Bool("save-fixture", false, "write testdata/schema-N.zip, a backup of a company as this version stores it")

// A fixture's keys were made for it, and guard nothing.
const (
	walletsDir = "sandbox"
	pinsFile   = "sandbox/pins.json"
)

// Each fixture is what a release stored. Add one for each release, and change none.
func TestWhatEarlierVersionsStoredStillOpens(t *testing.T) {
	if *saveFixture {
		writeFixture(t)
	}
	files, err := filepath.Glob("testdata/*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			config := elsewhere(t, config.Parse(config.Env{"TEMPORAL_ADDRESS": "127.0.0.1:1"}))
			require.NoError(t, restoreInto(t, file, config))
			wallets := map[string]*ecdsa.PrivateKey{}
			for _, name := range apptest.Members {
				key, err := crypto.LoadECDSA(filepath.Join(config.DataDir, walletsDir, name))
				require.NoError(t, err)
				wallets[name] = key
			}
			config.Founding = policy.Default() // as `up` opens it, which makes any key that is new since
			c := apptest.Open(t, config, wallets)
			archive, err := backup.Open(file)
			require.NoError(t, err)
			defer archive.Close()
			c.Advance(time.Until(archive.At) + time.Minute) // back, to before anything in it expires
			require.NoError(t, c.Recover(t.Context()))
			c.SetPaused(false)
			readEverything(t, c)

			budget := apptest.Call[store.Page[payments.Balance]](c, "board", "budget_list", nil).Items[0]
			require.Equal(t, "Fixture 20.00 2.00", fmt.Sprint(budget.Name, " ", budget.Reserved, " ", budget.Spent))
			require.True(t, c.Try("growth", "issue_create", fixtureIssue).Replayed())
			halfSigned := apptest.Call[store.Page[board.View]](c, "board", "proposal_list", args{"state": "pending"}).Items[0]
			require.Equal(t, []string{"secretary"}, halfSigned.Approvals)
			require.Equal(t, lifecycle.ProposalExecuted, c.Approve(halfSigned.ID).State)

			pinned, err := os.Open(filepath.Join(config.DataDir, pinsFile))
			require.NoError(t, err)
			defer pinned.Close()
			pins, err := records.ReadPins(pinned)
			require.NoError(t, err)
			report := c.VerifyWith(pins, verify.Options{})
			require.True(t, report.Valid, report.String())
			require.NotContains(t, report.String(), "no rule for")
			require.Greater(t, c.ProveAll(pins), 3)
		})
	}
}

// readEverything has each item decoded by the tool that lists its kind.
func readEverything(t *testing.T, c *apptest.Company) {
	for _, tool := range c.Engine.Tools() {
		if tool.Name == policy.MemoListTool {
			continue // no stored company has a sentinel
		}
		if strings.HasSuffix(tool.Name, "_list") || tool.Name == "get_context" || tool.Name == "scorecard_get" || tool.Name == "vto_get" {
			require.NoError(t, c.Try("critic", tool.Name, nil).Err(), tool.Name)
		}
	}
	_, err := c.Status(t.Context())
	require.NoError(t, err)
}

var fixtureIssue = args{"title": "Stored long ago: café", "idempotency_key": "fixture"}

// writeFixture stores some of everything. The newest pending proposal has one of its two votes.
func writeFixture(t *testing.T) {
	maker, err := card.NewSigner(verifytest.Must(keys.Folder{Dir: t.TempDir(), Create: true}.P256("maker")))
	require.NoError(t, err)
	c := apptest.New(t, apptest.Options{
		Settings: apptest.Settings{"ANCHOR_DIR": t.TempDir(), "BYLAW_KEY_CARDS": ""},
		Policy:   fmt.Sprintf("hiring: {hosts: [127.0.0.1], trusted_keys: [%s], certifiers: {lab: [%[1]s]}}", verifytest.Must(json.Marshal(maker.Public))),
	})
	pins, err := app.Pins(t.Context(), c.Pool, c.Keys)
	require.NoError(t, err)
	require.NoError(t, atomicfile.WriteNew(filepath.Join(c.DataDir, pinsFile), verifytest.Must(json.Marshal(pins))))
	for name, wallet := range c.Wallets {
		require.NoError(t, crypto.SaveECDSA(filepath.Join(c.DataDir, walletsDir, name), wallet))
	}
	_, err = sample.Load(t.Context(), func(ctx context.Context, seat, tool string, arguments []byte) govern.Answer {
		return c.Engine.Call(ctx, c.Token(seat), c.Engine.Parse(tool, arguments))
	})
	require.NoError(t, err)
	for _, proposal := range apptest.Call[store.Page[board.View]](c, "board", "proposal_list", nil).Items {
		c.Approve(proposal.ID)
	}

	budget := apptest.Pass[item](c, "finance", "budget_set", args{"name": "Fixture", "amount": "500", "currency": "USD"})
	payee := apptest.Call[item](c, "finance", "counterparty_create", args{"name": "A fixture's payee"})
	pay(c, budget.ID, payee.ID, "15")
	small := apptest.Call[item](c, "finance", "payment_intent_create", args{"budget_id": budget.ID, "counterparty_id": payee.ID, "amount": "2", "currency": "USD"})
	apptest.Call[item](c, "finance", "payment_intent_execute", args{"id": small.ID})
	echo, err := agents.Echo.Card("http://127.0.0.1:1", maker, maker)
	require.NoError(t, err)
	apptest.Call[item](c, "integrator", "gateway_delegate", args{
		"card": echo.JSON, "skill": "echo", "task": "Say it again", "budget_id": budget.ID, "budget_cap": "5", "currency": "USD",
	})
	apptest.Call[any](c, "integrator", "card_sign", args{"face": "audit"})
	apptest.Call[item](c, "growth", "forum_post", args{"title": "News", "body": "We store things."})
	apptest.Call[item](c, "growth", "issue_create", fixtureIssue)
	apptest.Call[any](c, "delivery", "attest_subject", args{"subject_content": "v1", "subject_metadata": args{"filename": "agent.md"}})
	apptest.Call[any](c, "delivery", "delegate_to_subagent", args{"delegation_purpose": "Check", "requested_ttl_seconds": 600})
	_, _, err = tokens.Connect(t.Context(), c.Engine, "growth", "laptop")
	require.NoError(t, err)
	verifytest.Must(c.PrepareLedgerKey(2))
	verifytest.Must(c.Engine.RotateKey(t.Context(), 2))
	require.Empty(t, anchorNow(t, c))
	require.NoError(t, c.Vote("secretary", c.Propose("integrator", "vto_update", args{"vto": args{"focus": "Lasting"}}), "approve").Err())

	var archive bytes.Buffer
	made, err := backup.Write(t.Context(), c.Pool, c.DataDir, &archive)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll("testdata", 0o755))
	require.NoError(t, os.WriteFile(fmt.Sprintf("testdata/schema-%d.zip", made.Schema), archive.Bytes(), 0o644))
}
