package postgres

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	// oldestMajor is the oldest PostgreSQL that bylaw's SQL is tested on.
	oldestMajor = 15
	// downloadMajor is fetched for a new folder when nothing is installed.
	downloadMajor = 17
)

// pinned are the builds that can be downloaded. The library checks each against its SHA-256.
var pinned = map[int]embeddedpostgres.PostgresVersion{
	15: embeddedpostgres.V15,
	16: embeddedpostgres.V16,
	17: embeddedpostgres.V17,
	18: embeddedpostgres.V18,
}

// installPatterns are where package managers put the server, which is seldom on PATH.
var installPatterns = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionOutput = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// programs is a folder that holds initdb and postgres.
type programs struct {
	dir     string
	release func() error
}

// source is where programs come from: installed folders first, then a download.
type source struct {
	installed []string
	download  embeddedpostgres.BinaryProvider
}

func defaultSource() source {
	s := source{download: embeddedpostgres.DownloadProvider{BaseURL: os.Getenv("BYLAW_POSTGRES_MIRROR")}}
	if path, err := exec.LookPath("initdb"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			s.installed = append(s.installed, filepath.Dir(path))
		}
	}
	for _, pattern := range installPatterns {
		dirs, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		s.installed = append(s.installed, dirs...)
	}
	return s
}

// Installed reports whether Start can create a cluster without a download.
func Installed(ctx context.Context) bool { return defaultSource().newestInstalled(ctx, 0) != "" }

// find returns programs of the given major version. Zero means any that is recent enough.
func (s source) find(ctx context.Context, major int, log *slog.Logger) (programs, error) {
	if dir := s.newestInstalled(ctx, major); dir != "" {
		return programs{dir: dir, release: func() error { return nil }}, nil
	}
	need, advice := fmt.Sprintf("PostgreSQL %d", major), "install it with your package manager"
	if major == 0 {
		need, advice = fmt.Sprintf("PostgreSQL %d or later", oldestMajor), advice+", or set DATABASE_URL to a server that you run"
	}
	version, ok := pinned[cmp.Or(major, downloadMajor)]
	if !ok {
		return programs{}, fmt.Errorf("%s is not installed: %s", need, advice)
	}
	log.InfoContext(ctx, "PostgreSQL is not installed; using a pinned build, which is downloaded once", "version", version)
	got, err := s.download.Acquire(ctx, embeddedpostgres.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return programs{}, fmt.Errorf("%s is not installed, and the download failed (%w): %s", need, err, advice)
	}
	return programs{dir: filepath.Join(got.Dir, "bin"), release: got.Release}, nil
}

// explainMismatch adds the way on to a failure to find the programs that wrote a folder's data.
func (s source) explainMismatch(ctx context.Context, major int, err error) error {
	if major == 0 {
		return err
	}
	if newest := s.newestMajor(ctx); newest > major {
		return fmt.Errorf("only PostgreSQL %d can read this data folder, and %w. It can go beside %d, and be removed once `bylaw upgrade-postgres` has moved the data to that", major, err, newest)
	}
	return fmt.Errorf("only PostgreSQL %d can read this data folder, and %w", major, err)
}

// newestMajor is 0 if nothing is installed.
func (s source) newestMajor(ctx context.Context) int {
	if dir := s.newestInstalled(ctx, 0); dir != "" {
		return majorOf(ctx, dir)
	}
	return 0
}

func (s source) newestInstalled(ctx context.Context, major int) string {
	best, bestMajor := "", oldestMajor-1
	for _, dir := range s.installed {
		if found := majorOf(ctx, dir); found > bestMajor && (major == 0 || found == major) {
			best, bestMajor = dir, found
		}
	}
	return best
}

// majorOf is 0 for a folder without a working server, such as a client-only install.
func majorOf(ctx context.Context, dir string) int {
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version")
	cmd.Env = childEnvironment
	out, err := cmd.Output()
	match := versionOutput.FindSubmatch(out)
	if err != nil || match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1]))
	return major
}
