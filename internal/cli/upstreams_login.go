package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/oauth/login"
)

type upstreamsLoginCommand struct {
	Name      string `arg:"" help:"The server's name in the config."`
	Upstreams string `placeholder:"FILE" help:"The config file, if no running bylaw has tried that server yet."`
	Scope     string `help:"Scopes to ask for besides the usual ones, with spaces between them."`
}

func (c *upstreamsLoginCommand) Run(sh *shell) error {
	if err := sh.loadUpstreams(c.Upstreams); err != nil {
		return err
	}
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	target, err := c.target(sh, a.Gateway.Logins)
	if err != nil {
		return err
	}
	result, err := a.Gateway.Logins.Login(sh.ctx, target, c.Scope, login.Browser{Pasted: sh.in, Show: func(address string) {
		sh.notef("Open this address, and allow bylaw to use %s:\n\n  %s\n\n", target.Server, printable.Line(address))
		sh.notef("If the browser is on another machine, its last page will not load. Paste that page's address here.\n")
	}})
	if err != nil {
		return err
	}
	var limit string
	if !result.Renews && !result.ExpiresAt.IsZero() {
		limit = fmt.Sprintf("It gave no refresh token, so this login ends at %s.\n", result.ExpiresAt.Format(time.RFC3339))
	}
	return sh.result(result, "Logged in to %s. A bylaw that is running connects to it now.\n%s", target.Server, limit)
}

func (c *upstreamsLoginCommand) target(sh *shell, logins *login.Keeper) (login.Target, error) {
	config, err := gateway.FindConfig(sh.upstreams, c.Name)
	switch {
	case err != nil && c.Upstreams == "":
		return logins.Target(sh.ctx, gateway.ServerName(c.Name))
	case err != nil:
		return login.Target{}, err
	case config.Problem != "":
		return login.Target{}, fmt.Errorf("%s cannot be used: %s", config.Name, config.Problem)
	}
	return config.LoginTarget()
}

type upstreamsLogoutCommand struct {
	Name string `arg:"" help:"The server's name in the config."`
}

func (c *upstreamsLogoutCommand) Run(sh *shell) error {
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	name := gateway.ServerName(c.Name)
	if err := a.Gateway.Logins.Logout(sh.ctx, name); err != nil {
		return err
	}
	return sh.result(struct {
		Server string `json:"server"`
	}{name}, "bylaw has forgotten its tokens for %s. To end them there too, remove bylaw in that service's settings.\n", name)
}

// surveyUpstreams lists the servers' tools. It opens the company only for a server that needs its login.
func (sh *shell) surveyUpstreams(configs []gateway.Config) []gateway.Surveyed {
	servers := gateway.Survey(sh.ctx, configs, sh.settings.Upstream.Timeout)
	if !slices.ContainsFunc(servers, gateway.Surveyed.NeedsLogin) {
		return servers
	}
	a, err := sh.openApp()
	if err != nil {
		sh.notef("bylaw: a login is kept in the company's database, which did not open: %v\n", err)
		return servers
	}
	for i, server := range servers {
		if server.NeedsLogin() {
			servers[i] = gateway.Survey(sh.ctx, []gateway.Config{configs[i].WithLogins(a.Gateway.Logins)}, sh.settings.Upstream.Timeout)[0]
		}
	}
	return servers
}
