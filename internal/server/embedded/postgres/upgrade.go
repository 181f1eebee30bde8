package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/server/atomicfile"
	"github.com/bylaw/bylaw/internal/server/disk"
)

// Names in a server's folder during an upgrade.
const (
	// upgradeName is the new server's own folder while it is filled. It may be removed at any time.
	upgradeName = "upgrade"
	// nextName is a complete new cluster, which replaces the present one.
	nextName = "cluster.next"
	// replacedName is the old cluster, on its way out.
	replacedName = "cluster.replaced"
)

// Versions are major versions of PostgreSQL.
type Versions struct {
	// Data is that of a folder's data, or 0 if it has none.
	Data int
	// Newest is the newest that is installed, or 0.
	Newest int
}

// ReadVersions needs no running server.
func ReadVersions(ctx context.Context, dir string) (Versions, error) {
	major, err := (&folder{dir: dir}).majorVersion()
	return Versions{Data: major, Newest: defaultSource().newestMajor(ctx)}, err
}

// Upgrade moves a stopped server's database to a later major version, or with 0 to the newest that is
// installed, and returns both versions. Until the copy is complete and checked, the old data stays in use.
func Upgrade(ctx context.Context, cfg Config, database string, major int) (from, to int, err error) {
	f, err := openFolder(ctx, cfg.Dir) // which finishes an upgrade that a crash cut short
	if err != nil {
		return 0, 0, err
	}
	f.close()
	versions, err := ReadVersions(ctx, f.dir)
	from, to = versions.Data, cmp.Or(major, max(versions.Newest, versions.Data))
	switch {
	case err != nil:
		return from, to, err
	case from == 0:
		return from, to, fmt.Errorf("%s holds no database", f.dir)
	case to < from:
		return from, to, fmt.Errorf("the data is of PostgreSQL %d, and cannot go back to %d", from, to)
	case to == from:
		return from, to, nil
	}

	staging := Config{Dir: filepath.Join(f.dir, upgradeName), Log: cfg.Log, newMajor: to}
	defer os.RemoveAll(staging.Dir)
	if err := os.RemoveAll(staging.Dir); err != nil {
		return from, to, err
	}
	if err := copyDatabase(ctx, cfg, staging, database); err != nil {
		return from, to, fmt.Errorf("the data stays as it was, on PostgreSQL %d: %w", from, err)
	}
	// The commit point: from here on, whoever opens the folder finishes the upgrade.
	if err := os.Rename(filepath.Join(staging.Dir, clusterName), filepath.Join(f.dir, nextName)); err != nil {
		return from, to, err
	}
	if f, err = openFolder(context.WithoutCancel(ctx), f.dir); err == nil {
		f.close()
	}
	return from, to, err
}

// finishUpgrade puts a complete new cluster in place. A crash at any step leaves it to the next call.
func (f *folder) finishUpgrade() error {
	next, replaced := filepath.Join(f.dir, nextName), filepath.Join(f.dir, replacedName)
	if _, err := os.Stat(next); errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(replaced)
	}
	// After a crash between the renames, the cluster is an empty folder that openFolder made.
	if os.Remove(f.cluster()) != nil {
		if err := errors.Join(atomicfile.Sync(f.dir), os.Rename(f.cluster(), replaced)); err != nil {
			return err
		}
	}
	if err := errors.Join(os.Rename(next, f.cluster()), atomicfile.Sync(f.dir)); err != nil {
		return err
	}
	return os.RemoveAll(replaced)
}

func copyDatabase(ctx context.Context, from, to Config, database string) (err error) {
	old, err := Start(ctx, from)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, old.Stop()) }()
	if err := old.checkRoomForCopy(ctx, database); err != nil {
		return err
	}
	fresh, err := Start(ctx, to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fresh.Stop()) }()
	if err := fresh.EnsureDatabase(ctx, database); err != nil {
		return err
	}
	if err := dumpInto(ctx, old, fresh, database); err != nil {
		return err
	}
	want, err := old.countRows(ctx, database)
	if err != nil {
		return err
	}
	got, err := fresh.countRows(ctx, database)
	if err == nil && !maps.Equal(want, got) {
		return fmt.Errorf("the copy has other numbers of rows: %v, not %v", got, want)
	} else if err != nil {
		return err
	}
	return fresh.withConn(ctx, database, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "analyze")
		return err
	})
}

// dumpInto uses the newer server's programs for both ends, as Postgres's manual advises.
func dumpInto(ctx context.Context, old, fresh *Server, database string) error {
	var dumpLog, restoreLog bytes.Buffer
	client := func(program string, at *Server, log *bytes.Buffer, args ...string) *exec.Cmd {
		args = append(args, "--host=127.0.0.1", "--port="+strconv.Itoa(at.port), "--username="+superuser, "--no-password", "--dbname="+database)
		cmd := exec.CommandContext(ctx, filepath.Join(fresh.programs, program), args...)
		cmd.Env, cmd.Stderr = append(slices.Clone(childEnvironment), "PGPASSWORD="+at.password), log
		return cmd
	}
	dump := client("pg_dump", old, &dumpLog, "--format=custom", "--compress=0")
	restore := client("pg_restore", fresh, &restoreLog, "--exit-on-error", "--no-owner", "--no-privileges")
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	dump.Stdout, restore.Stdin = writer, reader
	// With these ends closed, either program ends when the other does.
	err = errors.Join(dump.Start(), restore.Start(), writer.Close(), reader.Close())
	if err = errors.Join(err, restore.Wait(), dump.Wait()); err != nil {
		return fmt.Errorf("pg_dump into pg_restore: %w\n%s%s", err, &dumpLog, &restoreLog)
	}
	return nil
}

// checkRoomForCopy allows for the copy, and for its write-ahead log up to max_wal_size.
func (s *Server) checkRoomForCopy(ctx context.Context, database string) error {
	var needed uint64
	err := s.withConn(ctx, database, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `select size + least(size, pg_size_bytes(current_setting('max_wal_size')))
			from pg_database_size(current_database()) size`).Scan(&needed)
	})
	if err != nil {
		return err
	}
	needed += disk.StopBelow
	space, err := disk.Measure(s.folder.dir)
	if err == nil && space.Free < needed {
		return fmt.Errorf("a copy needs %s, and the disk has %s", humanize.IBytes(needed), space)
	}
	return err
}

func (s *Server) countRows(ctx context.Context, database string) (map[string]int64, error) {
	counts := map[string]int64{}
	return counts, s.withConn(ctx, database, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `select format('%I.%I', schemaname, relname) from pg_stat_user_tables`)
		tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
		for i := 0; err == nil && i < len(tables); i++ {
			var count int64
			err = conn.QueryRow(ctx, "select count(*) from "+tables[i]).Scan(&count)
			counts[tables[i]] = count
		}
		return err
	})
}

func (s *Server) withConn(ctx context.Context, database string, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, s.URL(database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}
