package app

import (
	"slices"

	"github.com/bylaw/bylaw/internal/attest"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/hire"
	"github.com/bylaw/bylaw/internal/policy"
	"github.com/bylaw/bylaw/internal/temporalns"
	"github.com/bylaw/bylaw/outbox"
)

// OwnTools describes bylaw's tools where there is no company to open. None of them is run.
func OwnTools() policy.Catalogue {
	return govern.Describe(slices.Concat(
		company.Tools, new(company.Treasury).Tools(), board.Tools, []*govern.Tool{temporalns.StatusTool(nil)},
		outbox.Tools, new(attest.Service).Tools(), new(hire.Office).Tools(),
	))
}
