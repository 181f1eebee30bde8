package cli

import (
	"io"
	"net/url"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/audit"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/internal/rules/reporting"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/verify/command"
)

// readerFlags let a member read from another machine what the operator reads from the data folder.
type readerFlags struct {
	KeyFile string `placeholder:"FILE" help:"A member's key, to read through the bridge (BYLAW_KEY_FILE)."`
	Bridge  string `placeholder:"URL" help:"The bridge, if it is not this data folder's."`
}

// readHereOrThere reads from the data folder, which needs no running server, or else a path of the bridge.
func readHereOrThere[T any](sh *shell, flags readerFlags, path string, here func(*app.App, *govern.Call) (T, error)) (result T, err error) {
	if _, err := sh.issuer(); err != nil || flags != (readerFlags{}) {
		client, err := (&memberFlags{KeyFile: flags.KeyFile, Bridge: flags.Bridge}).reader(sh)
		if err != nil {
			return result, err
		}
		return member.Get[T](sh.ctx, client, path)
	}
	a, err := sh.openApp()
	if err != nil {
		return result, err
	}
	view, err := a.Engine.View(sh.ctx)
	if err != nil {
		return result, err
	}
	return here(a, view)
}

type reportCommand struct {
	command.Report
	readerFlags `embed:""`
}

func (c *reportCommand) Run(sh *shell) error {
	switch {
	case c.CSV && sh.json:
		return usageError("give --csv or --json, not both")
	case (c.From == "") != (c.Keys == ""):
		return usageError("a report on an export needs both --from and --keys")
	case c.From != "":
		return sh.verdict(c.Export(sh.ctx))
	}
	report, err := readHereOrThere(sh, c.readerFlags, "/reports/"+c.Kind+"?"+c.Encode(), func(_ *app.App, view *govern.Call) (*reporting.Report, error) {
		return audit.Report(view, c.Query)
	})
	return sh.verdict(c.Result(report), err)
}

type proveCommand struct {
	ID          string `arg:"" help:"The id of a proposal, a payment, a hire or a standing approval."`
	readerFlags `embed:""`
}

func (c *proveCommand) Run(sh *shell) error {
	proven, err := readHereOrThere(sh, c.readerFlags, "/proofs/"+url.PathEscape(c.ID), func(a *app.App, view *govern.Call) (*audit.Proven, error) {
		return a.Prover.Prove(view, c.ID)
	})
	if err != nil {
		return err
	}
	for _, note := range proven.Notes {
		sh.notef("%s\n", printable.Line(note))
	}
	_, err = io.WriteString(sh.out, proven.File)
	return err
}
