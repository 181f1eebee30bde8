package cli

import (
	"errors"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/server/app"
)

var errNoDatabaseURL = errors.New("set DATABASE_URL, or use `bylaw up`, which brings its own Postgres")

type initCommand struct {
	Policy string `placeholder:"FILE" help:"The policy to found the company with, laid over the default."`
}

func (c *initCommand) Run(sh *shell) error {
	founding, err := sh.foundingPolicy(c.Policy, sh.settings.DatabaseURL)
	if err != nil {
		return err
	}
	if sh.settings.DatabaseURL == "" {
		return errNoDatabaseURL
	}
	a, err := sh.openAppAt(sh.settings.DatabaseURL, founding)
	if err != nil {
		return err
	}
	if err := sh.grantServiceRole(a.Pool); err != nil {
		return err
	}
	view, err := a.Engine.View(sh.ctx)
	if err != nil {
		return err
	}
	sh.warnOfIgnoredPolicy(a, c.Policy, founding, view.Policy)
	code, err := a.Board.NewClaimCode(sh.ctx)
	if err != nil {
		return err
	}
	if code != "" && !sh.json {
		defer sh.printClaimCode(a, code, "")
	}
	return sh.result(struct {
		LedgerID  string `json:"ledger_id"`
		Founded   bool   `json:"founded"`
		ClaimCode string `json:"claim_code,omitzero"`
	}{a.Writer.ID(), a.Founded, code}, "Ledger %s is ready. Give every `serve` and `worker` the keys in %s.\n\n", a.Writer.ID(), a.Keys.Dir)
}

type migrateCommand struct{}

func (*migrateCommand) Run(sh *shell) error {
	url, err := sh.databaseURL()
	if err != nil {
		return err
	}
	pool, err := ledger.Connect(sh.ctx, url)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := ledger.Migrate(sh.ctx, pool); err != nil {
		return err
	}
	if err := sh.grantServiceRole(pool); err != nil {
		return err
	}
	return sh.result(struct {
		UpToDate bool `json:"up_to_date"`
	}{true}, "The schema is up to date.\n")
}

// grantServiceRole gives the role that `serve` and `worker` connect as its rights on the present schema.
func (sh *shell) grantServiceRole(pool *ledger.DB) error {
	if role := sh.settings.ServiceRole; role != "" {
		return ledger.Grant(sh.ctx, pool, role)
	}
	return nil
}

type serveCommand struct {
	upstreamsFlag `embed:""`
}

func (c *serveCommand) Run(sh *shell) (err error) {
	var roles app.Roles
	if roles.MCP, err = sh.listen("MCP", sh.settings.MCPListenAddr(), "MCP_ADDR"); err != nil {
		return err
	}
	if roles.Bridge, err = sh.listen("the bridge", sh.settings.BridgeListenAddr(), "BRIDGE_ADDR"); err != nil {
		return err
	}
	return sh.runRoles(roles, c.Upstreams, "mcp", roles.MCP.Addr().String(), "bridge", roles.Bridge.Addr().String())
}

type workerCommand struct {
	upstreamsFlag `embed:""`
}

func (c *workerCommand) Run(sh *shell) error {
	return sh.runRoles(app.Roles{Worker: true}, c.Upstreams)
}

// runRoles runs one process of a cluster.
func (sh *shell) runRoles(roles app.Roles, upstreams string, logged ...any) error {
	if sh.settings.DatabaseURL == "" {
		return errNoDatabaseURL
	}
	if err := sh.loadUpstreams(upstreams); err != nil {
		return err
	}
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	if roles.Metrics, err = sh.listenForMetrics(); err != nil {
		return err
	}
	tuneCollector(sh.ctx, 400)
	a.Log.Info("ready", logged...)
	return a.Run(sh.ctx, roles)
}
