package main

import (
	"bytes"
	"encoding/json/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestLinksNoServer(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(listed), "bylaw/internal/verify\n")
	for _, banned := range []string{"jackc/pgx", "go.temporal.io", "go-ethereum/eth\n", "go-ethereum/node\n", "mcp-go", "bylaw/internal/ledger\n", "bylaw/internal/ledger/store", "bylaw/internal/govern"} {
		require.NotContains(t, string(listed), banned)
	}
}

func TestCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name string, text []byte) {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, text, 0o600))
	}
	c := verifytest.Found("chair")
	write("keys.json", verifytest.Must(json.Marshal(c.Pins)))
	write("short.jsonl", c.Export)
	rewritten := c.Fork()
	c.Write(verifytest.Call("growth", "issue_create", 0))
	write("rewritten.jsonl", append(verifytest.Must(os.ReadFile("short.jsonl")), rewritten.Seal(verifytest.Call("growth", "todo_create", 0))...))
	write("ledger.jsonl", c.Export)
	write("facts.jsonl", c.WithFacts)
	write("edited.jsonl", bytes.Replace(c.Export, []byte("seat:growth"), []byte("seat:critic"), 1))
	write("witness/3.checkpoint", []byte("\ufeff"+strings.ReplaceAll(c.Checkpoint().Note, "\n", "\r\n")))
	write("foreign.checkpoint", []byte(verifytest.Found("chair").Checkpoint().Note))

	for args, want := range map[string]struct {
		exit int
		says string
	}{
		"ledger.jsonl --keys keys.json":                      {0, "VALID"},
		"verify facts.jsonl --keys keys.json --quick":        {0, "VALID"},
		"ledger.jsonl --keys keys.json --json":               {0, `"verdict": "valid"`},
		"ledger.jsonl --keys keys.json --checkpoint witness": {0, "newer than it: 0"},
		"ledger.jsonl":                     {2, "never vouches for itself"},
		"--keys keys.json":                 {2, "expected"},
		"absent.jsonl --keys keys.json":    {1, "no such file"},
		"ledger.jsonl --keys ledger.jsonl": {1, "ledger.jsonl: not a JSON key set"},
		"edited.jsonl --keys keys.json":    {1, "record 2 (line 3)"},
		"short.jsonl --keys keys.json --checkpoint witness/3.checkpoint": {1, "record 2: it is missing"},
		"short.jsonl --keys keys.json --checkpoint witness":              {3, "INCOMPLETE"},
		"rewritten.jsonl --keys keys.json --checkpoint witness":          {1, "rewritten at or before this record"},
		"ledger.jsonl --keys keys.json --checkpoint foreign.checkpoint":  {1, "not signed by the checkpoint key"},
		"ledger.jsonl --keys keys.json --rpc node.example":               {1, "must start with http"},
		"aat-check ledger.jsonl --keys keys.json --json":                 {0, `"completeness": "inconclusive"`},
		"aat-check edited.jsonl --keys keys.json":                        {1, "line 3: E_SIGNATURE_INVALID"},
	} {
		var output strings.Builder
		require.Equal(t, want.exit, run(strings.Fields(args), &output, &output), "%s: %s", args, &output)
		require.Contains(t, output.String(), want.says, args)
	}
}
