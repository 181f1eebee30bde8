package testenv_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestEachDatabaseIsEmpty(t *testing.T) {
	for range 2 {
		conn, err := pgx.Connect(t.Context(), testenv.Database(t))
		require.NoError(t, err)
		_, err = conn.Exec(t.Context(), "CREATE TABLE only_once ()")
		require.NoError(t, err)
		require.NoError(t, conn.Close(t.Context()))
	}
}

func TestNoTestBinaryLinksTheTemporalServerOrTheEVMNode(t *testing.T) {
	list := exec.Command(testenv.Program(t, "go"), "list", "-C", testenv.ModuleRoot(t), "-test", "-f", "{{.ImportPath}} {{.Deps}}", "./...")
	out, err := list.Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "/e2e.test [")
	for line := range strings.Lines(string(out)) {
		if name, deps, _ := strings.Cut(line, " "); strings.HasSuffix(name, ".test") {
			require.False(t, strings.Contains(deps, "go.temporal.io/server/") || strings.Contains(deps, "go-ethereum/node "), "%s should run testenv.Binary", name)
		}
	}
}
