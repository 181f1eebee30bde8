package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestTheArchitecturePageNamesFilesThatExist(t *testing.T) {
	repository := testenv.ModuleRoot(t)
	page, err := os.ReadFile(filepath.Join(repository, "docs/architecture.md"))
	require.NoError(t, err)
	goFile, folderCell := regexp.MustCompile("`([\\w/]+\\.go)`"), regexp.MustCompile("\\| `([\\w/]+)` \\|")
	require.Regexp(t, goFile, string(page))
	for line := range strings.Lines(string(page)) {
		folder := ""
		if cell := folderCell.FindStringSubmatch(line); cell != nil {
			folder = cell[1]
		}
		for _, file := range goFile.FindAllStringSubmatch(line, -1) {
			assert.FileExists(t, filepath.Join(repository, folder, file[1]))
		}
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	repository := testenv.ModuleRoot(t)
	pages, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	require.NoError(t, err)
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors := regexp.MustCompile(`[^\pL\d _-]`)
	linked := map[string]bool{}
	for _, page := range append(pages, filepath.Join(repository, "README.md"), filepath.Join(repository, "CHANGELOG.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			linked[target] = linked[target] || filepath.Base(page) == "README.md"
			if _, err := os.Stat(target); !assert.NoError(t, err, "%s links to it", page) || match[2] == "" {
				continue
			}
			content, err := os.ReadFile(target)
			require.NoError(t, err)
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(string(content), -1) {
				anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, match[2], "%s links into %s", page, target)
		}
	}
	for _, page := range pages {
		assert.True(t, linked[page], "the README does not list %s", page)
	}
}
