// Package work holds what a company plans and does: its plan, rocks, scorecard, issues,
// to-dos, handoffs and skills, a file for each.
package work

import "github.com/bylaw/bylaw/internal/govern"

// Tools are the package's tools, by the names of their files.
var Tools []*govern.Tool

// register adds tools, from the init function of the file that defines them.
func register(tools ...*govern.Tool) { Tools = append(Tools, tools...) }
