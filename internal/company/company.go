// Package company gathers the tools that agents run a company with, and tells a
// seat what of all that concerns it.
package company

import (
	"slices"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
)

// Tools returns the company's tools in the order that agents see them, with the one to call first at the top.
func Tools(treasury *payments.Treasury, portals *attest.Service) []*govern.Tool {
	return slices.Concat([]*govern.Tool{contextTool(portals)}, work.Tools, payments.Tools, treasury.Tools())
}
