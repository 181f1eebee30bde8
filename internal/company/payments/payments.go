// Package payments holds budgets and payees, and the one way that money leaves a budget.
package payments

import "github.com/bylaw/bylaw/internal/govern"

// Tools are the package's tools, but for those of a Treasury, by the names of their files.
var Tools []*govern.Tool

// register adds tools, from the init function of the file that defines them.
func register(tools ...*govern.Tool) { Tools = append(Tools, tools...) }
