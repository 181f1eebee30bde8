package app

import (
	"context"
	"net/url"
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/console"
)

// wireConsole follows wireAttestation.
func wireConsole(_ context.Context, a *App) (err error) {
	a.Console = &console.Console{Bridge: a.Bridge, Portals: a.Portals, LedgerKey: a.ledgerKeyOf, Namespace: a.Namespace, Log: a.Log}
	a.Bridge.Orders = append(a.Bridge.Orders, board.InviteOrder(a.ConsoleURL()+"join"))
	a.Console.TemporalUI, err = a.Settings.URL("TEMPORAL_UI_URL")
	return err
}

// ConsoleURL is where members reach the console. It ends in a slash.
func (a *App) ConsoleURL() string {
	if a.Bridge.PublicURL != nil {
		return ConsoleURL(a.Bridge.PublicURL.String())
	}
	return ConsoleURL(LocalURL(a.Settings.BridgeAddr()))
}

// ConsoleURL returns the console's address on the bridge at this one.
func ConsoleURL(bridgeURL string) string {
	if parsed, err := url.Parse(bridgeURL); err == nil {
		parsed.Host = console.PasskeyHost(parsed.Host)
		bridgeURL = parsed.String()
	}
	return strings.TrimSuffix(bridgeURL, "/") + console.Path
}
