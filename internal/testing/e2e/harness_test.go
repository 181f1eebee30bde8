package e2e

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// patience bounds each wait. It is long enough for Temporal's timeouts after a crash, on a busy machine.
const patience = 90 * time.Second

type args = drive.Args

// program is bylaw's command line, in a folder of the test's own.
type program struct {
	drive.Program
	t *testing.T
}

// newProgram takes settings as NAME=value.
func newProgram(t *testing.T, env ...string) program {
	t.Helper()
	return program{drive.Program{Path: testenv.Binary(t), Dir: t.TempDir(), Env: env}, t}
}

// run runs a command that must succeed, and returns its standard output.
func (p program) run(args ...string) string {
	p.t.Helper()
	out, err := p.Output(patient(p.t), args...)
	require.NoError(p.t, err)
	return out
}

// fails runs a command that must exit with code, and returns all that it printed.
func (p program) fails(code int, args ...string) string {
	p.t.Helper()
	out, err := p.Command(patient(p.t), args...).CombinedOutput()
	exit, ok := errors.AsType[*exec.ExitError](err)
	require.True(p.t, ok && exit.ExitCode() == code, "bylaw %v should exit %d, but gave %v:\n%s", args, code, err, out)
	return string(out)
}

// write puts a file in the working folder and returns its path.
func (p program) write(name, text string) string {
	p.t.Helper()
	path := filepath.Join(p.Dir, name)
	require.NoError(p.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// setup is how a test's bylaw differs from the default.
type setup struct {
	policy  string        // YAML
	args    []string      // for up
	env     []string      // NAME=value
	binary  string        // if not today's
	prepare func(program) // runs before the first start
}

// company is a running `bylaw up` with a board of three. Starting one takes a
// few seconds, so related checks share one.
type company struct {
	program
	drive.Endpoints
	service  *drive.Service // nil while it is down
	board    []drive.Member
	upArgs   []string
	ledgerID string // once workflowID has read it
}

// up founds a company. When the test ends, its ledger must verify and it must stop cleanly.
func up(t *testing.T, s setup) *company {
	t.Helper()
	testenv.NeedPostgres(t)
	c := &company{program: newProgram(t, s.env...)}
	c.Path = cmp.Or(s.binary, c.Path)
	if s.prepare != nil {
		s.prepare(c.program)
	}
	if s.binary == "" { // the first release knows no quotas
		s.policy = drive.WithRoomyQuotas(s.policy)
	}
	board, policyFile, err := drive.NewBoard(c.Dir, s.policy)
	require.NoError(t, err)
	c.board, c.upArgs = board, append([]string{"--any-ports", "--policy", policyFile}, s.args...)
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(c.Dir, "up.log"))
			t.Logf("bylaw up printed:\n%s", log)
		}
		if c.service != nil {
			_, err := c.Output(context.Background(), "verify")
			require.NoError(t, errors.Join(err, c.service.Stop()))
		}
	})
	c.start()
	return c
}

// start starts the company again after stop or kill. Only Postgres changes its port.
func (c *company) start() {
	c.t.Helper()
	service, err := c.Up(patient(c.t), c.upArgs...)
	require.NoError(c.t, err)
	c.service, c.Endpoints = service, service.Endpoints
}

// stop is Ctrl-C.
func (c *company) stop() {
	c.t.Helper()
	service := c.service
	c.service = nil
	require.NoError(c.t, service.Stop())
}

// kill is kill -9.
func (c *company) kill() {
	c.service.Kill()
	c.service = nil
}

// vote has a member, by index, send a signed "approve" or "reject" to the bridge.
func (c *company) vote(member int, proposal drive.Proposal, vote string) {
	c.t.Helper()
	require.NoError(c.t, c.service.Vote(c.t.Context(), c.board[member], proposal, vote))
}

// approve has members vote for a proposal until it has its quorum.
func (c *company) approve(proposalID string) {
	c.t.Helper()
	reader := c.seat("board")
	for member := range c.board {
		proposal := decode[drive.Proposal](c.t, reader.call("proposal_get", args{"id": proposalID}).Result)
		if member > 0 && proposal.State != "pending" {
			return
		}
		c.vote(member, proposal, "approve")
	}
}

// records returns the ledger's records that match, in order.
func (c *company) records(match func(records.Record) bool) (trail []records.Record) {
	c.t.Helper()
	conn := connect(c.t, c.DatabaseURL)
	defer conn.Close(c.t.Context())
	rows, _ := conn.Query(c.t.Context(), `SELECT record FROM ledger ORDER BY seq`)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	require.NoError(c.t, err)
	for _, text := range texts {
		if record := decode[records.Record](c.t, text); match(record) {
			trail = append(trail, record)
		}
	}
	return trail
}

// agent calls tools over HTTP. It outlives a restart, and is for one goroutine at a time.
type agent struct {
	t          *testing.T
	url, token string
}

// seat returns an agent with a new token for a seat.
func (c *company) seat(name string) agent {
	c.t.Helper()
	return c.bearer(c.run("token", "--seat", name))
}

// bearer returns an agent that sends the given token.
func (c *company) bearer(token string) agent { return agent{c.t, c.MCPURL, token} }

// try calls a tool, which may refuse.
func (a agent) try(tool string, arguments args) drive.Envelope {
	a.t.Helper()
	client, err := drive.HTTP(a.url, a.token)
	require.NoError(a.t, err)
	defer client.Close()
	envelope, err := client.Call(a.t.Context(), tool, arguments)
	require.NoError(a.t, err)
	return envelope
}

// call calls a tool that must not refuse.
func (a agent) call(tool string, arguments args) drive.Envelope {
	a.t.Helper()
	envelope := a.try(tool, arguments)
	require.Nil(a.t, envelope.Error, "%s was refused", tool)
	return envelope
}

// create makes a mutation under a new key, and returns the id of its result.
func (a agent) create(tool string, arguments args) string {
	a.t.Helper()
	return decode[item](a.t, a.call(tool, keyed(arguments)).Result).ID
}

// refused calls a tool that must refuse with code.
func (a agent) refused(code, tool string, arguments args) *drive.Refusal {
	a.t.Helper()
	refusal := a.try(tool, arguments).Error
	require.NotNil(a.t, refusal, "%s should be refused", tool)
	require.Equal(a.t, code, refusal.Code, refusal.Reason)
	return refusal
}

// propose makes a call that needs the board, and files the draft that its refusal offers.
func (a agent) propose(tool string, arguments args) drive.Proposal {
	a.t.Helper()
	draft := a.refused("PROPOSAL_REQUIRED", tool, keyed(arguments)).DraftProposal
	return decode[drive.Proposal](a.t, a.call("proposal_create", keyed(draft)).Result)
}

// item is what every created or listed thing has.
type item struct {
	ID    string `json:"id"`
	State string `json:"state"`
}

// await waits until an item is in a state. tool is the _get tool or the _list tool of its kind.
func (a agent) await(tool, id, state string) {
	a.t.Helper()
	eventually(a.t, func() error {
		var items []item
		if strings.HasSuffix(tool, "_list") {
			items = decode[struct {
				Items []item `json:"items"`
			}](a.t, a.call(tool, nil).Result).Items
		} else {
			items = append(items, decode[item](a.t, a.call(tool, args{"id": id}).Result))
		}
		found := "missing"
		for _, item := range items {
			if item.ID == id {
				found = item.State
			}
		}
		return unless(found == state, id+" is "+found+", not "+state)
	})
}

// connect opens a connection that lasts as long as the test.
func connect(t *testing.T, databaseURL string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// keyed adds a new idempotency key to a mutation's arguments.
func keyed(arguments args) args {
	withKey := args{"idempotency_key": rand.Text()}
	for name, value := range arguments {
		withKey[name] = value
	}
	return withKey
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(text, &value), "%s", text)
	return value
}

// eventually repeats check, on the test's own goroutine, until it returns nil.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		require.True(t, time.Now().Before(deadline), "after %s: %v", patience, err)
		time.Sleep(pause)
	}
}

func unless(ok bool, complaint string) error {
	if ok {
		return nil
	}
	return errors.New(complaint)
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func hostOf(t *testing.T, rawURL string) string {
	t.Helper()
	u, err := url.Parse(rawURL)
	require.NoError(t, err)
	return u.Host
}
