package app

import (
	"context"
	"net/http"
	"path/filepath"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/mcp/clientconfig"
	"github.com/bylaw/bylaw/mcp/gateway"
)

func wireUpstreams(_ context.Context, a *App) error {
	a.Gateway = gateway.New(a.Engine, a.Upstreams, a.Settings.Upstream.Timeout, a.Log)
	a.Gateway.Limits = gateway.Limits{Idle: a.Settings.SessionIdle, PerSeat: a.Settings.SessionsPerSeat, Total: a.Settings.Sessions}
	a.Gateway.Files = a.UpstreamFiles
	a.Gateway.Private = []string{
		a.Keys.Dir, filepath.Join(a.DataDir, "postgres"), filepath.Join(a.DataDir, clientconfig.JournalFolder), a.UpstreamFiles.Given, a.UpstreamFiles.Moved,
	}
	a.Engine.RegisterSource(a.Gateway)
	a.Loops = append(a.Loops, a.Gateway.Run, a.removeOldText)
	a.Bridge.Orders = append(a.Bridge.Orders, gateway.AcceptOrder)
	a.BridgeRoutes.HandleFunc("GET "+gateway.ChangedRoute, a.Bridge.Read(func(c *govern.Call, _ *http.Request) (any, error) {
		return gateway.Changed(c)
	}))
	a.Reports = append(a.Reports, a.reportUpstreams)
	return nil
}

func (a *App) removeOldText(ctx context.Context) error {
	for minutes := time.Tick(time.Minute); ; {
		if err := a.Board.RemoveOldText(ctx); err != nil && ctx.Err() == nil {
			a.Log.Warn("could not remove the text of old proposals", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-minutes:
		}
	}
}

func (a *App) reportUpstreams(ctx context.Context, s *Status) error {
	view, err := a.Engine.View(ctx)
	if err != nil {
		return err
	}
	if s.Upstreams, err = gateway.ReadHealth(view); err != nil {
		return err
	}
	for _, server := range s.Upstreams {
		s.Healthy = s.Healthy && server.Connected
		s.Say("upstream", !server.Connected, "%s", server)
	}
	changed, err := gateway.Changed(view)
	for _, pin := range changed {
		s.Say("upstream", true, "%[1]s %[2]s and is withheld; review it with `bylaw board accept-tool %[1]s`", pin.Tool, pin.News())
	}
	return err
}
