package postgres_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
)

func TestACrashAtAnyStepOfAnUpgradeLeavesOneWholeCluster(t *testing.T) {
	for name, c := range map[string]struct {
		versions map[string]string // by folder
		want     int
	}{
		"while copying":       {map[string]string{"cluster": "96", "upgrade/cluster": "97"}, 96},
		"before the renames":  {map[string]string{"cluster": "96", "cluster.next": "97"}, 97},
		"between the renames": {map[string]string{"cluster.replaced": "96", "cluster.next": "97"}, 97},
		"after the renames":   {map[string]string{"cluster.replaced": "96", "cluster": "97"}, 97},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for cluster, version := range c.versions {
				data := filepath.Join(dir, cluster, "data")
				require.NoError(t, os.MkdirAll(data, 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(data, "PG_VERSION"), []byte(version), 0o600))
			}
			from, _, err := postgres.Upgrade(t.Context(), postgres.Config{Dir: dir}, "bylaw", 15)
			require.ErrorContains(t, err, "cannot go back")
			require.Equal(t, c.want, from)
			require.NoDirExists(t, filepath.Join(dir, "cluster.next"))
			require.NoDirExists(t, filepath.Join(dir, "cluster.replaced"))
		})
	}
}
