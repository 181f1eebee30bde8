package app_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestOwnToolsAreThoseOfACompany(t *testing.T) {
	known, err := apptest.New(t, apptest.Options{}).View().KnownTools()
	require.NoError(t, err)
	require.Equal(t, known, app.OwnTools())
}
