package witnesstest

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"github.com/stretchr/testify/require"
)

// Request is a JSON-RPC call that a proxy may answer in the node's place.
type Request struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params []any          `json:"params"`

	w        http.ResponseWriter
	answered bool
}

// Reply answers with a JSON-RPC member, such as `"result":null`.
func (r *Request) Reply(member string) {
	r.answered = true
	fmt.Fprintf(r.w, `{"jsonrpc":"2.0","id":%s,%s}`, r.ID, member)
}

// Refuse answers with a JSON-RPC error.
func (r *Request) Refuse(code int, message string) {
	r.Reply(fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, message))
}

// Status answers with an HTTP status alone.
func (r *Request) Status(code int) {
	r.answered = true
	r.w.WriteHeader(code)
}

// Proxy returns the URL of a node that is this one, but for what intercept answers.
func (a *Anvil) Proxy(intercept func(*Request)) string {
	target, err := url.Parse(a.URL)
	require.NoError(a.t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := &Request{w: w}
		_ = json.Unmarshal(body, request) // the node refuses what is malformed
		if intercept(request); !request.answered {
			r.Body = io.NopCloser(bytes.NewReader(body))
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	a.t.Cleanup(server.Close)
	return server.URL
}
