package app

import (
	"slices"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/host"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/outbox"
	"github.com/bylaw/bylaw/workflows/namespace"
)

// OwnTools describes bylaw's tools where there is no company to open. None of them is run.
func OwnTools() policy.Catalogue {
	known := govern.Describe(slices.Concat(
		company.Tools(new(payments.Treasury), nil), new(board.Board).Tools(), []*govern.Tool{namespace.StatusTool(nil)},
		outbox.Tools, sentinel.Tools, new(attest.Service).Tools(), new(hiring.Office).Tools(),
	))
	_ = host.NewTools(nil).Describe(nil, known) // it reads nothing
	return known
}
