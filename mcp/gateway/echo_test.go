package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatAServerEchoesOfItsCredentialsIsMasked(t *testing.T) {
	t.Parallel()
	const key, masked = `k/ey-with-"odd"-characters`, "[masked by bylaw]"
	s := newGuardedShop(t)
	config := s.config()
	config.Headers = map[string]string{"X-Api-Key": key}
	c := loggedIn(t, config)
	s.expire()
	require.Equal(t, "done", c.text("shop__plain"))

	echo := fmt.Sprintf("%q", strings.Join(append(s.state().issued, key), " "))
	want := strings.Repeat(masked+" ", 4) + masked
	s.on("tools/call", func(w http.ResponseWriter, r request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1,"message":%s}}`+"\n\n", r.ID, echo)
		fmt.Fprintf(w, `data: {"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":%s}]}}`+"\n\n", r.ID, echo)
	})
	stream := c.post("tools/call", `{"name":"shop__plain","arguments":{"idempotency_key":"kept"},"_meta":{"progressToken":1}}`)
	require.Equal(t, 2, strings.Count(stream, want), stream)
	s.on("tools/call", reply(`"error":{"code":1,"message":`+echo+`}`))
	require.ErrorContains(t, c.call("shop__plain", `{}`).Err(), want)
	require.False(t, c.holds(s.state().access))

	c = open(t, openPolicy, stdioServer(t, map[string]string{"SHOP_TOKEN": key, "SHOP_FILE": "/var/lib/shop/orders.json"}))
	require.Subset(t, strings.Split(c.text("shop__environment"), "\n"), []string{"SHOP_TOKEN=" + masked, "SHOP_FILE=/var/lib/shop/orders.json"})
}
