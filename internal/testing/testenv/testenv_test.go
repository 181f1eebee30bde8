package testenv_test

import (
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
