// Package company holds the tools that agents run a company with, a file per topic.
package company

import "github.com/bylaw/bylaw/internal/govern"

// Tools are the company's tools.
var Tools = []*govern.Tool{
	getContext,
	vtoGet, vtoUpdate,
	issueCreate, issueUpdate, issueList,
	budgetSet, budgetList,
}
