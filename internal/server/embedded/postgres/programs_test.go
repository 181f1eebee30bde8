package postgres_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
)

func TestInstalledProgramsMustMatchTheData(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"initdb", "postgres"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho 'postgres (PostgreSQL) 98.1'\n"), 0o700))
	}
	dir, err := filepath.EvalSymlinks(dir)
	require.NoError(t, err)
	t.Setenv("PATH", dir)

	for _, major := range []int{0, 98} {
		found, err := postgres.FindPrograms(t.Context(), major, true)
		require.NoError(t, err)
		require.Equal(t, dir, found)
	}
	_, err = postgres.FindPrograms(t.Context(), 97, true)
	require.ErrorContains(t, err, "PostgreSQL 97 is not installed")

	folder := t.TempDir()
	data := filepath.Join(folder, "cluster", "data")
	require.NoError(t, os.MkdirAll(data, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(data, "PG_VERSION"), []byte("97\n"), 0o600))
	_, err = postgres.Start(t.Context(), postgres.Config{Dir: folder})
	require.Regexp(t, "only PostgreSQL 97 can read this data folder.* beside 98.*bylaw upgrade-postgres", err)
}

func TestDownloadIsPinned(t *testing.T) {
	for _, c := range []struct {
		major, status   int
		path, complaint string
	}{
		{0, http.StatusOK, `^/17\.[\d.]+/postgresql-17\..*\.tar\.gz$`, "SHA-256 mismatch"},
		{15, http.StatusNotFound, `^/15\.[\d.]+/postgresql-15\..*\.tar\.gz$`, "HTTP 404"},
	} {
		t.Run(fmt.Sprint(c.status), func(t *testing.T) {
			asked := make(chan string, 8)
			mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				asked <- r.URL.Path
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, "not the pinned archive")
			}))
			defer mirror.Close()
			t.Setenv("BYLAW_POSTGRES_MIRROR", mirror.URL)
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_CACHE_HOME", t.TempDir())

			_, err := postgres.FindPrograms(t.Context(), c.major, false)
			require.ErrorContains(t, err, c.complaint)
			require.ErrorContains(t, err, "install it with your package manager")
			require.Regexp(t, c.path, <-asked)
		})
	}
}
