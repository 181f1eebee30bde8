package lifecycle_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

var update = flag.Bool("update", false, "draw the diagrams in docs/lifecycles.md again")

type table interface {
	Allows(from, to string) bool
	States() []string
	Diagram() string
}

var tables = map[string]table{
	"Proposal": lifecycle.Proposal, "Payment": lifecycle.Payment, "Handoff": lifecycle.Handoff, "Hire": lifecycle.Hire,
	"Delivery": lifecycle.Message, "Attestation": lifecycle.Portal, "Delegation": lifecycle.Delegation,
	"Run": lifecycle.Run,
}

func TestEveryStateCanBeReached(t *testing.T) {
	for name, table := range tables {
		reached := []string{""}
		for range table.States() {
			for _, to := range table.States() {
				for _, from := range reached {
					if table.Allows(from, to) {
						reached = append(reached, to)
						break
					}
				}
			}
		}
		require.Subset(t, reached, table.States(), name)
	}
}

func TestTheDocsDrawTheTables(t *testing.T) {
	const path = "../../../docs/lifecycles.md"
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	page := string(stored)
	for name, table := range tables {
		diagram := regexp.MustCompile(fmt.Sprintf("(?s)(## %s\n.*?```mermaid\n).*?```", name))
		require.Regexp(t, diagram, page)
		page = diagram.ReplaceAllString(page, "${1}"+table.Diagram()+"```")
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o644))
		return
	}
	require.Equal(t, page, string(stored), "run: go test ./internal/rules/lifecycle -update")
}
