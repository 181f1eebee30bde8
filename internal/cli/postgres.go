package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/disk"
	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
)

// postgresDir returns the embedded database's folder, or "" if that is not the database.
func (sh *shell) postgresDir() string {
	dir, err := sh.dataDir()
	if err != nil || sh.settings.DatabaseURL != "" {
		return ""
	}
	return filepath.Join(dir, "postgres")
}

// releaseReserve comes before the first write of a command that has the data folder's lock.
func (sh *shell) releaseReserve() error {
	if _, err := os.Stat(sh.postgresDir()); err != nil {
		return nil // there is no database yet
	}
	return disk.Reserve{Dir: sh.postgresDir()}.ReleaseForStart()
}

// blameDisk puts the cause in place of an error that came of the data folder's disk being full.
func (sh *shell) blameDisk(err error) error {
	if err == nil || sh.postgresDir() == "" {
		return err
	}
	dir := filepath.Dir(sh.postgresDir())
	// Postgres, which runs in the C locale, has only its log to say why it stopped.
	outOfRoom := ledger.IsDiskFull(err) || strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error())
	space, unmeasured := disk.Measure(dir)
	if unmeasured != nil || !space.Full() || !outOfRoom && !errors.Is(err, postgres.ErrStopped) {
		return err
	}
	sh.log.Debug("the disk is full", "error", err)
	return fmt.Errorf("the disk that holds %s is full (%s). Nothing that was acknowledged is lost: make room there, and run this again", dir, space)
}

// checkOrigin fails for a data folder that is a copy, which could run an approved call that the original runs too.
func (sh *shell) checkOrigin() error {
	if sh.postgresDir() == "" {
		return nil
	}
	err := postgres.CheckOrigin(sh.postgresDir())
	if _, copied := errors.AsType[*postgres.CopyError](err); copied {
		return fmt.Errorf("%w, so both could run the same approved call. If you moved it, stopped, and the old folder is gone: `bylaw restore --moved`. "+
			"Otherwise `bylaw restore --declare`, which pauses it and opens a gap", err)
	}
	return err
}

// adoptFolder makes the data folder the one that its embedded database belongs in.
func (sh *shell) adoptFolder() error {
	if sh.postgresDir() == "" {
		return nil
	}
	return postgres.Adopt(sh.postgresDir())
}

func (s *stack) claimDatabase() error {
	if err := s.checkOrigin(); err != nil {
		return err
	}
	return s.adoptFolder()
}

// reportFolder adds what only the data folder can tell.
func (sh *shell) reportFolder(status *app.Status) error {
	if sh.postgresDir() == "" {
		return nil
	}
	if err := sh.checkOrigin(); err != nil {
		status.Healthy = false
		status.Say("database", true, "%v", err)
	}
	versions, err := postgres.ReadVersions(sh.ctx, sh.postgresDir())
	if versions.Newest > versions.Data {
		status.Say("database", false, "on PostgreSQL %d; before you remove that, stop bylaw and move to %d with `bylaw upgrade-postgres`", versions.Data, versions.Newest)
	}
	return err
}

// takeDatabase keeps every other command from an embedded database that exists.
func (sh *shell) takeDatabase() error {
	if sh.postgresDir() == "" {
		return errors.New("this is for the embedded database, and DATABASE_URL is set")
	}
	dir := filepath.Dir(sh.postgresDir())
	if _, err := os.Stat(sh.postgresDir()); err != nil {
		return fmt.Errorf("%s %w", dir, errNoCompany)
	}
	locked, err := sh.tryLock(dir)
	if err == nil && !locked {
		return fmt.Errorf("bylaw is running on %s: stop it first", dir)
	}
	return err
}

type upgradePostgresCommand struct {
	To int `placeholder:"MAJOR" help:"A version such as 18, which is downloaded if need be. By default, the newest that is installed."`
}

func (c *upgradePostgresCommand) Run(sh *shell) error {
	if err := sh.takeDatabase(); err != nil {
		return err
	}
	from, to, err := postgres.Upgrade(sh.ctx, postgres.Config{Dir: sh.postgresDir(), Log: sh.log}, databaseName, c.To)
	if err != nil {
		return err
	}
	moved := struct {
		From int `json:"from"`
		To   int `json:"to"`
	}{from, to}
	if from == to {
		return sh.result(moved, "The database is on PostgreSQL %d already. For a later one, install it, or give --to.\n", to)
	}
	return sh.result(moved, "The database has moved from PostgreSQL %d to %d, with all that it held. Start bylaw again.\n", from, to)
}
