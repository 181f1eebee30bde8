package e2e

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/mcp/wire"
)

func TestAFullDiskLeavesRoomToPauseAndBackUp(t *testing.T) {
	t.Parallel()
	testenv.WithOwnMounts(t, func(canMount bool) {
		if !canMount {
			t.Skip("a disk that may be filled needs a mount namespace")
		}
		var notices atomic.Pointer[string]
		notices.Store(new(""))
		webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			notices.Store(new(*notices.Load() + string(body)))
		}))
		t.Cleanup(webhook.Close)
		told := func(kind string) {
			eventually(t, func() error { return unless(strings.Contains(*notices.Load(), kind), "no notice of "+kind) })
		}
		var disk *testenv.Disk
		c := up(t, setup{
			env:     []string{"NOTIFY_WEBHOOK_URL=" + webhook.URL, "NOTIFY_WEBHOOK_SECRET=whsec_b25seSB0aGlzIHRlc3Qga25vd3MgdGhpcw=="},
			prepare: func(p program) { disk = testenv.MountDisk(t, p.Data(), 1<<30) },
		})
		growth := c.seat("growth")
		kept := growth.create("issue_create", args{"title": "Before the disk filled"})
		require.Regexp(t, `! disk +\d+ MiB free of 1.0 GiB; make room`, c.run("status"))
		told("disk.low")

		disk.Leave(100 << 20)
		eventually(t, func() error { return unless(growth.try("issue_list", nil).Error != nil, "calls go on") })
		require.Contains(t, growth.refused("BUSY", "issue_create", keyed(args{"title": "Too much"})).Reason, "disk is full")
		require.Regexp(t, `! disk +full`, c.fails(1, "status"))
		require.Contains(t, c.fails(1, "backup", filepath.Join(c.Data(), "company.zip")), "write the backup to another disk")
		offer, err := postTo[wire.RunOffer](t.Context(), &drive.Replica{Endpoints: c.Endpoints}, "/runs?wait=0", growth.token, wire.RunClaim{Secret: rand.Text()})
		require.NoError(t, err)
		require.Contains(t, offer.Blocked, "disk is full")
		told("disk.full")

		// Something else takes the last byte. Postgres may crash before the reserve is released.
		disk.Leave(0)
		eventually(t, func() error {
			_, err := c.Output(patient(t), "board", "pause", "--key-file", c.board[0].KeyFile)
			return err
		})
		c.run("backup", "running.zip")

		stopAndFill := func() {
			c.kill()
			// Postgres shuts down by itself, which frees a little.
			c.run("keys")
			disk.Leave(0)
		}
		stopAndFill()
		c.run("backup", "stopped.zip")
		disk.Leave(0)
		c.start()
		require.Regexp(t, `(?s)! company +paused.*! disk +full`, c.fails(1, "status"))

		stopAndFill()
		require.NoError(t, os.Remove(filepath.Join(c.Data(), "postgres", "reserve")))
		for _, command := range [][]string{{"up", "--any-ports"}, {"status"}, {"backup", "never.zip"}} {
			// A start empties the log, which could free just enough.
			require.NoError(t, os.Truncate(filepath.Join(c.Data(), "postgres", "postgres.log"), 0))
			disk.Leave(0)
			require.Regexp(t, `^bylaw: the disk that holds \S+ is full \(.*make room there, and run this again\n$`, c.fails(1, command...))
		}

		disk.Leave(1 << 30)
		c.start()
		c.run("board", "resume", "--key-file", c.board[0].KeyFile)
		growth.await("issue_list", kept, "open")
		require.FileExists(t, filepath.Join(c.Data(), "postgres", "reserve"))
	})
}

// One company has its folder renamed, copied, upgraded and moved, with an approved call waiting throughout.
func TestAnApprovedCallRunsOnceWhateverBecomesOfTheFolder(t *testing.T) {
	t.Parallel()
	var orders atomic.Int64
	tools := server.NewMCPServer("shop", "1")
	tools.AddTool(protocol.NewTool("order"), func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		orders.Add(1)
		return protocol.NewToolResultText("ordered"), nil
	})
	c := up(t, setup{args: []string{"--upstreams", upstreamsFile(t, args{"shop": serveTools(t, tools)})}})
	pins, agent := c.write("keys.json", c.run("keys")), c.seat("delivery")
	agent.url += "?wait=0"
	approved := agent.refused("PENDING", "shop__order", nil).ProposalID
	c.run("board", "pause", "--key-file", c.board[0].KeyFile)
	c.approve(approved)
	require.Regexp(t, "approved calls that wait: 1 \\("+approved+"\\); they go on after `bylaw board resume`", c.run("status"))
	require.Contains(t, c.fails(1, "upgrade-postgres"), "stop it first")
	c.awaitIdle(c.workflowID("proposal", approved))
	c.stop()
	stopped := time.Now()

	twin := newProgram(t)
	copyPostgres(t, c.Data(), twin.Data())
	require.Contains(t, twin.fails(1, "up", "--any-ports"), "is a copy of the one in "+c.Data())
	require.Contains(t, twin.fails(1, "restore", "--moved"), "could still be started")
	require.Contains(t, twin.run("restore", "--declare"), "paused")
	status := twin.fails(1, "status")
	require.Contains(t, status, "proposals with an unknown outcome: 1 ("+approved+")")
	require.NotContains(t, status, "is a copy")

	t.Run("a later Postgres", func(t *testing.T) {
		later, err := filepath.EvalSymlinks(testenv.Program(t, "later-postgres"))
		require.NoError(t, err)
		c.Env = append(c.Env, "PATH="+filepath.Dir(later)+":"+os.Getenv("PATH"))
		p := program{c.Program, t}
		require.Contains(t, p.fails(1, "upgrade-postgres", "--to", "99"), "the data stays as it was")
		require.Contains(t, p.fails(1, "status"), "`bylaw upgrade-postgres`")
		require.Regexp(t, `has moved from PostgreSQL \d+ to \d+`, p.run("upgrade-postgres"))
		require.Contains(t, p.run("upgrade-postgres"), "already")
	})

	// As by mv to another disk.
	copyPostgres(t, c.Data(), c.Data()+".new")
	require.NoError(t, os.RemoveAll(c.Data()))
	require.NoError(t, os.Rename(c.Data()+".new", c.Data()))
	require.Contains(t, c.fails(1, "up", "--any-ports"), "was copied or moved")
	c.run("restore", "--moved")
	renamed := drive.Program{Dir: t.TempDir()}
	require.NoError(t, os.Rename(c.Data(), renamed.Data()))
	c.Dir = renamed.Dir
	t.Cleanup(c.stop) // before that folder is removed

	c.start()
	began := c.history(c.workflowID("proposal", approved))[0].GetEventTime().AsTime()
	require.True(t, began.Before(stopped), "the workflow keeps its history")
	c.run("board", "resume", "--key-file", c.board[0].KeyFile)
	agent.url = c.MCPURL
	agent.await("proposal_get", approved, "executed")
	require.EqualValues(t, 1, orders.Load())
	require.NotContains(t, c.run("verify", "--keys", pins), "GAP")
}
