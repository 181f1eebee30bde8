package cli

import (
	"context"
	"io"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/verify/command"
)

// openDatabase connects until the command ends. Unlike openApp it needs no key
// and trusts nothing in the database, so that a damaged ledger can be examined.
func (sh *shell) openDatabase() (*ledger.DB, error) {
	url, err := sh.databaseURL()
	if err != nil {
		return nil, err
	}
	pool, err := ledger.Connect(sh.ctx, url)
	if err != nil {
		return nil, err
	}
	sh.onClose(pool.Close)
	return pool, ledger.CheckSchema(sh.ctx, pool)
}

func (sh *shell) ownPins(pool *ledger.DB) (*records.Pins, error) {
	dir, err := sh.dataDir()
	if err != nil {
		return nil, err
	}
	return app.Pins(sh.ctx, pool, app.KeyFolder(dir, sh.settings))
}

// verdict prints a result, and ends the command with its code.
func (sh *shell) verdict(result command.Result, err error) error {
	if err == nil {
		err = sh.result(result, "%s", result)
	}
	if err != nil || result.ExitCode() == 0 {
		return err
	}
	return exitError{code: result.ExitCode()}
}

type exportCommand struct {
	WithFacts bool `help:"Add each record's salt, the facts that policy read, and each payment's amount and payee."`
}

func (c *exportCommand) Run(sh *shell) error {
	pool, err := sh.openDatabase()
	if err != nil {
		return err
	}
	return ledger.Export(sh.ctx, pool, sh.out, c.WithFacts)
}

type keysCommand struct {
	Show   showKeysCommand `cmd:"" default:"1" help:"Print what an auditor pins."`
	Rotate rotateCommand   `cmd:"" help:"Hand the ledger on to a new signing key."`
}

type showKeysCommand struct{}

func (*showKeysCommand) Run(sh *shell) error {
	pool, err := sh.openDatabase()
	if err != nil {
		return err
	}
	pins, err := sh.ownPins(pool)
	if err != nil {
		return err
	}
	return sh.printJSON(pins)
}

type aatCheckCommand struct{ command.AATCheck }

func (c *aatCheckCommand) Run(sh *shell) error {
	return sh.verdict(interruptible(sh.ctx, c.Check))
}

type verifyCommand struct {
	Path string `arg:"" optional:"" name:"file" help:"An export, a proof or an evidence bundle; - is standard input. Without one, the live database."`
	command.Verify
}

func (c *verifyCommand) Run(sh *shell) error {
	switch {
	case c.Path == "":
		return sh.verdict(command.FaultAsResult(c.live(sh)))
	case c.Keys == "":
		return usageError("%w", command.ErrNeedsKeys)
	}
	return sh.verdict(c.File(sh.ctx, c.Path))
}

func (c *verifyCommand) live(sh *shell) (command.Result, error) {
	pool, err := sh.openDatabase()
	if err != nil {
		return nil, err
	}
	var pins *records.Pins
	if c.Keys != "" {
		pins, err = c.Pins()
	} else {
		pins, err = sh.ownPins(pool)
	}
	if err != nil {
		return nil, err
	}
	if c.RPC == "" && pins.ChainID == witness.PracticeChainID {
		c.RPC = sh.endpoints().PracticeChainURL
	}
	if c.RPC == "" && pins.ChainID != 0 {
		c.RPC = sh.settings.Chain.RPCURL
	}
	if dir := sh.settings.AnchorDir; dir != "" {
		if files, _ := witness.Folder(dir).Files(); len(files) > 0 {
			c.Checkpoint = append(c.Checkpoint, dir)
		}
	}

	ctx, cancel := context.WithCancel(sh.ctx)
	defer cancel()
	export, writer := io.Pipe()
	defer export.Close()
	go func() {
		// An empty write waits for the first read, and so the export is taken after
		// the witnesses were asked. Otherwise an anchor made meanwhile would look lost.
		_, err := writer.Write(nil)
		if err == nil {
			err = ledger.Export(ctx, pool, writer, true)
		}
		writer.CloseWithError(err)
	}()
	return c.Export(ctx, export, pins, true)
}
