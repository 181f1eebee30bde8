package work_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The example's file is linked into this package's tests, as a contributor's would be into bylaw.
func TestTheContributorsExampleNeedsOnlyItsFileAndItsPolicyLine(t *testing.T) {
	t.Parallel()
	page := string(verifytest.Must(os.ReadFile(filepath.Join(testenv.ModuleRoot(t), "docs", "contributing.md"))))
	block := func(language string) string {
		_, rest, _ := strings.Cut(page, "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	require.Equal(t, string(verifytest.Must(os.ReadFile("example_note_test.go"))), block("go"))

	// Only the default policy may bring in a new name, but any may have a rule for a prefix.
	c := apptest.New(t, apptest.Options{Policy: "tools:\n" + strings.Replace(block("yaml"), ":", "*:", 1)})
	listed := verifytest.Must(c.Engine.ViewAs(t.Context(), c.Token("growth"))).PermittedTools()
	require.Equal(t, "get_context", listed[0].Name)
	require.Contains(t, listed, c.Engine.Lookup("note_create"))
	arguments := apptest.Args{"text": "Renew the domain", "idempotency_key": "once"}
	note := apptest.Call[work.Note](c, "growth", "note_create", arguments)
	require.Equal(t, "Renew the domain", note.Text)
	require.Equal(t, note, apptest.Call[work.Note](c, "growth", "note_create", arguments))
	c.Refused(govern.Forbidden, "board", "note_create", arguments)
	c.Verify()
}
