package gateway_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
)

func fileShop(t *testing.T) *shop {
	s := newShop(t)
	s.offer(protocol.NewTool("write_file", protocol.WithString("path")))
	s.offer(protocol.NewTool("read_files", protocol.WithArray("paths")))
	return s
}

func TestAProposedRuleMayNameOnlyWhatTheToolsHave(t *testing.T) {
	c := open(t, openPolicy, fileShop(t).config())
	c.gateway.Settle()
	for want, tools := range map[string]args{
		"the nearest is shop__write_file": {"shop__wrte_file": args{"class": 3}},
		`the nearest is "path"`:           {"shop__write_file": args{"facts": []string{"pth"}}},
		`the nearest is "title"`:          {"issue_create": args{"facts": []string{"titel"}}},
		`no argument "idempotency_key"`:   {"issue_create": args{"facts": []string{"idempotency_key"}}},
	} {
		refusal := c.Refused(govern.Invalid, "integrator", "policy_update", args{"policy": args{"tools": tools}})
		require.Contains(t, refusal.Reason, want)
	}
}

func TestASlipThatWasStoredHoldsTheCall(t *testing.T) {
	s := fileShop(t)
	c := open(t, `
tools:
  shop__*: {class: 0}
  shop__wrte_file: {class: 3}
  shop__read_files: {class: 0, facts: [pths], raise: [{when: 'has(facts.pths)', class: 2}]}
  issue_create: {facts: [titel], raise: [{when: 'has(facts.titel)', class: 2}]}`, s.config())
	refusal := c.Refused(govern.Pending, "growth", "shop__write_file", args{"path": "/a"})
	require.Equal(t, 3, c.Proposal(refusal.ProposalID).Class)
	require.Contains(t, refusal.Reason, "shop__wrte_file")
	c.Refused(govern.Pending, "growth", "shop__read_files", args{"paths": []string{"/a"}})
	c.Refused(govern.ProposalRequired, "growth", "issue_create", args{"title": "a"})
	require.Empty(t, s.calls())
	require.NoError(t, c.Try("growth", "shop__plain", args{}).Err())
	c.Refused(govern.ProposalRequired, "integrator", "policy_update", args{"policy": args{"charter": "The slips block no other change."}})
}

// linkedFolders makes real/drafts and real/private, and the links, each written as "name>target".
func linkedFolders(t *testing.T, links ...string) (root string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, folder := range []string{"real/drafts/a/b", "real/private/deep"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, folder), 0o700))
	}
	for _, link := range links {
		name, target, _ := strings.Cut(strings.ReplaceAll(link, "$", root), ">")
		require.NoError(t, os.Symlink(target, filepath.Join(root, name)))
	}
	return root
}

func TestLinksAreResolvedBeforeARuleIsApplied(t *testing.T) {
	root := linkedFolders(t, "alias>real", "real/drafts/link>../private", "real/drafts/deep>$/real/private/deep", "real/drafts/dangling>../private/new",
		"real/drafts/inner>a/b", "real/drafts/loop>loop", "real/private/back>../drafts/x")
	for name, when := range map[string]string{
		"the safe folder":                    `!facts.paths.all(p, under(p, "$/real/drafts"))`,
		"the safe folder behind a link":      `!facts.paths.all(p, under(p, "$/alias/drafts"))`,
		"the dangerous folder":               `facts.paths.exists(p, under(p, "$/alias/private"))`,
		"a path that the rule puts together": `!facts.paths.all(p, under(p + "", "$/alias" + "/drafts"))`,
	} {
		t.Run(name, func(t *testing.T) {
			c := open(t, strings.ReplaceAll(`tools: {shop__read_files: {class: 0, facts: [paths], raise: [{class: 2, when: '`+when+`'}]}}`, "$", root), fileShop(t).config())
			drafts := root + "/real/drafts"
			try := func(path string) error {
				return c.Try("growth", "shop__read_files", args{"paths": []string{drafts + "/first", path}}).Err()
			}
			for _, path := range []string{"", "/new/file", "/inner/file", "/a/../file"} {
				require.NoError(t, try(drafts+path), path)
			}
			for _, path := range []string{
				"/link", "/link/b.txt", "/link/new/b.txt", "/dangling", "/deep/../b.txt", "/inner/../link/b.txt", "/new/../link/b.txt", "/loop/a", "/link/back",
			} {
				refusal := govern.AsRefusal(try(drafts + path))
				require.NotNil(t, refusal, path)
				require.Equal(t, govern.Pending, refusal.Code, path)
			}
			apptest.RequireRefusal(t, govern.Pending, try("private/relative"))
		})
	}
}

func TestARuleOnAPathsTextSeesWhereItLeads(t *testing.T) {
	root := linkedFolders(t, "alias>real", "real/drafts/link>../private")
	c := open(t, `tools: {shop__write_file: {class: 0, facts: [path], raise: [{class: 2, when: '!facts.path.startsWith("`+root+`/alias/drafts/")'}]}}`, fileShop(t).config())
	require.NoError(t, c.Try("growth", "shop__write_file", args{"path": root + "/alias/drafts/a.txt"}).Err())
	c.Refused(govern.Pending, "growth", "shop__write_file", args{"path": root + "/alias/drafts/link/a.txt"})
}

func TestAnApprovedPathMustStillLeadToTheSamePlace(t *testing.T) {
	root, s := linkedFolders(t), fileShop(t)
	c := open(t, `tools: {shop__write_file: {class: 0, facts: [path], raise: [{class: 2, when: '!under(facts.path, "`+root+`/real/drafts")'}]}}`, s.config())
	kept := c.Propose("growth", "shop__write_file", args{"path": root + "/kept/a.txt"})
	moved := c.Propose("growth", "shop__write_file", args{"path": root + "/moved/a.txt"})
	require.NoError(t, os.Symlink("real/private", root+"/moved"))
	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(kept.ID).State)
	failed := c.Approve(moved.ID)
	require.Equal(t, lifecycle.ProposalFailed, failed.State)
	require.Contains(t, failed.Error.Reason, "leads elsewhere")
	require.Len(t, s.calls(), 1)
}

func TestTheDraftHoldsAReadThatIsGivenAPlaceToWrite(t *testing.T) {
	s := newShop(t)
	cases := map[string]struct {
		schema, arguments string
		class             int
	}{
		"snapshot":   {`{"properties":{"filename":{"type":"string"}}}`, `{"filename":"/a"}`, 2},
		"view":       {`{"properties":{"filename":{"type":"string"}}}`, `{}`, 0},
		"screenshot": {`{"properties":{"path":{"description":"Where to save the image."}}}`, `{"path":"/a"}`, 2},
		"report":     {`{"properties":{"output-dir":{}},"required":["output-dir"]}`, `{"output-dir":"/a"}`, 2},
		"trace":      {`{"properties":{"options":{"$ref":"#/$defs/o"}},"$defs":{"o":{"properties":{"outFile":{}}}}}`, `{"options":{"outFile":"/a"}}`, 2},
		"download":   {`{"properties":{"path":{}},"required":["path"]}`, `{"path":"/a"}`, 2},
		"profile":    {`{"properties":{"save_to":{"default":"out.json"}}}`, `{}`, 2},
		"read_file":  {`{"properties":{"filename":{}},"required":["filename"]}`, `{"filename":"/a"}`, 0},
		"search":     {`{"properties":{"path":{"description":"The folder to search."},"output_format":{},"store_id":{}},"required":["store_id"]}`, `{"path":"/a","output_format":"b"}`, 0},
	}
	for name, tool := range cases {
		offered := protocol.NewToolWithRawSchema(name, "", []byte(tool.schema))
		offered.Annotations.ReadOnlyHint = new(true)
		s.offer(offered)
	}
	drafted, err := policy.Load([]byte(gateway.Draft(gateway.Survey(t.Context(), []gateway.Config{s.config()}, patience))))
	require.NoError(t, err)
	for name, tool := range cases {
		facts, err := drafted.ArgumentFacts("shop__"+name, []byte(tool.arguments))
		require.NoError(t, err)
		verdict, err := drafted.Classify("shop__"+name, policy.Facts{Arguments: facts})
		require.NoError(t, err)
		require.Equal(t, tool.class, verdict.Class, name)
	}
}
