package cli

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
)

const (
	endpointsFile = "endpoints.json"
	lockFile      = "lock"
	// nowhere is an address at which nothing can listen.
	nowhere      = loopback + ":0"
	databaseName = "bylaw"
	// folderTimeout is how long a command waits for another that has the folder to itself.
	folderTimeout = time.Minute
)

var errNoCompany = errors.New("holds no database")

// endpoints is where a running `up` can be reached.
type endpoints struct {
	MCPURL           string `json:"mcp_url"`
	BridgeURL        string `json:"bridge_url"`
	TemporalAddress  string `json:"temporal_address"`
	TemporalUIURL    string `json:"temporal_ui_url"`
	DatabaseURL      string `json:"database_url"`
	PracticeChainURL string `json:"practice_chain_url,omitzero"`
	PracticeForumURL string `json:"practice_forum_url,omitzero"`
	// PracticeAgents holds their URLs, by name.
	PracticeAgents map[string]string `json:"practice_agents,omitempty"`
}

// endpoints returns those of the data folder's `up`, or zero ones if it is not running.
func (sh *shell) endpoints() (found endpoints) {
	dir, err := sh.dataDir()
	if err != nil {
		return found
	}
	// A killed `up` leaves the file behind, as does copying its folder, but neither holds the lock.
	if text, err := os.ReadFile(filepath.Join(dir, endpointsFile)); err == nil && inUse(dir) {
		_ = json.Unmarshal(text, &found)
	}
	return found
}

// inUse reports whether a process has the data folder's lock.
func inUse(dir string) bool {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// knownStopped reports whether the company is a data folder's, whose `up` is not running.
func (sh *shell) knownStopped() bool {
	return sh.settings.DatabaseURL == "" && sh.endpoints().MCPURL == ""
}

// tryLock takes the data folder for this command alone, unless another process has it.
func (sh *shell) tryLock(dir string) (bool, error) {
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err != nil || !locked {
		return false, err
	}
	sh.onClose(func() { _ = lock.Unlock() })
	// A killed `up` leaves its endpoints behind.
	return true, errors.Join(os.RemoveAll(filepath.Join(dir, endpointsFile)), sh.releaseReserve())
}

func (sh *shell) startPostgres(dir string) (*postgres.Server, error) {
	server, err := postgres.Start(sh.ctx, postgres.Config{Dir: filepath.Join(dir, "postgres"), Log: sh.log})
	if err != nil {
		return nil, err
	}
	sh.onClose(func() {
		if err := server.Stop(); err != nil {
			sh.notef("bylaw: %v\n", sh.blameDisk(err))
		}
	})
	return server, server.EnsureDatabase(sh.ctx, databaseName)
}

// databaseURL finds the company's database: DATABASE_URL, a running `up`'s, or
// else the embedded one, which it migrates and runs until the command ends.
func (sh *shell) databaseURL() (string, error) {
	if url := sh.settings.DatabaseURL; url != "" {
		return url, nil
	}
	dir, err := sh.dataDir()
	if err != nil {
		return "", err
	}
	noCompany := fmt.Errorf("%s %w: run `bylaw up` first, or give --data or DATABASE_URL", dir, errNoCompany)
	for giveUp := time.After(folderTimeout); ; {
		locked, err := sh.tryLock(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return "", noCompany
		case err != nil:
			return "", err
		case locked:
			if _, err := os.Stat(filepath.Join(dir, "postgres")); err != nil {
				return "", noCompany
			}
			server, err := sh.startPostgres(dir)
			if err != nil {
				return "", err
			}
			return server.URL(databaseName), sh.migrateIfOutdated(server.URL(databaseName))
		}
		if url := sh.endpoints().DatabaseURL; url != "" {
			return url, nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-sh.ctx.Done():
			return "", sh.ctx.Err()
		case <-giveUp:
			return "", fmt.Errorf("another bylaw command is using %s", dir)
		}
	}
}

// migrateIfOutdated leaves any other fault to the command, which names it.
func (sh *shell) migrateIfOutdated(url string) error {
	pool, err := ledger.Connect(sh.ctx, url)
	if err != nil {
		return err
	}
	defer pool.Close()
	if !errors.Is(ledger.CheckSchema(sh.ctx, pool), ledger.ErrOldSchema) {
		return nil
	}
	return ledger.Migrate(sh.ctx, pool)
}

// openApp opens the company until the command ends.
func (sh *shell) openApp() (*app.App, error) {
	url, err := sh.databaseURL()
	if err != nil {
		return nil, err
	}
	if sh.settings.TemporalAddress == "" {
		sh.settings.TemporalAddress = sh.endpoints().TemporalAddress
		if sh.knownStopped() {
			sh.settings.TemporalAddress = nowhere // the usual port may be another company's
		}
	}
	return sh.openAppAt(url, nil)
}

func (sh *shell) openAppAt(databaseURL string, founding *policy.Policy) (*app.App, error) {
	dir, err := sh.dataDir()
	if err != nil {
		return nil, err
	}
	a, err := app.Open(sh.ctx, app.Config{
		Settings: sh.settings, DataDir: dir, DatabaseURL: databaseURL, PostgresDir: sh.postgresDir(), Founding: founding, Log: sh.log,
		Upstreams: sh.upstreams, UpstreamFiles: sh.upstreamFiles,
	})
	if a != nil {
		sh.onClose(a.Close)
	}
	return a, err
}
