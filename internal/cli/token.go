package cli

import (
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/internal/server/config"
)

type tokenCommand struct {
	Issue  tokenIssueCommand  `cmd:"" default:"withargs" help:"Print a seat token (the default)."`
	List   tokenListCommand   `cmd:"" help:"List the credentials that connect and OAuth sign-ins have made."`
	Revoke tokenRevokeCommand `cmd:"" help:"End a token, or a credential and all its tokens, and withdraw their proposals."`
}

type tokenIssueCommand struct {
	Seat string `required:"" help:"The seat that the token is for."`
	TTL  string `name:"ttl" help:"How long it lasts, such as 15m or 3600 (default: JWT_TTL_SECONDS, or 1h)."`
}

func (c *tokenIssueCommand) Run(sh *shell) error {
	ttl, err := config.ParseDuration(c.TTL)
	if err != nil && c.TTL != "" {
		return usageError("--ttl: %w", err)
	}
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	if c.TTL == "" {
		ttl = a.Tokens.TTL
	}
	grant, err := a.Tokens.Issue(sh.ctx, a.Engine, c.Seat, ttl)
	if err != nil {
		return err
	}
	return sh.result(grant, "%s\n", grant.Token)
}

type tokenListCommand struct{}

func (*tokenListCommand) Run(sh *shell) error {
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	page, err := tokens.List(a.Engine.Store().Begin(sh.ctx))
	if err != nil {
		return err
	}
	return printCredentials(sh, page)
}

func printCredentials(sh *shell, page store.Page[tokens.Credential]) error {
	if sh.json {
		return sh.printJSON(page)
	}
	table := tabwriter.NewWriter(sh.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSEAT\tSTATE\tCREATED\tID")
	for _, c := range page.Items {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", printable.Line(c.Name), printable.Line(c.Seat), printable.Line(c.State), c.CreatedAt.Format(time.DateOnly), printable.Line(c.ID))
	}
	return table.Flush()
}

type tokenRevokeCommand struct {
	What string `arg:"" name:"token-or-credential" help:"A token, or a credential's name, id or text."`
}

func (c *tokenRevokeCommand) Run(sh *shell) error {
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	revoked, err := a.Tokens.Revoke(sh.ctx, a.Engine, authority.Operator, c.What)
	if err != nil {
		return err
	}
	return printRevocation(sh, revoked)
}

func printRevocation(sh *shell, revoked tokens.Revocation) error {
	var withdrawn string
	if revoked.Proposals > 0 {
		withdrawn = fmt.Sprintf("Proposals withdrawn: %d.\n", revoked.Proposals)
	}
	if revoked.Tokens > 0 {
		return sh.result(revoked, "The token is revoked.\n%s", withdrawn)
	}
	return sh.result(revoked, "Credentials revoked, with all their tokens: %d.\n%s", len(revoked.Credentials), withdrawn)
}
