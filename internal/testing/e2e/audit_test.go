package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

func (c *company) raiseIssue() {
	c.seat("growth").create("issue_create", args{"title": "Something new"})
}

// copyPostgres copies the embedded database's files, which must be at rest.
func copyPostgres(t *testing.T, from, to string) {
	require.NoError(t, os.RemoveAll(to))
	out, err := exec.Command("cp", "-a", from, to).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestAnchoringOnAnvilSurvivesAKillAndShowsARestore(t *testing.T) {
	t.Parallel()
	anvil := witnesstest.StartAnvil(t)
	// The node takes the first transaction, and bylaw never hears that it did.
	sent, sends := make(chan struct{}), new(atomic.Int32)
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		response, err := http.Post(anvil.URL, "application/json", bytes.NewReader(body))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		if bytes.Contains(body, []byte("eth_sendRawTransaction")) && sends.Add(1) == 1 {
			close(sent)
			<-r.Context().Done()
		}
		_, _ = io.Copy(w, response.Body)
	}))
	t.Cleanup(node.Close)
	privateKey := hexutil.Encode(crypto.FromECDSA(anvil.Key))
	c := up(t, setup{env: []string{
		"ANCHOR_RPC_URL=" + node.URL + "/api-key-in-url", "ANCHOR_PRIVATE_KEY=" + privateKey, "ANCHOR_CONFIRMATIONS=1", "ANCHOR_EVERY=87600h",
	}})
	keys := c.write("keys.json", c.run("keys"))
	require.Contains(t, c.run("keys"), anvil.Address, "the account can be pinned before its first anchor")

	first := c.Command(patient(t), "anchor")
	require.NoError(t, first.Start())
	select {
	case <-sent:
	case <-patient(t).Done():
		require.Fail(t, "no transaction was sent")
	}
	c.kill()
	require.NoError(t, first.Process.Kill())
	require.Error(t, first.Wait())
	postgres, backup := filepath.Join(c.Data(), "postgres", "cluster"), filepath.Join(c.Dir, "backup")
	c.start()
	require.Contains(t, c.run("anchor"), "chain 31337, account "+anvil.Address)
	require.Contains(t, c.run("anchor"), "Nothing is new")
	require.Equal(t, 1, anvil.Nonce("pending"))
	require.EqualValues(t, 1, sends.Load())
	require.NotContains(t, c.run("status"), "not independently anchored")

	older := c.write("older.jsonl", c.run("export"))
	require.Contains(t, c.run("verify", older, "--keys", keys, "--rpc", anvil.URL), "1 anchor by "+anvil.Address)
	c.stop()
	copyPostgres(t, postgres, backup)
	c.start()
	c.raiseIssue()
	c.run("anchor")
	require.Contains(t, c.fails(3, "verify", older, "--keys", keys, "--rpc", anvil.URL), "1 later anchor")
	for _, secret := range []string{"api-key-in-url", privateKey[2:]} {
		require.NotContains(t, c.run("export", "--with-facts")+c.run("status", "--json")+c.service.Log(), secret)
	}

	c.stop()
	copyPostgres(t, backup, postgres)
	c.start()
	require.Contains(t, c.fails(1, "verify"), "an older database was restored")
	require.Contains(t, c.fails(1, "anchor"), "ALARM")
	require.Contains(t, c.fails(1, "status"), "has used nonce 1")
	require.Equal(t, 2, anvil.Nonce("pending"))
	c.stop()
}

func TestScheduledAnchoringInASandbox(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(down.Close)
	folder := filepath.Join(t.TempDir(), "witness")
	c := up(t, setup{args: []string{"--sandbox"}, env: []string{"ANCHOR_EVERY=1s", "ANCHOR_DIR=" + folder, "ANCHOR_TSA_URL=" + down.URL}})
	receipts := func() int {
		return len(c.records(func(r records.Record) bool { return r.EventType == "ANCHOR_BATCH" }))
	}
	eventually(t, func() error { return unless(receipts() >= 2, "the schedule has not reached the chain and the folder") })

	c.stop()
	c.Env = append(c.Env, "ANCHOR_EVERY=87600h")
	c.start()
	temporal, ledgerID := c.temporal(), decode[records.Pins](t, []byte(c.run("keys"))).LedgerID
	schedule, err := temporal.ScheduleClient().GetHandle(t.Context(), "anchor-"+ledgerID).Describe(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 87600, schedule.Schedule.Spec.Intervals[0].Every.Hours())
	require.Equal(t, enums.SCHEDULE_OVERLAP_POLICY_SKIP, schedule.Schedule.Policy.Overlap)
	require.EqualValues(t, 87600, schedule.Schedule.Policy.CatchupWindow.Hours(), "after an outage, only the last missed run starts")
	c.raiseIssue()
	run, err := temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: "anchor-test", TaskQueue: "bylaw-" + ledgerID}, "anchor", patience)
	require.NoError(t, err)
	c.finish(run.GetID(), "one-witness-down")

	said := c.fails(1, "anchor")
	require.Contains(t, said, "404 Not Found")
	require.Contains(t, said, "not independently anchored")
	require.Regexp(t, `[2-9] anchors by 0x\w+, found on chain 1337`, c.run("verify"), "the practice chain keeps its blocks")
	require.Contains(t, c.run("verify", "--quick"), "from outside the export")
}

func TestAnAuditorChecksAnExport(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	proposal := c.seat("integrator").propose("vto_update", args{"vto": args{"core_focus": "Audits"}})
	c.approve(proposal.ID)
	c.seat("integrator").await("proposal_get", proposal.ID, "executed")
	require.Contains(t, c.fails(1, "anchor"), "there is no witness")
	require.Contains(t, c.run("status"), "not independently anchored")

	// The auditor has no data folder.
	auditor := newProgram(t)
	keys, checkpoint := auditor.write("keys.json", c.run("keys")), auditor.write("checkpoint", c.run("checkpoint"))
	export := c.run("export")
	lines := strings.Split(export, "\n")
	report := auditor.run("verify", auditor.write("ledger.jsonl", export), "--keys", keys, "--checkpoint", checkpoint)
	require.Contains(t, report, "1 approved action")
	require.NotContains(t, report, "Not checked")
	require.Contains(t, auditor.run("aat-check", "ledger.jsonl", "--keys", keys, "--json"), `"verdict": "accept"`)
	auditor.fails(2, "verify", "ledger.jsonl")
	edited := auditor.write("edited.jsonl", strings.Replace(export, `"class":3`, `"class":2`, 1))
	require.Contains(t, auditor.fails(1, "verify", edited, "--keys", keys), "its signature does not match")
	cut := auditor.write("cut.jsonl", strings.Join(lines[:len(lines)-2], "\n"))
	require.Contains(t, auditor.fails(1, "verify", cut, "--keys", keys, "--checkpoint", checkpoint), "it is missing")
	require.NoDirExists(t, auditor.Data())

	// Someone with the database's superuser goes past its triggers.
	database := connect(t, c.DatabaseURL)
	for _, step := range []struct{ sql, finding string }{
		{`delete from ledger where seq >= (select size - 2 from head)`, "the database's head counts"},
		{`update ledger set record = replace(record, 'system:policy', 'system:other') where seq = 1`, "record 1 (line 2)"},
		{`delete from ledger where seq < 2`, "record 0: it is missing"},
	} {
		_, err := database.Exec(t.Context(), `set session_replication_role = replica; `+step.sql)
		require.NoError(t, err)
		require.Contains(t, c.fails(1, "verify"), step.finding)
	}
	require.NoError(t, database.Close(t.Context()))
	c.stop()
}
