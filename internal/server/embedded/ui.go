package embedded

import (
	"context"
	"fmt"
	"net"
	"strings"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/server_options"

	"github.com/bylaw/bylaw/internal/server/web"
)

// UIConfig says what the Temporal UI shows and where it listens.
type UIConfig struct {
	// TemporalAddr is the host:port of the Temporal server.
	TemporalAddr string
	// Namespace is the one that the UI opens on.
	Namespace string
	// Addr is a loopback host:port. Port 0 means any.
	Addr string
}

// UI is a running Temporal UI.
type UI struct {
	// URL is its front page.
	URL    string
	server *uiserver.Server
}

// StartUI serves Temporal's web UI. It is read-only: its server refuses to
// start, signal, reset or end a workflow.
func StartUI(cfg UIConfig) (*UI, error) {
	reserved, err := web.ReserveLoopback("the Temporal UI", cfg.Addr)
	if err != nil {
		return nil, err
	}
	addr := reserved.Addr().(*net.TCPAddr)
	server := uiserver.NewServer(server_options.WithConfigProvider(&uiconfig.Config{
		TemporalGRPCAddress: cfg.TemporalAddr,
		// The UI joins host and port with a bare colon, so an IPv6 host keeps its brackets.
		Host:                addr.String()[:strings.LastIndex(addr.String(), ":")],
		Port:                addr.Port,
		EnableUI:            true,
		DefaultNamespace:    cfg.Namespace,
		DisableWriteActions: true,
		DisableNewsFetch:    true,
		HideLogs:            true,
		CORS:                uiconfig.CORS{CookieInsecure: true},
	}))
	if err := reserved.Close(); err != nil {
		return nil, err
	}
	go func() { _ = server.Start() }() // fails only if it cannot read the fixed configuration above

	ui := &UI{URL: "http://" + addr.String(), server: server}
	err = poll(context.Background(), func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr.String())
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		ui.Stop()
		return nil, fmt.Errorf("start the Temporal UI: %w", err)
	}
	return ui, nil
}

// Stop closes the UI's port and connections.
func (ui *UI) Stop() { ui.server.Stop() }
