package gateway_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// rootAt is a client whose root is this folder, or which fails to name any.
type rootAt string

func (r rootAt) ListRoots(context.Context, protocol.ListRootsRequest) (*protocol.ListRootsResult, error) {
	if r == "" {
		return nil, errors.New("no roots today")
	}
	return &protocol.ListRootsResult{Roots: []protocol.Root{{URI: "file://" + string(r)}}}, nil
}

func TestAClientsRootsNarrowAServerAndNeverWidenIt(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	files, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	drafts, link := filepath.Join(files, "drafts"), filepath.Join(files, "link")
	require.NoError(t, errors.Join(os.MkdirAll(filepath.Join(drafts, "keys"), 0o700), os.Symlink(t.TempDir(), link)))
	config := gateway.Config{Name: "shop", Command: filepath.Join(testenv.NodeTools(t), "node_modules", ".bin", "mcp-server-filesystem"), Args: []string{files}}
	c := runAs(apptest.New(t, apptest.Options{Policy: `tools: {"shop__*": {seats: [all], class: 0}, shop__write_file: {seats: [all], class: 2}}`}), patience, func(g *gateway.Gateway) { g.Private = []string{filepath.Join(drafts, "keys")} }, config).withQuery("wait=0")
	t.Cleanup(func() { c.Verify() })
	require.Eventually(t, func() bool { return c.gateway.Health()[0].Connected }, 2*patience, moment)
	within := func(w way, root string) *agent { return c.connect(t, w, client.WithRootsHandler(rootAt(root))) }

	for _, w := range []way{{newerRevision, false}, {olderRevision, true}, {newerRevision, true}} {
		require.Equal(t, "Allowed directories:\n"+drafts, within(w, drafts).text("shop__list_allowed_directories"))
		require.Equal(t, "Allowed directories:\n"+files, within(w, link).text("shop__list_allowed_directories"))
	}
	older := way{revision: olderRevision}
	require.Contains(t, within(older, "").text("shop__list_allowed_directories"), "did not name")
	result, err := within(older, drafts).CallTool(t.Context(), protocol.CallToolRequest{Params: protocol.CallToolParams{Name: "shop__list_directory", Arguments: args{"path": "keys"}}})
	require.NoError(t, err)
	require.Contains(t, protocol.GetTextFromContent(result.Content[0]), "a file of bylaw's own")

	for _, w := range []way{older, {revision: newerRevision}} {
		write := func() string {
			result, err := within(w, drafts).CallTool(t.Context(), protocol.CallToolRequest{
				Params: protocol.CallToolParams{Name: "shop__write_file", Arguments: args{"path": w.revision, "content": "a"}},
			})
			require.NoError(t, err)
			return protocol.GetTextFromContent(result.Content[0])
		}
		id := proposalID.FindStringSubmatch(write())[1]
		require.Contains(t, write(), id)
		require.Contains(t, string(c.Proposal(id).SignedContext), drafts)
		require.Equal(t, "Allowed directories:\n"+files, c.text("shop__list_allowed_directories"))
		c.Approve(id)
		require.FileExists(t, filepath.Join(drafts, w.revision), "it runs within the roots that were signed, without its client")
		require.Contains(t, write(), "Successfully")
	}
}
