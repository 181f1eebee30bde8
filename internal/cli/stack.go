package cli

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
	"github.com/bylaw/bylaw/internal/server/config"
	"github.com/bylaw/bylaw/internal/server/embedded"
	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
	"github.com/bylaw/bylaw/internal/server/memory"
)

const (
	// lockTimeout outlasts a short command that has the folder, and a killed process's exit.
	lockTimeout            = 2 * time.Second
	outsideTemporalTimeout = 5 * time.Second
)

// stack is everything running on one machine. Its parts stop when the shell closes.
type stack struct {
	*shell
	dir               string
	anyPorts, sandbox bool
	// founding is the policy that the company gets if it is new. If it is nil, policyFile has it.
	founding   *policy.Policy
	policyFile string
	ports      *rememberedPorts

	roles app.Roles
	urls  endpoints
	app   *app.App
	// failed receives if a part stops by itself.
	failed chan error
}

func (s *stack) start() error {
	s.failed = make(chan error, 4)
	for _, step := range []func() error{
		s.takeFolder, s.readFounding, s.openPorts, s.startDatabase, s.claimDatabase, s.readFounding, s.startTemporal, s.startUI, s.startSandbox, s.startApp,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	tuneCollector(s.ctx, 250) // Temporal makes this heap several times a replica's
	return nil
}

// tuneCollector spends memory on speed, up to a limit: a server keeps little, so by
// default it would collect many times a second. GOGC and GOMEMLIMIT each overrule it.
func tuneCollector(ctx context.Context, percent int) {
	if os.Getenv("GOMEMLIMIT") == "" {
		go memory.LimitGarbage(ctx)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// wait returns when the command is interrupted, or with the error of a part that failed.
func (s *stack) wait() error {
	select {
	case <-s.ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

func (s *stack) takeFolder() (err error) {
	if s.dir, err = s.dataDir(); err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	for giveUp := time.Now().Add(lockTimeout); time.Now().Before(giveUp); time.Sleep(50 * time.Millisecond) {
		if locked, err := s.tryLock(s.dir); locked || err != nil {
			s.ports = loadPorts(s.dir)
			return err
		}
	}
	return fmt.Errorf("another bylaw is already running on %s; stop it, or give this one its own --data", s.dir)
}

// onPort starts a part at its usual address, or with --any-ports at a free one unless a setting fixes it.
func (s *stack) onPort(part, usual string, fixed bool, start func(addr string) (string, error)) error {
	if s.anyPorts && !fixed {
		return s.ports.onAnyPort(part, start)
	}
	_, err := start(usual)
	return err
}

func (s *stack) openPorts() (err error) {
	if s.roles.Metrics, err = s.listenForMetrics(); err != nil {
		return err
	}
	listenAs := func(listener *net.Listener, part, setting string) func(string) (string, error) {
		return func(addr string) (bound string, err error) {
			if *listener, err = s.listen(part, addr, setting); err != nil {
				return "", err
			}
			return (*listener).Addr().String(), nil
		}
	}
	if err := s.onPort("mcp", s.settings.MCPListenAddr(), s.settings.MCPAddr != "", listenAs(&s.roles.MCP, "MCP", "MCP_ADDR")); err != nil {
		return err
	}
	fixed := s.settings.BridgeAddr+s.settings.BridgePort != ""
	if err := s.onPort("bridge", s.settings.BridgeListenAddr(), fixed, listenAs(&s.roles.Bridge, "the bridge", "BRIDGE_ADDR")); err != nil {
		return err
	}
	s.urls.MCPURL, s.urls.BridgeURL = app.LocalURL(s.roles.MCP.Addr().String())+"/mcp", app.LocalURL(s.roles.Bridge.Addr().String())
	s.settings.BridgeAddr = s.roles.Bridge.Addr().String() // for links, where there is no public URL
	return s.ports.remember(servedMCP, s.roles.MCP.Addr().String())
}

func (s *stack) startDatabase() error {
	s.urls.DatabaseURL = s.settings.DatabaseURL
	if s.urls.DatabaseURL != "" {
		return nil
	}
	server, err := s.startPostgres(s.dir)
	if err != nil {
		return err
	}
	s.urls.DatabaseURL = server.URL(databaseName)
	go func() {
		<-server.Done()
		s.failed <- fmt.Errorf("embedded Postgres: %w; nothing that was acknowledged is lost, so start again", postgres.ErrStopped)
	}()
	return nil
}

func (s *stack) startTemporal() error {
	s.urls.TemporalAddress = s.settings.TemporalAddress
	if s.urls.TemporalAddress != "" {
		return nil
	}
	return s.onPort("temporal", loopback+":7233", false, func(addr string) (string, error) {
		server, err := embedded.StartTemporal(s.ctx, embedded.TemporalConfig{DatabaseURL: s.urls.DatabaseURL, Addr: addr, Log: s.log})
		if err != nil {
			return "", err
		}
		s.onClose(func() { _ = server.Stop() }) // its state is in Postgres
		s.urls.TemporalAddress, s.settings.TemporalAddress = server.Addr, server.Addr
		return server.Addr, nil
	})
}

func (s *stack) startApp() (err error) {
	if s.app, err = s.openAppAt(s.urls.DatabaseURL, s.founding); err != nil {
		return err
	}
	if err := s.offerPracticeKeys(); err != nil {
		return err
	}
	prepareCtx, cancel := context.WithTimeout(s.ctx, outsideTemporalTimeout)
	defer cancel()
	if err := s.app.PrepareTemporal(prepareCtx); err != nil {
		s.notef("bylaw: Temporal at %s is not ready. Calls will commit, and workflows catch up when it is: %v\n", s.urls.TemporalAddress, err)
	}

	runCtx, stop := context.WithCancel(context.WithoutCancel(s.ctx))
	stopped := make(chan struct{})
	s.roles.Worker = true
	go func() {
		defer close(stopped)
		s.failed <- s.app.Run(runCtx, s.roles)
	}()
	s.onClose(func() { stop(); <-stopped })
	return nil
}

func (s *stack) startUI() error {
	for name := range s.settings.Env {
		if name == "TEMPORAL_API_KEY" || strings.HasPrefix(name, "TEMPORAL_TLS") {
			return nil // a cluster with credentials has a UI of its own, behind them
		}
	}
	return s.onPort("temporal_ui", loopback+":8233", false, func(addr string) (string, error) {
		ui, err := embedded.StartUI(embedded.UIConfig{TemporalAddr: s.urls.TemporalAddress, Namespace: s.settings.TemporalNamespace, Addr: addr})
		if err != nil {
			return "", err
		}
		s.onClose(ui.Stop)
		s.urls.TemporalUIURL, s.settings.TemporalUI.URL, s.settings.TemporalUI.Err = ui.URL, config.NewURL(ui.URL), nil
		return strings.Trim(strings.TrimPrefix(ui.URL, "http://"), "/"), nil
	})
}

// publish tells other programs that the stack is ready, and where.
func (s *stack) publish() error {
	text, err := json.Marshal(s.urls, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	path := filepath.Join(s.dir, endpointsFile)
	s.onClose(func() { _ = os.Remove(path) })
	return atomicfile.Replace(path, append(text, '\n'))
}
