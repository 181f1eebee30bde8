package web

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReserveLoopbackNamesABadAddress(t *testing.T) {
	taken, err := ReserveLoopback("Temporal", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for addr, complaint := range map[string]string{
		taken.Addr().String(): "cannot listen on port ",
		"0.0.0.0:0":           "stays on loopback",
		":0":                  "stays on loopback",
		"7233":                "missing port",
	} {
		_, err := ReserveLoopback("Temporal", addr)
		require.Regexp(t, "^Temporal .*"+complaint, err)
	}
}
