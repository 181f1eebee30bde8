// Package company holds the tools that agents run a company with, a file per topic.
package company

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/store"
)

// Tools are the company's tools, but for those of a Treasury.
var Tools = []*govern.Tool{
	getContext,
	vtoGet, vtoUpdate,
	rockCreate, rockUpdate, rockList,
	metricDefine, metricReport, scorecardGet,
	issueCreate, issueUpdate, issueList,
	todoCreate, todoUpdate, todoList,
	handoffCreate, handoffAccept, handoffDecline, handoffComplete, handoffCancel, handoffList,
	skillPublish, skillGet, skillList,
	policyGet, policyUpdate,
	budgetSet, budgetList,
	counterpartyCreate, counterpartyUpdate, counterpartyList,
}

// mapPage shows each item of a page in another form.
func mapPage[T, V any](page store.Page[T], view func(*T) *V) store.Page[V] {
	views := store.Page[V]{Items: make([]*V, len(page.Items)), NextCursor: page.NextCursor}
	for i, item := range page.Items {
		views.Items[i] = view(item)
	}
	return views
}
