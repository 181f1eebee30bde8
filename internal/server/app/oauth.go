package app

import (
	"context"

	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/mcp/oauth"
	"github.com/bylaw/bylaw/mcp/oauth/login"
)

const loginsKey = "logins"

// wireLogins follows wireUpstreams. A company that has no login can do without the key.
func wireLogins(_ context.Context, a *App) (err error) {
	key := func() ([]byte, error) { return a.Keys.Secret(loginsKey) }
	a.Gateway.Logins = &login.Keeper{Engine: a.Engine, Key: key, Log: a.Log}
	a.Loops = append(a.Loops, a.Gateway.Logins.Run)
	if a.Keys.Create {
		_, err = key()
	}
	return err
}

func wireOAuth(_ context.Context, a *App) error {
	a.Engine.RegisterSource(oauth.Consents{})
	a.OAuth = &oauth.Server{
		Engine: a.Engine, Tokens: a.Tokens, PublicURL: a.Settings.MCPPublicURL.Parsed, ConsoleURL: a.ConsoleURL,
		Static: console.ServeStatic, Documents: oauth.PublicOnly(), Log: a.Log,
	}
	return nil
}
