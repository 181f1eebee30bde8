// Package app puts bylaw's parts together. Each feature has a file that wires it in.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/bridge"
	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/audit"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/config"
	"github.com/bylaw/bylaw/internal/server/keys"
	"github.com/bylaw/bylaw/internal/server/recovery"
	"github.com/bylaw/bylaw/internal/server/telemetry"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/oauth"
	"github.com/bylaw/bylaw/outbox"
)

// features wire themselves into an App, in this order. Every command that opens
// the database runs them, so they only read settings and keys, and start nothing.
var features = []func(context.Context, *App) error{
	wireCompany,
	wireBoard,
	wireAnchoring,
	wireUpstreams,
	wireLogins,
	wireHooks,
	wireTrail,
	wireOutbox,
	wireSentinel,
	wireGaps,
	wireAttestation,
	wireHiring,
	wireRuns,
	wireConsole,
	wireAudit,
	wireOAuth,
	wireQuotas,
	wireDisk,
}

// Config says what to open.
type Config struct {
	Settings    *config.Config
	DataDir     string
	DatabaseURL string
	// PostgresDir is the embedded database's folder, if that is the database.
	PostgresDir string
	// Founding, if set, lets Open generate keys, migrate, and found the company
	// under this policy if there is none yet.
	Founding *policy.Policy
	// Upstreams are the servers that Run connects to.
	Upstreams []gateway.Config
	// UpstreamFiles is where they were read from, and are read again when it changes.
	UpstreamFiles gateway.Files
	Log           *slog.Logger
}

// App is one process's view of a company.
type App struct {
	Config
	// Founded is set if Open founded the company.
	Founded bool

	Keys    keys.Folder
	Pool    *ledger.DB
	Writer  *ledger.Writer
	Engine  *govern.Engine
	Tree    *merkle.Tree
	Tokens  *tokens.Issuer
	Board   *board.Board
	Bridge  *bridge.Bridge
	Console *console.Console
	Gateway *gateway.Gateway
	OAuth   *oauth.Server
	// Treasury is there for the features that come after wireCompany.
	Treasury *payments.Treasury
	Outbox   *outbox.Outbox
	Sentinel *sentinel.Fetcher
	Hiring   *hiring.Office
	Anchors  *anchoring.Service
	Gaps     *recovery.Keeper
	Portals  *attest.Service
	Prover   *audit.Prover
	Runs     *runs.Service

	// Temporal connects when it is first used.
	Temporal  client.Client
	Namespace string
	TaskQueue string

	// What features add:

	// MCPRoutes are served beside /mcp, and BridgeRoutes on the bridge.
	MCPRoutes, BridgeRoutes *http.ServeMux
	// MetricsRoutes are for monitors, and are nil unless METRICS_ADDR is set.
	MetricsRoutes *http.ServeMux
	// Ensure creates what must exist in Temporal, such as schedules. The sweep repeats it.
	Ensure []func(context.Context) error
	// BeforeWork runs once in a process that runs workflows, before it serves anything.
	BeforeWork []func(context.Context) error
	// Loops run in every serving or working process until their context ends.
	Loops []func(context.Context) error
	// Reports add to what `status` says.
	Reports []func(context.Context, *Status) error

	traces   *telemetry.Traces  // nil unless they are sent somewhere
	metrics  *telemetry.Metrics // nil unless METRICS_ADDR is set
	health   *health
	watchers []govern.Watcher
	closers  []func()
}

// Open connects to the database and wires every feature in.
func Open(ctx context.Context, config Config) (_ *App, err error) {
	if err := errors.Join(config.Settings.Err, config.Settings.Upstream.Err); err != nil {
		return nil, err
	}
	a := &App{Config: config, Keys: KeyFolder(config.DataDir, config.Settings), MCPRoutes: http.NewServeMux(), BridgeRoutes: http.NewServeMux()}
	defer func() {
		if err != nil {
			a.Close()
		}
	}()
	for _, open := range append([]func(context.Context, *App) error{openLedger, wireTraces, wireTemporal, wireHealth, wireMetrics, wireAccess}, features...) {
		if err := open(ctx, a); err != nil {
			return nil, err
		}
	}
	if config.Founding != nil {
		if a.Founded, err = a.Engine.Found(ctx, config.Founding); err != nil {
			return nil, fmt.Errorf("found the company: %w", err)
		}
	}
	// Loading the policy also proves that this is the key that the ledger was written with.
	view, err := a.Engine.View(ctx)
	if err != nil {
		return nil, err
	}
	return a, a.Tokens.CheckSecrets(slices.Collect(maps.Keys(view.Policy.Seats))...)
}

// OnClose has Close call a function, before those that were given earlier.
func (a *App) OnClose(closer func()) { a.closers = append(a.closers, closer) }

// Close commits what is queued and lets go of all connections.
func (a *App) Close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
	a.closers = nil
}

// KeyFolder returns where a data folder's keys are.
func KeyFolder(dataDir string, settings *config.Config) keys.Folder {
	return keys.Folder{Dir: filepath.Join(dataDir, "keys"), Getenv: settings.Get}
}

func openLedger(ctx context.Context, a *App) (err error) {
	if a.Pool, err = ledger.Connect(ctx, a.DatabaseURL); err != nil {
		return err
	}
	a.OnClose(a.Pool.Close)
	prepare := ledger.CheckSchema
	if a.Founding != nil {
		prepare = ledger.Migrate
	}
	if err := prepare(ctx, a.Pool); err != nil {
		return err
	}
	head, err := ledger.ReadHead(ctx, a.Pool)
	if err != nil {
		return err
	}
	// A ledger that has records needs the key that signed them, never a new one.
	a.Keys.Create = a.Founding != nil && head.Size == 0
	rotations, err := ledger.Rotations(ctx, a.Pool)
	if err != nil {
		return err
	}
	signer, err := readSigner(a.Keys, len(rotations)+1)
	if err != nil {
		return err
	}
	a.Keys.Create = a.Founding != nil
	if a.Writer, err = ledger.NewWriter(ctx, a.Pool, signer, a.Log); err != nil {
		return err
	}
	a.OnClose(a.Writer.Close)
	return nil
}

// NewIssuer returns the issuer of a data folder's tokens.
func NewIssuer(folder keys.Folder, settings *config.Config) (*tokens.Issuer, error) {
	secret, err := folder.Secret("tokens")
	if err != nil {
		return nil, err
	}
	return &tokens.Issuer{Secret: secret, Getenv: settings.Get, TTL: settings.Tokens.TTL}, settings.Tokens.Err
}

// wireAccess sets up the two ways in: agents' tokens, and the board's bridge.
func wireAccess(_ context.Context, a *App) (err error) {
	if a.Tokens, err = NewIssuer(a.Keys, a.Settings); err != nil {
		return err
	}
	a.buildEngine()
	a.Bridge = &bridge.Bridge{Board: a.Board, Tokens: a.Tokens, SharedSecret: a.Settings.SharedSecret}
	a.Bridge.PublicURL = a.Settings.BridgePublicURL.Parsed
	if public := a.Bridge.PublicURL; public != nil && strings.Trim(public.Path, "/") != "" {
		return errors.New("BRIDGE_PUBLIC_URL must have no path: the bridge needs a host name of its own")
	}
	return nil
}

// Version returns the version that the binary was built from.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(devel)"
	}
	return cmp.Or(info.Main.Version, "(devel)")
}
