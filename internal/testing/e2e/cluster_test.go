package e2e

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

const clusterPolicy = `
payments:
  objection_window: 1s
  limits: {USD: ["1000000", "2000000", "3000000"]}
handoffs: {escalate_after: 1s}
quotas: {calls_per_second: 10000, open_proposals: 1000, open_items: 1000000, bytes_per_day: 20GB}
runs: {per_day: 100000, cost_per_day: "1000.00"}
`

// clusterDiskSize holds the long form's database and its write-ahead log. Only what is used takes memory.
const clusterDiskSize = 8 << 30

// cluster is two `serve` and two `worker` processes, under the service's own database
// role, with a Temporal server and a Postgres that the test can kill.
type cluster struct {
	program
	board          []drive.Member
	serves, all    []*drive.Replica
	outside        *outsideWorld
	postgres       *postgres.Server
	proxy          *testenv.Proxy
	temporal       *exec.Cmd
	temporalAddr   string
	temporalBinary string
	// disk holds Postgres's data, unless it is nil.
	disk *testenv.Disk
}

func newCluster(t *testing.T, ownDisk bool) *cluster {
	testenv.NeedPostgres(t)
	c := &cluster{temporalBinary: testenv.Program(t, "temporal"), program: newProgram(t), outside: newOutsideWorld(t)}
	var policyFile string
	var err error
	c.board, policyFile, err = drive.NewBoard(c.Dir, drive.WithRoomyQuotas(clusterPolicy+c.outside.hiring))
	require.NoError(t, err)
	c.temporalAddr, err = drive.FreeAddr()
	require.NoError(t, err)
	c.startTemporal()
	t.Cleanup(c.killTemporal)
	if ownDisk {
		c.disk = testenv.MountDisk(t, filepath.Join(c.Dir, "postgres", "cluster"), clusterDiskSize)
	}
	c.startPostgres()
	t.Cleanup(func() { assert.NoError(t, c.postgres.Stop()) })
	c.proxy = testenv.NewProxy(t, c.postgres.URL("postgres"), records.Recorder)

	_, err = connect(t, c.proxy.URL).Exec(t.Context(), `create role service login password 'service'`)
	require.NoError(t, err)
	c.Env = append(c.outside.settings, "TEMPORAL_ADDRESS="+c.temporalAddr, "LOG_FORMAT=json",
		"OUTBOX_RETRY_DELAYS="+strings.Repeat("500ms,", 9)+"1s", "ANCHOR_EVERY=5s", "ANCHOR_DIR="+filepath.Join(c.Dir, "witness"))
	owner := c.program
	owner.Env = append(slices.Clone(c.Env), "DATABASE_URL="+c.proxy.URL, "DATABASE_SERVICE_ROLE=service")
	owner.run("init", "--policy", policyFile)
	asService, err := url.Parse(c.proxy.URL)
	require.NoError(t, err)
	asService.User = url.UserPassword("service", "service")
	c.Env = append(c.Env, "DATABASE_URL="+asService.String())

	upstreams := c.write("upstreams.json", c.outside.upstreams)
	for i, role := range []string{"serve", "serve", "worker", "worker"} {
		replica, err := c.NewReplica(role+strconv.Itoa(i%2+1), role, "--upstreams", upstreams)
		require.NoError(t, err)
		require.NoError(t, replica.Start(patient(t)))
		c.all = append(c.all, replica)
		t.Cleanup(func() {
			if assert.NoError(t, replica.Service.Stop()); t.Failed() {
				log := replica.Service.Log()
				t.Logf("the end of the log of %s:\n%s", replica.Name, log[max(0, len(log)-3000):])
			}
		})
	}
	c.serves = c.all[:2]
	return c
}

func (c *cluster) startTemporal() {
	host, port, _ := net.SplitHostPort(c.temporalAddr)
	server := drive.Program{Path: c.temporalBinary, Dir: c.Dir, Env: []string{"HOME=" + c.Dir, "TEMPORAL_VERSION_CHECK_DISABLED=1"}}
	c.temporal = server.Command(context.Background(), "server", "start-dev", "--headless", "--ip", host, "--port", port,
		"--db-filename", "temporal.db", "--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=normal")
	require.NoError(c.t, c.temporal.Start())
}

func (c *cluster) killTemporal() {
	_ = c.temporal.Process.Kill() // fails only if it has exited
	_ = c.temporal.Wait()
}

func (c *cluster) startPostgres() {
	server, err := postgres.Start(patient(c.t), postgres.Config{Dir: filepath.Join(c.Dir, "postgres")})
	require.NoError(c.t, err)
	c.postgres = server
	if c.proxy != nil {
		c.proxy.Follow(c.t, server.URL("postgres"))
	}
}

// killPostgres is kill -9, so the next start replays the write-ahead log.
func (c *cluster) killPostgres() {
	text, err := os.ReadFile(filepath.Join(c.Dir, "postgres", "cluster", "data", "postmaster.pid"))
	line, _, _ := strings.Cut(string(text), "\n")
	pid, unreadable := strconv.Atoi(line)
	require.NoError(c.t, errors.Join(err, unreadable))
	require.NoError(c.t, syscall.Kill(pid, syscall.SIGKILL))
	<-c.postgres.Done()
}
