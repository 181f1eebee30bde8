package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

const (
	lockName    = "lock"
	clusterName = "cluster"
)

// Names inside the cluster folder.
const (
	dataName     = "data"
	stagingName  = "data.new"
	passwordName = "password"
)

// lockWait is how long the server of a killed parent gets to finish its shutdown.
const lockWait = 30 * time.Second

// folder is a server's files, under a lock:
//
//	lock           held by every Postgres process
//	origin.json    which folder the database belongs in
//	postgres.log   output since the last start
//	cluster/       all that Postgres itself must reach: data/ and password
type folder struct {
	dir  string
	lock *os.File
}

func openFolder(ctx context.Context, dir string) (*folder, error) {
	if dir == "" {
		return nil, errors.New("no folder given")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	if err := os.MkdirAll(f.cluster(), 0o700); err != nil {
		return nil, err
	}
	if f.lock, err = os.OpenFile(filepath.Join(dir, lockName), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait, fmt.Errorf("another server is still using %s", dir))
	defer cancel()
	for {
		err := syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			if err := f.finishUpgrade(); err != nil {
				f.close()
				return nil, err
			}
			return f, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			f.close()
			return nil, fmt.Errorf("lock %s: %w", dir, err)
		}
		select {
		case <-ctx.Done():
			f.close()
			return nil, context.Cause(ctx)
		case <-time.After(15 * time.Millisecond):
		}
	}
}

// close drops this process's hold on the lock. It must not unlock, which would
// release the children's hold too.
func (f *folder) close() { _ = f.lock.Close() }

func (f *folder) cluster() string      { return filepath.Join(f.dir, clusterName) }
func (f *folder) passwordFile() string { return filepath.Join(f.cluster(), passwordName) }
func (f *folder) logFile() string      { return filepath.Join(f.dir, "postgres.log") }

// majorVersion is the PostgreSQL version that wrote the data, or 0 if there is no data yet.
func (f *folder) majorVersion() (int, error) {
	data := filepath.Join(f.cluster(), dataName)
	if _, err := os.Stat(data); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	text, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	if err != nil {
		return 0, fmt.Errorf("the data folder is damaged: %w", err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fmt.Errorf("the data folder is damaged: PG_VERSION in %s holds %q", data, text)
	}
	return major, nil
}

func (f *folder) password() (string, error) {
	text, err := os.ReadFile(f.passwordFile())
	if err != nil {
		return "", fmt.Errorf("read the password: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}

// initialize builds a cluster beside its final place and then renames it, so a
// crash leaves either a whole cluster or none.
func (f *folder) initialize(ctx context.Context, run *launcher) error {
	staging := filepath.Join(f.cluster(), stagingName)
	if err := errors.Join(os.RemoveAll(staging), os.RemoveAll(f.passwordFile())); err != nil {
		return err
	}
	if err := os.WriteFile(f.passwordFile(), []byte(rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	if err := errors.Join(run.handOver(f.passwordFile()), atomicfile.Sync(f.passwordFile())); err != nil {
		return err
	}
	initdb, err := run.start("initdb", "--pgdata", run.path(stagingName), "--username", superuser,
		"--pwfile", run.path(passwordName), "--auth", "scram-sha-256",
		"--encoding", "UTF8", "--locale", "C", "--data-checksums", "--no-instructions")
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		initdb.stop()
		return context.Cause(ctx)
	case <-initdb.done:
	}
	if initdb.err != nil {
		return fmt.Errorf("initdb ended with %w: %s", initdb.err, f.logTail())
	}
	if err := os.Rename(staging, filepath.Join(f.cluster(), dataName)); err != nil {
		return err
	}
	return errors.Join(atomicfile.Sync(f.cluster()), atomicfile.Sync(f.dir), atomicfile.Sync(filepath.Dir(f.dir)))
}

// logTail is the end of the log, where Postgres says why it stopped.
func (f *folder) logTail() string {
	text, err := os.ReadFile(f.logFile())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fmt.Sprintf("%s (see %s)", strings.Join(lines[max(0, len(lines)-6):], "\n"), f.logFile())
}
