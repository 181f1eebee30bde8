package client

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAClientLearnsAtItsStartThatBylawIsNotRunning(t *testing.T) {
	t.Parallel()
	stopped := httptest.NewServer(nil)
	stopped.Close()
	remote, err := NewRemote(stopped.URL, "key", "")
	require.NoError(t, err)
	remote.RetryFor = time.Hour
	var out strings.Builder
	require.NoError(t, remote.Relay(t.Context(), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize"}`), &out))
	require.Contains(t, out.String(), "bylaw does not answer; is it running?")
}

func TestABatchIsNeverSentTwice(t *testing.T) {
	require.False(t, safeToRepeat(parse([]byte(`[{"jsonrpc":"2.0","id":1,"method":"tools/call"}]`))))
}
