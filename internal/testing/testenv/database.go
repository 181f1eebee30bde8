package testenv

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
)

// shared is the one Postgres server and folder of this test process.
var shared struct {
	dir       string
	start     sync.Once
	server    *postgres.Server
	err       error
	migrate   sync.Once
	databases atomic.Int64
}

// Main runs a package's tests, then stops Postgres and removes its files.
// A package that calls Database needs it:
//
//	func TestMain(m *testing.M) { testenv.Main(m) }
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "bylaw-test-")
	if err != nil {
		panic(err)
	}
	shared.dir = dir
	code := m.Run()
	if shared.server != nil {
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	_, _ = os.RemoveAll(dir), os.RemoveAll(dir+"-postgres")
	os.Exit(code)
}

func sharedDir(t testing.TB) string {
	t.Helper()
	require.NotEmpty(t, shared.dir, "this package needs: func TestMain(m *testing.M) { testenv.Main(m) }")
	return shared.dir
}

// Database returns the URL of a new, empty database, which is dropped when the
// test ends. The first call starts a real Postgres server, with fsync on, that
// the whole test process shares. The package's TestMain must call Main.
func Database(t testing.TB) string {
	t.Helper()
	return copyDatabase(t, "template0")
}

// MigratedDatabase is Database with a schema. Only the first call runs migrate, on a template.
func MigratedDatabase(t testing.TB, migrate func(url string)) string {
	t.Helper()
	startPostgres(t)
	shared.migrate.Do(func() {
		execute(t, shared.server.URL("postgres"), "CREATE DATABASE migrated TEMPLATE template0")
		migrate(shared.server.URL("migrated"))
	})
	url := copyDatabase(t, "migrated")
	execute(t, url, "UPDATE head SET ledger_id = gen_random_uuid()") // or every copy would be the same ledger
	return url
}

func startPostgres(t testing.TB) {
	t.Helper()
	NeedPostgres(t)
	dir := sharedDir(t)
	shared.start.Do(func() {
		shared.server, shared.err = postgres.Start(context.Background(), postgres.Config{Dir: dir + "-postgres"})
	})
	require.NoError(t, shared.err)
}

func copyDatabase(t testing.TB, template string) string {
	t.Helper()
	startPostgres(t)
	name := fmt.Sprintf("test_%d", shared.databases.Add(1))
	execute(t, shared.server.URL("postgres"), "CREATE DATABASE "+name+" TEMPLATE "+template)
	t.Cleanup(func() { execute(t, shared.server.URL("postgres"), "DROP DATABASE "+name+" WITH (FORCE)") })
	return shared.server.URL(name)
}

var postgresInstalled = sync.OnceValue(func() bool { return postgres.Installed(context.Background()) })

// NeedPostgres is for tests that start a server of their own. Tests never download one.
func NeedPostgres(t testing.TB) {
	t.Helper()
	if !postgresInstalled() {
		t.Fatal("this test needs the PostgreSQL server programs, version 15 or later: `apt install postgresql` or `brew install postgresql`")
	}
}

func execute(t testing.TB, url, statement string) {
	t.Helper()
	ctx := context.Background() // the test's own has ended by its cleanup
	conn, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	require.NoError(t, err)
}
