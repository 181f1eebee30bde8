package console_test

import (
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/outbox"
)

// answered is what a tool says of an item.
type answered struct {
	ID      string         `json:"id"`
	State   string         `json:"state"`
	Outcome *board.Outcome `json:"outcome"`
}

func listedBy(tool string, arguments args) func(*fixture) []*answered {
	return func(f *fixture) (all []*answered) {
		next := args{}
		maps.Copy(next, arguments)
		for {
			page := apptest.Call[store.Page[answered]](f.Company, "integrator", tool, next)
			all = append(all, page.Items...)
			if page.NextCursor == "" {
				return all
			}
			next["cursor"] = page.NextCursor
		}
	}
}

func atBridge(path string) func(*fixture) []*answered {
	return func(f *fixture) []*answered {
		page, err := member.Get[store.Page[answered]](f.T.Context(), f.Member("chair"), path)
		require.NoError(f.T, err)
		return page.Items
	}
}

// stored is for a kind that no tool lists.
func stored[T any](table *store.Table[T]) func(*fixture) []*answered {
	return func(f *fixture) (all []*answered) {
		items, err := table.All(f.View().Tx, store.Query{})
		require.NoError(f.T, err)
		for _, item := range items {
			all = append(all, &answered{ID: table.Index(item).ID, State: table.Index(item).State})
		}
		return all
	}
}

// toolStates says how to ask the tools for the items of each kind. The fixture's week makes some of each.
var toolStates = map[string]func(*fixture) []*answered{
	"proposal": listedBy("proposal_list", args{"limit": 200}),
	"decision": func(f *fixture) []*answered {
		return slices.DeleteFunc(listedBy("proposal_list", args{"limit": 200})(f), func(p *answered) bool { return !slices.Contains(board.Decisions.States, p.State) })
	},
	"payment":       listedBy("payment_list", nil),
	"budget":        listedBy("budget_list", nil),
	"counterparty":  listedBy("counterparty_list", nil),
	"issue":         listedBy("issue_list", nil),
	"todo":          listedBy("todo_list", nil),
	"rock":          listedBy("rock_list", nil),
	"handoff":       listedBy("handoff_list", nil),
	"metric":        listedBy("scorecard_get", nil),
	"metric_report": stored(&work.Reports),
	"run":           atBridge("/runs"),
	"skill":         listedBy("skill_list", nil),
	"question":      stored(&work.Questions),
	"report":        stored(&work.BoardReports),
	"post":          listedBy("forum_list", nil),
	"bulletin":      stored(&outbox.NoticeBatches),
	"hire":          stored(&hiring.Hires),
	"delegation": func(f *fixture) []*answered {
		return apptest.Call[store.Page[answered]](f.Company, "finance", "delegation_list", nil).Items // a seat sees only its own
	},
	"standing_approval": atBridge("/standing?all=true"),
	"credential":        atBridge("/credentials"),
	"income":            stored(&payments.Incomes),
	"memo":              stored(&sentinel.Memos),
	"upstream_tool":     stored(&gateway.Pins),
	"vto": func(f *fixture) []*answered {
		return []*answered{new(apptest.Call[answered](f.Company, "integrator", "vto_get", nil))}
	},
	"portal": func(f *fixture) (all []*answered) {
		portals, err := attest.Portals.All(f.View().Tx, store.Query{})
		require.NoError(f.T, err)
		for _, portal := range portals {
			all = append(all, new(apptest.Call[answered](f.Company, "integrator", "get_portal_state", args{"agent": portal.Agent.String()})))
		}
		return all
	},
}

var stateBadge = regexp.MustCompile(`<span class="badge ?(\w*)" data-state="([^"]*)">(.*?)</span>`)

// checkState holds the first badge of some HTML to what a tool says.
func checkState(t *testing.T, want *answered, shown string) {
	t.Helper()
	found := stateBadge.FindStringSubmatch(shown)
	if found == nil {
		assert.Empty(t, want.State, "no badge in %s", shown)
		return
	}
	tone, words := found[1], html.UnescapeString(tags.ReplaceAllString(found[3], ""))
	assert.Equal(t, want.State, found[2], shown)
	switch {
	case want.Outcome != nil:
		assert.Equal(t, want.Outcome.Words, words)
	case tone == "good" && want.State != "": // anything that says more than the state is a warning
		assert.Equal(t, console.StateWords(want.State), words)
	}
}

func TestEveryStateShownIsTheToolsAnswer(t *testing.T) {
	f := startWeek(t).fixture
	require.ElementsMatch(t, slices.Collect(maps.Keys(console.Lists())), slices.Collect(maps.Keys(toolStates)), "each registered kind needs an entry in toolStates")
	for kind, path := range console.Lists() {
		items := toolStates[kind](f)
		assert.NotEmpty(t, items, "the week has no %s", kind)
		for _, want := range items {
			_, head, _ := strings.Cut(f.page("items/"+want.ID), `<header class="head">`)
			head, _, _ = strings.Cut(head, "</header>")
			checkState(t, want, head)
		}
		if path == "" {
			continue
		}
		_, whole, _ := strings.Cut(f.page("list/"+path), `<section id="list"`)
		assert.Len(t, items, strings.Count(whole, `<a id="item-`), kind)
		for _, want := range items {
			_, row, found := strings.Cut(whole, `<a id="item-`+want.ID)
			assert.True(t, found, "%s lacks %s", path, want.ID)
			row, _, _ = strings.Cut(row, "</li>")
			checkState(t, want, row)
		}
	}
}
