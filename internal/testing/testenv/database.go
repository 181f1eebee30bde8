package testenv

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
)

// shared is the one Postgres server of this test process.
var shared struct {
	inMain    bool
	start     sync.Once
	dir       string
	server    *postgres.Server
	err       error
	databases atomic.Int64
}

// Main runs a package's tests, then stops Postgres and removes its files.
// A package that calls Database needs it:
//
//	func TestMain(m *testing.M) { testenv.Main(m) }
func Main(m *testing.M) {
	shared.inMain = true
	code := m.Run()
	if shared.server != nil {
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	_ = os.RemoveAll(shared.dir)
	os.Exit(code)
}

// Database returns the URL of a new, empty database, which is dropped when the
// test ends. The first call starts a real Postgres server, with fsync on, that
// the whole test process shares. The package's TestMain must call Main.
func Database(t testing.TB) string {
	t.Helper()
	if !shared.inMain {
		t.Fatal("testenv.Database needs: func TestMain(m *testing.M) { testenv.Main(m) }")
	}
	NeedPostgres(t)
	ctx := context.Background()
	shared.start.Do(func() {
		if shared.dir, shared.err = os.MkdirTemp("", "bylaw-test-postgres-"); shared.err == nil {
			shared.server, shared.err = postgres.Start(ctx, postgres.Config{Dir: shared.dir})
		}
	})
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	name := fmt.Sprintf("test_%d", shared.databases.Add(1))
	if err := shared.server.EnsureDatabase(ctx, name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dropDatabase(ctx, name); err != nil {
			t.Errorf("drop database %s: %v", name, err)
		}
	})
	return shared.server.URL(name)
}

var postgresInstalled = sync.OnceValue(func() bool { return postgres.Installed(context.Background()) })

// NeedPostgres is for tests that start a server of their own. Tests never download one.
func NeedPostgres(t testing.TB) {
	t.Helper()
	if !postgresInstalled() {
		missing(t, "the PostgreSQL server programs")
	}
}

func dropDatabase(ctx context.Context, name string) error {
	conn, err := pgx.Connect(ctx, shared.server.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")
	return err
}
