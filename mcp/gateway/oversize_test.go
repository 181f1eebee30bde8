package gateway

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALineOverTheLimitFailsTheRequestThatItAnswers(t *testing.T) {
	large := `{"id":"decoy","text":"\"}],\"id\":\"b9\"\\` + strings.Repeat("x", maxMessageSize) + `"}`
	failed := `{"jsonrpc":"2.0","id":"b1","error":{"code":0,"message":"` + tooLargeMarker + `"}}` + "\n"
	for _, tc := range []struct{ line, want string }{
		{`{"id":"b1","result":` + large + `}`, failed},
		{`{"result":[` + large + `],"jsonrpc":"2.0","id":"b1"}`, failed},
		{`{"id":"b1","method":"ping","params":` + large + `}`, ""},
		{"a banner " + large, ""},
	} {
		passed, err := io.ReadAll(messagesOf(strings.NewReader("before\n" + tc.line + "\r\nafter")))
		require.NoError(t, err)
		require.Equal(t, "before\n"+tc.want+"after", string(passed))
	}
}
