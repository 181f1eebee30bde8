package gateway_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
)

func TestEditingTheConfigDisturbsNoOtherServer(t *testing.T) {
	t.Parallel()
	stays, comes := newShop(t), newShop(t)
	files := gateway.Files{Given: filepath.Join(t.TempDir(), "mcp.json"), Lookup: os.LookupEnv}
	save := func(more string) {
		require.NoError(t, atomicfile.Replace(files.Given, fmt.Appendf(nil, `{"mcpServers": {"shop": {"url": %q}%s}}`, stays.URL, more)))
	}
	save("")
	configs, err := files.Load()
	require.NoError(t, err)
	c := runAs(apptest.New(t, apptest.Options{Policy: openPolicy}), patience, func(g *gateway.Gateway) { g.Files = files }, configs...)
	require.Equal(t, "done", c.text("shop__plain"))

	save(fmt.Sprintf(`, "new": {"url": %q}`, comes.URL))
	c.awaitListed("new__held", "new__plain", "shop__held", "shop__plain")

	save(fmt.Sprintf(`, "new": {"url": %q, "excludeTools": ["held"]}`, comes.URL))
	c.awaitListed("new__plain", "shop__held", "shop__plain")
	c.Refused(govern.NotFound, "growth", "new__held", nil)

	save(`, "new": `)
	require.Eventually(t, func() bool { return strings.Contains(c.gateway.Health()[0].String(), "not valid JSON at line 1") }, patience, moment)
	require.Equal(t, []string{"new__plain", "shop__held", "shop__plain"}, c.listed())

	save("")
	c.awaitListed("shop__held", "shop__plain")
	require.Equal(t, []gateway.Health{{Server: "shop", Connected: true, Tools: 2}}, c.gateway.Health())
	require.Equal(t, "done", c.text("shop__plain"))
	require.Len(t, stays.received("initialize"), 1)
	c.Verify()
}
