package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bylaw/bylaw/internal/cli"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// TestMain is bylaw itself unless it is given a -test. flag, as go test always does.
func TestMain(m *testing.M) {
	if !slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.") }) {
		os.Exit(cli.Main(os.Args[1:]))
	}
	testenv.Main(m)
}
