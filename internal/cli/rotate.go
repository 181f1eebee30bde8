package cli

import (
	"path/filepath"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/keys"
)

type rotateCommand struct {
	Prepare  bool `xor:"step" help:"Only make the new key, to be handed out (the default on a cluster)."`
	Activate bool `xor:"step" help:"Start signing with the key that was handed out."`
}

func (c *rotateCommand) Run(sh *shell) error {
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	view, err := a.Engine.View(sh.ctx)
	if err != nil {
		return err
	}
	number := view.KeyNumber() + 1
	name := app.LedgerKeyName(number)
	result := struct {
		Number int    `json:"number"`
		KID    string `json:"kid"`
		Active bool   `json:"active"`
	}{Number: number}

	if !c.Activate {
		next, err := a.PrepareLedgerKey(number)
		if err != nil {
			return err
		}
		if cluster := sh.settings.DatabaseURL != "" && sh.endpoints().MCPURL == ""; cluster || c.Prepare {
			result.KID = next.KID()
			return sh.result(result, "Ledger key %d (%s) is ready, and not yet in use.\n"+
				"Give every `serve` and `worker` %s, or its text as %s. Then run:\n  bylaw keys rotate --activate\n",
				number, result.KID, filepath.Join(a.Keys.Dir, name+".pem"), keys.Variable(name))
		}
	}
	rotation, err := a.Engine.RotateKey(sh.ctx, number)
	if err == nil {
		result.KID, err = records.Thumbprint(rotation.To.Key)
	}
	if err != nil {
		return err
	}
	result.Active = true
	return sh.result(result, "The ledger is now signed with key %d (%s). What auditors have pinned stays good.\n"+
		"Make a new backup. After that, %s.pem is no longer needed.\n", number, result.KID, app.LedgerKeyName(number-1))
}
