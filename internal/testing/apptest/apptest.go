// Package apptest opens a whole company on a real Postgres for a test. No Temporal
// server runs: a test calls the steps that a workflow would, or runs the workflow
// in Temporal's test environment. The package's TestMain must call testenv.Main.
package apptest

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"log/slog"
	"maps"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/config"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// Members is the board of a test's company. Two of them pass a Class 3 or 4 proposal.
var Members = []string{"chair", "treasurer", "secretary"}

// Args are a tool's arguments.
type Args map[string]any

// Settings are variables, as the environment would give them.
type Settings = config.Env

// Options change a test's company.
type Options struct {
	// Policy is YAML laid over the default. Unless it has quotas, they are out of any test's reach.
	Policy   string
	Settings Settings
	// Unclaimed leaves the board empty.
	Unclaimed bool
}

// Company is a running company.
type Company struct {
	*app.App
	T       testing.TB
	Wallets map[string]*ecdsa.PrivateKey
	// MCPURL and BridgeURL start their servers when first called.
	MCPURL, BridgeURL func() string

	skew *time.Duration
}

// New founds a company that lasts as long as the test.
func New(t testing.TB, options Options) *Company {
	t.Helper()
	founding, err := policy.Load([]byte(drive.WithRoomyQuotas(options.Policy) + "\n"))
	require.NoError(t, err)
	wallets := map[string]*ecdsa.PrivateKey{}
	var members []policy.Member
	for _, name := range Members {
		wallets[name] = NewWallet(t)
		members = append(members, policy.Member{Name: name, Address: authority.Address(wallets[name])})
	}
	if !options.Unclaimed {
		founding, err = founding.WithMembers(members)
		require.NoError(t, err)
	}
	// Nothing listens on port 1, so a test can never reach a developer's own Temporal.
	settings := Settings{"TEMPORAL_ADDRESS": "127.0.0.1:1", "BYLAW_KEY_CARDS": cardKey()}
	maps.Copy(settings, options.Settings)
	database := testenv.MigratedDatabase(t, func(url string) {
		pool, err := ledger.Connect(t.Context(), url)
		require.NoError(t, err)
		defer pool.Close()
		require.NoError(t, ledger.Migrate(t.Context(), pool))
	})
	return open(t, wallets, new(time.Duration), app.Config{
		Settings: config.Parse(settings), DataDir: t.TempDir(), DatabaseURL: database, Founding: founding,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
}

// Replica opens the same company again, as another process would.
func (c *Company) Replica() *Company {
	config := c.Config
	config.Founding = nil
	return open(c.T, c.Wallets, c.skew, config)
}

// Open opens a company that exists, such as a restored one, whose members hold the wallets.
func Open(t testing.TB, config app.Config, wallets map[string]*ecdsa.PrivateKey) *Company {
	return open(t, wallets, new(time.Duration), config)
}

func open(t testing.TB, wallets map[string]*ecdsa.PrivateKey, skew *time.Duration, config app.Config) *Company {
	t.Helper()
	a, err := app.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(a.Close)
	serve := func(server *httptest.Server) string {
		t.Cleanup(server.Close)
		t.Cleanup(server.CloseClientConnections) // a stream of notifications has no end of its own
		return server.URL
	}
	return &Company{
		App: a, T: t, Wallets: wallets, skew: skew,
		MCPURL:    sync.OnceValue(func() string { return serve(httptest.NewServer(a.MCPHandler())) + "/mcp" }),
		BridgeURL: sync.OnceValue(func() string { return serve(httptest.NewServer(a.BridgeHandler())) }),
	}
}

// NewWallet returns a throwaway key.
func NewWallet(t testing.TB) *ecdsa.PrivateKey {
	key, err := crypto.GenerateKey()
	require.NoError(t, err)
	return key
}

// Token returns a seat's token that lasts a year.
func (c *Company) Token(seat string) string {
	token, err := c.Tokens.Sign(tokens.NewClaims(authority.Seat(seat), c.Writer.Now(), 365*24*time.Hour))
	require.NoError(c.T, err)
	return token
}

// TokenOf makes a credential with a name, and returns a token from it.
func (c *Company) TokenOf(seat, who string) string {
	c.T.Helper()
	_, key, err := tokens.Connect(c.T.Context(), c.Engine, seat, who)
	require.NoError(c.T, err)
	grant, err := c.Tokens.Exchange(c.T.Context(), c.Engine, key)
	require.NoError(c.T, err)
	return grant.Token
}

// Try calls a tool as a seat, under a new idempotency key unless args has one.
func (c *Company) Try(seat, tool string, args Args) govern.Answer {
	return c.TryWith(c.Token(seat), tool, args)
}

// TryWith is Try for the holder of a token.
func (c *Company) TryWith(token, tool string, args Args) govern.Answer {
	keyed := Args{"idempotency_key": rand.Text()}
	maps.Copy(keyed, args)
	text, err := json.Marshal(keyed)
	require.NoError(c.T, err)
	return c.Engine.Call(c.T.Context(), token, c.Engine.Parse(tool, text))
}

// Call is Try for a call that must succeed. It returns the result.
func Call[Result any](c *Company, seat, tool string, args Args) Result {
	c.T.Helper()
	return ResultOf[Result](c.T, c.Try(seat, tool, args))
}

// ResultOf returns the result of an answer that must have one.
func ResultOf[Result any](t testing.TB, answer govern.Answer) (result Result) {
	t.Helper()
	require.NoError(t, answer.Err())
	require.NoError(t, json.Unmarshal(answer.Result, &result))
	return result
}

// Refused is Try for a call that must be refused with this code.
func (c *Company) Refused(code govern.Code, seat, tool string, args Args) *govern.Refusal {
	c.T.Helper()
	return RequireRefusal(c.T, code, c.Try(seat, tool, args).Err())
}

// RequireRefusal requires an error to be a refusal with this code.
func RequireRefusal(t testing.TB, code govern.Code, err error) *govern.Refusal {
	t.Helper()
	refusal := govern.AsRefusal(err)
	require.NotNil(t, refusal, "want %s, got %v", code, err)
	require.Equal(t, code, refusal.Code, refusal.Reason)
	return refusal
}

// Propose files a proposal for a call.
func (c *Company) Propose(seat, tool string, args Args) *board.View {
	c.T.Helper()
	return Call[*board.View](c, seat, "proposal_create", Args{"tool": tool, "arguments": args, "title": "A test's proposal"})
}

// Vote sends a member's signed vote.
func (c *Company) Vote(name string, proposal *board.View, choice string) govern.Answer {
	return c.Board.Vote(c.T.Context(), SignedVote(c.T, c.Wallets[name], proposal, choice))
}

// SignedVote returns the JSON of a vote that a key signed.
func SignedVote(t testing.TB, key *ecdsa.PrivateKey, proposal *board.View, choice string) []byte {
	signature, err := authority.SignText(key, proposal.VoteMessages[choice])
	require.NoError(t, err)
	return fmt.Appendf(nil, `{"proposal_id":%q,"vote":%q,"signature":%q}`, proposal.ID, choice, signature)
}

// Approve casts the votes that a proposal needs, runs it as its workflow would, and returns it.
func (c *Company) Approve(id string) *board.View {
	c.T.Helper()
	proposal := c.Proposal(id)
	for i := 0; proposal.State == lifecycle.ProposalPending; i++ {
		proposal = ResultOf[*board.View](c.T, c.Vote(Members[i], proposal, authority.Approve))
	}
	_, err := c.Board.Execute(c.T.Context(), id)
	require.NoError(c.T, err)
	return c.Proposal(id)
}

// Pass proposes a call, approves it and returns its result.
func Pass[Result any](c *Company, seat, tool string, args Args) Result {
	c.T.Helper()
	proposal := c.Approve(c.Propose(seat, tool, args).ID)
	require.Equal(c.T, lifecycle.ProposalExecuted, proposal.State, "%+v", proposal.Error)
	return ResultOf[Result](c.T, govern.Answer{Result: proposal.Result})
}

// Proposal returns a proposal as the operator sees it.
func (c *Company) Proposal(id string) *board.View {
	c.T.Helper()
	view := c.View()
	view.SetCaller(authority.Operator)
	proposal, err := board.Show(view, id)
	require.NoError(c.T, err)
	return proposal
}

// View returns a call to read the present state with.
func (c *Company) View() *govern.Call {
	view, err := c.Engine.View(c.T.Context())
	require.NoError(c.T, err)
	return view
}

// Member returns a member's client of the bridge.
func (c *Company) Member(name string) *member.Client {
	return &member.Client{URL: c.BridgeURL(), Key: c.Wallets[name]}
}

// SetPaused has the chair pause or resume the company.
func (c *Company) SetPaused(paused bool) {
	c.T.Helper()
	_, err := member.Order[govern.Company](c.T.Context(), c.Member("chair"), new(board.Board).PauseOrder(), "", board.PauseInput{Paused: paused})
	require.NoError(c.T, err)
}

// Advance moves the database's clock ahead.
func (c *Company) Advance(by time.Duration) {
	*c.skew += by
	ctx := context.WithoutCancel(c.T.Context())
	_, err := c.Pool.Exec(ctx, fmt.Sprintf(`create or replace function ledger_now() returns timestamptz
		language sql as $$ select clock_timestamp() + interval '%d microseconds' $$`, c.skew.Microseconds()))
	require.NoError(c.T, err)
	_, err = c.Writer.Refresh(ctx)
	require.NoError(c.T, err)
}

// Records returns the whole ledger, having checked each signature.
func (c *Company) Records() (trail []*records.Record) {
	rotations, err := ledger.Rotations(c.T.Context(), c.Pool)
	require.NoError(c.T, err)
	key := c.Writer.Signer().Public()
	require.NoError(c.T, ledger.Scan(c.T.Context(), c.Pool, 0, 1<<62, func(stored ledger.Stored) error {
		if len(rotations) > 0 && stored.Seq > rotations[0].Seq {
			key, rotations = rotations[0].To.Key.(*ecdsa.PublicKey), rotations[1:]
		} else if len(rotations) > 0 {
			key = rotations[0].From.Key.(*ecdsa.PublicKey)
		}
		record, err := records.VerifyRecord(key, stored.Record)
		trail = append(trail, record)
		return err
	}))
	return trail
}

// SimulatedTime returns Temporal's test environment with every workflow and real
// activity in it. The database's clock jumps with its timers.
func (c *Company) SimulatedTime() *testsuite.TestWorkflowEnvironment {
	suite := &testsuite.WorkflowTestSuite{}
	suite.SetLogger(slog.New(slog.DiscardHandler))
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute}) // a busy machine can stall a workflow for the default second
	env.SetStartTime(c.Writer.Now())
	env.SetOnTimerFiredListener(func(string) { c.CatchUp(env) })
	c.RegisterWorkflows(env)
	return env
}

// CatchUp moves the database's clock to a simulated one. Call it first in a delayed callback.
func (c *Company) CatchUp(env *testsuite.TestWorkflowEnvironment) {
	if behind := env.Now().Sub(c.Writer.Now()); behind > 0 {
		c.Advance(behind)
	}
}
