package e2e

import (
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
