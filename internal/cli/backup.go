package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
	"github.com/bylaw/bylaw/internal/server/disk"
	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
	"github.com/bylaw/bylaw/internal/server/recovery"
	"github.com/bylaw/bylaw/internal/server/recovery/backup"
)

type backupCommand struct {
	File string `arg:"" help:"The file to write. It must not exist."`
}

func (c *backupCommand) Run(sh *shell) error {
	exists := fmt.Errorf("%s exists, and a backup overwrites nothing", c.File)
	if _, err := os.Lstat(c.File); err == nil {
		return exists
	}
	// A folder that is missing may be a disk that is not mounted.
	if _, err := os.Stat(filepath.Dir(c.File)); err != nil {
		return err
	}
	noRoom := fmt.Errorf("the disk that would hold %s is full: write the backup to another disk", c.File)
	if space, err := disk.Measure(filepath.Dir(c.File)); err == nil && space.Full() && disk.Same(filepath.Dir(c.File), sh.postgresDir()) {
		return noRoom // what is left there is the database's
	}
	pool, err := sh.openDatabase()
	if err != nil {
		return err
	}
	// A backup is no use without the keys that go with its ledger.
	if _, err := sh.ownPins(pool); err != nil {
		return err
	}
	dir, err := sh.dataDir()
	if err != nil {
		return err
	}
	var made backup.Manifest
	err = atomicfile.StreamNew(c.File, func(file io.Writer) (err error) {
		made, err = backup.Write(sh.ctx, pool, dir, file)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return exists
	} else if errors.Is(err, syscall.ENOSPC) {
		return noRoom
	} else if err != nil {
		return err
	}
	return sh.result(made, "%s holds %d records of ledger %s.\nIt also holds the server's private keys: keep it as you keep them.\n",
		c.File, made.Records, made.LedgerID)
}

type restoreCommand struct {
	File    string `arg:"" optional:"" help:"A file that backup wrote."`
	Declare bool   `help:"Read no file: the database has been restored by other means, such as Postgres's own, or is a copy."`
	Moved   bool   `help:"Read no file, and open no gap: the data folder was moved here while stopped, and the old one is gone."`
}

func (c *restoreCommand) Run(sh *shell) error {
	if c.Moved && !c.Declare && c.File == "" {
		return c.acceptMove(sh)
	}
	if c.Moved || c.Declare == (c.File != "") {
		return usageError("give one of a backup file, --declare for a database that was restored by other means, or --moved")
	}
	load := c.load
	if c.Declare {
		load = c.declare
	}
	url, err := load(sh)
	if err != nil {
		return err
	}
	a, err := sh.openAppAt(url, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(a.Recover(sh.ctx), sh.grantServiceRole(a.Pool)); err != nil {
		return err
	}
	state, err := recovery.Read(a.Engine.Store().Begin(sh.ctx))
	if err != nil {
		return err
	}
	return sh.result(state.Open, "Ledger %s is back: %s.\n\n"+
		"The company is paused, every token, credential and session is void, and each open outside effect is unknown.\n"+
		"Start bylaw, and see `bylaw status`. Then a member repeats any lost revocation, resolves what is unknown, and runs:\n"+
		"  bylaw board acknowledge\n  bylaw board resume\n", a.Writer.ID(), state.Open)
}

func (c *restoreCommand) load(sh *shell) (url string, err error) {
	archive, err := backup.Open(c.File)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	s := &stack{shell: sh, failed: make(chan error, 1)}
	if err := s.takeFolder(); err != nil {
		return "", err
	}
	if err := s.startDatabase(); err != nil {
		return "", err
	}
	pool, err := ledger.Connect(sh.ctx, s.urls.DatabaseURL)
	if err != nil {
		return "", err
	}
	defer pool.Close()
	return s.urls.DatabaseURL, archive.Restore(sh.ctx, pool, s.dir)
}

func (*restoreCommand) declare(sh *shell) (url string, err error) {
	pool, err := sh.openDatabase()
	if err != nil {
		return "", err
	}
	// The mark comes first, so that a crash cannot leave a copy that starts with no gap.
	if err := recovery.MarkRestored(sh.ctx, pool, time.Time{}); err != nil {
		return "", err
	}
	return pool.Config().ConnString(), sh.adoptFolder()
}

func (*restoreCommand) acceptMove(sh *shell) error {
	if err := sh.takeDatabase(); err != nil {
		return err
	}
	if copied, ok := errors.AsType[*postgres.CopyError](postgres.CheckOrigin(sh.postgresDir())); ok && copied.OriginalRemains {
		return fmt.Errorf("%w, which could still be started: remove that first, or use --declare", copied)
	}
	if err := sh.adoptFolder(); err != nil {
		return err
	}
	return sh.result(struct {
		Moved bool `json:"moved"`
	}{true}, "The company belongs in this folder now. Never start the old one again.\n")
}
