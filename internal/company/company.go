// Package company holds the tools that agents run a company with, a file per topic.
package company

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/store"
)

// Tools are the company's tools, but for those of a Treasury. Agents see them in this
// order: the one to call first, then each file's, by the file's name.
var Tools = []*govern.Tool{getContext}

// register adds tools, from the init function of the file that defines them.
func register(tools ...*govern.Tool) { Tools = append(Tools, tools...) }

// mapPage shows each item of a page in another form.
func mapPage[T, V any](page store.Page[T], view func(*T) *V) store.Page[V] {
	views := store.Page[V]{Items: make([]*V, len(page.Items)), NextCursor: page.NextCursor}
	for i, item := range page.Items {
		views.Items[i] = view(item)
	}
	return views
}
