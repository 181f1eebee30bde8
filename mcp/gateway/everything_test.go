package gateway_test

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/mcp/gateway"
)

func TestTheOfficialServersWorkAsTheyDoDirectly(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	bin := filepath.Join(testenv.NodeTools(t), "node_modules", ".bin")
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	files := filepath.Join(parent, "files")
	require.NoError(t, os.Mkdir(files, 0o700))
	c := open(t, `tools: {"everything__*": {seats: [all], class: 0}, "files__*": {seats: [all], class: 0}}`,
		gateway.Config{Name: "everything", Command: filepath.Join(bin, "mcp-server-everything"), Args: []string{"stdio"}},
		gateway.Config{Name: "files", Command: filepath.Join(bin, "mcp-server-filesystem"), Args: []string{files}})
	require.Eventually(t, func() bool { health := c.gateway.Health(); return health[0].Connected && health[1].Connected }, 2*patience, moment)

	settings, err := json.Marshal(args{"url": c.MCPURL() + "?toolsets=upstream", "token": c.Token("growth"), "bin": bin, "files": files})
	require.NoError(t, err)
	out, err := testenv.NodeScript(t, "testdata/everything.mjs", string(settings)).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, 3, c.recorded("elicitation_accepted"))
	require.NotContains(t, c.postWith(c.Token("finance"), `{"jsonrpc":"2.0","id":1,"method":"resources/list"}`), "a.gz", "it is in another seat's session")
}
