package app

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

// wireConsole follows wireAttestation.
func wireConsole(_ context.Context, a *App) error {
	a.Console = &console.Console{Bridge: a.Bridge, Portals: a.Portals, LedgerKey: a.ledgerKeyOf, Namespace: a.Namespace, Log: a.Log}
	a.Console.Pins = func(ctx context.Context) (*records.Pins, error) { return Pins(ctx, a.Pool, a.Keys) }
	a.Bridge.Orders = append(a.Bridge.Orders, board.InviteOrder(a.ConsoleURL()+"join"), a.Console.CollectOrder())
	a.Engine.RegisterSource(tokens.Connecting{})
	a.Console.ServiceURL = a.serviceURL(a.Settings.MCPListenAddr())
	a.Console.TemporalUI = a.Settings.TemporalUI.URL.Parsed
	return a.Settings.TemporalUI.Err
}

// serviceURL is where agents reach bylaw, if MCP listens at this address.
func (a *App) serviceURL(addr string) string {
	return cmp.Or(a.Settings.MCPPublicURL.Text, a.Settings.ServiceURL, LocalURL(addr)+"/mcp")
}

// ConsoleURL is where members reach the console. It ends in a slash.
func (a *App) ConsoleURL() string {
	if a.Bridge.PublicURL != nil {
		return ConsoleURL(a.Bridge.PublicURL.String())
	}
	return ConsoleURL(LocalURL(a.Settings.BridgeListenAddr()))
}

// ConsoleURL returns the console's address on the bridge at this one.
func ConsoleURL(bridgeURL string) string {
	if parsed, err := url.Parse(bridgeURL); err == nil {
		parsed.Host = console.PasskeyHost(parsed.Host)
		bridgeURL = parsed.String()
	}
	return strings.TrimSuffix(bridgeURL, "/") + console.Path
}

// LocalURL returns the URL under which this machine reaches a listener.
func LocalURL(addr string) string {
	if host, port, err := net.SplitHostPort(addr); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		addr = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + addr
}
