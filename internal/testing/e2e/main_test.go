package e2e

import (
	"testing"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
